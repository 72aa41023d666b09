import stat

from gitmesh.git.objects import Objects
from gitmesh.git.repo import Repo


def test_the_group_can_still_add_objects_to_a_shared_repository(world):
    repo = world.computer().repository(init=False)
    repo.git("init", "--shared=group", "shared")
    objects = Objects(Repo.find(str(repo.path / "shared"), repo.computer.env))
    objects.with_files(None, {"a/b": (objects.write(b"b"), 0o100644)})
    made = list(repo.path.glob("shared/.git/objects/??"))
    assert len(made) == 3 and all(each.stat().st_mode & stat.S_IWGRP for each in made)
