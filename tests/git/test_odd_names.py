"""A name that is not UTF-8 is a name like any other. One that no file can have is refused."""

import os

import pytest

from gitmesh import Invalid, MeshError, paths
from gitmesh.git import diffs, hashing, landing, merge, refs, snapshot, worktree
from gitmesh.git.objects import Objects
from gitmesh.git.repo import Repo

LATIN = os.fsdecode(b"d\xe9p/caf\xe9.txt")
IMPOSSIBLE = ["\ud800", "src/\udc00.py", "a\0b"]


@pytest.fixture
def git(repo):
    return Repo.find(str(repo.path), repo.computer.env)


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_a_name_that_no_file_can_have_is_nowhere(git, name):
    assert paths.locate(git, git.root, name) is None
    assert paths.locate(git, f"{git.root}/{name}", "a") is None
    assert Repo.around(f"{git.root}/{name}", git.env) is None
    assert paths.canonical(name).encode()
    assert hashing.blobs(git, [name]) == {name: worktree.ABSENT}
    assert worktree.stamp(git, name) == worktree.ABSENT
    assert worktree.ignored(git, [name]) == set()
    for refused in (
        lambda: paths.resolve(git, git.root, name),
        lambda: paths.pattern(git, git.root, name),
        lambda: paths.pattern(git, git.root, f"*{name}"),
        lambda: paths.pattern(git, git.root, f"{name}/*"),
        lambda: refs.commit(git, name),
        lambda: worktree.status(git, [name]),
    ):
        with pytest.raises(Invalid) as raised:
            refused()
        assert raised.value.message.encode()


def test_a_name_that_is_not_utf8_is_located_and_diffed(repo, git):
    base = repo.git("rev-parse", "HEAD")
    repo.write({LATIN: "one\n"})
    assert paths.resolve(git, git.root, LATIN)[1] == "d\ufffdp/caf\ufffd.txt"
    assert worktree.status(git).untracked == {LATIN}
    assert diffs.line_counts(git, base, None) == {LATIN: (1, 0)}
    assert "+one" in diffs.patch(git, base, None, lambda name: True)
    tip = repo.commit({})
    change = landing.change(git, base, tip, lambda names: True)
    assert list(change.files) == [LATIN] and not landing.landed_in(git, change, base)
    repo.write({LATIN: None})
    assert diffs.line_counts(git, tip, None) == {LATIN: (0, 1)}


def test_a_name_that_is_not_utf8_is_merged_and_carried_in_a_snapshot(repo, git):
    base = repo.commit({LATIN: "one\n"})
    checkout = repo.worktree("other")
    other = Repo.find(str(checkout.path), git.env)
    repo.write({LATIN: "ours\n"})
    taken, _ = snapshot.take(git, lambda name: False)
    assert snapshot.apply(other, base, taken) == [LATIN]
    assert (checkout.path / LATIN).read_text() == "ours\n"
    checkout.write({LATIN: "theirs\n"})
    sides = [merge.Side(base, each, frozenset([LATIN])) for each in (git, other)]
    with merge.merger([git, other]) as merger:
        assert merger.conflicts(base, *sides) == {LATIN: [[1, 1]]}


def test_a_copy_is_discarded_only_while_it_has_the_expected_value(repo, git):
    name, old = "refs/mesh-local/probe", repo.git("rev-parse", "HEAD")
    new = repo.commit({"a": "a\n"})
    repo.git("update-ref", name, new)
    for expected in (old, None, refs.BROKEN):
        refs.discard(git, name, expected=expected)
        assert refs.read(git, [name]) == {name: new}
    repo.git("pack-refs", "--all")
    repo.write({f".git/{name}": ""})
    refs.discard(git, name, expected=refs.BROKEN)
    assert refs.read(git, [name]) == {}


def test_an_edited_tree_is_the_one_that_git_would_write(repo, git):
    base = repo.commit({"a/b": "1", "a.b": "2", "gone/x": "3", "file": "4", "dir/y": "5"})
    repo.write({"gone/x": None, "file": None, "dir/y": None})
    (repo.path / "dir").rmdir()
    repo.write({"file/z": "6", "dir": "7", "a-": "8", LATIN: "9"})
    (repo.path / "a.b").chmod(0o755)
    objects, changed = Objects(git), merge.on_disk(git, worktree.status(git).changed)
    repo.git("add", "-A")
    assert objects.with_files(base, changed) == repo.git("write-tree")
    for unsound in ({".git/config": changed["dir"]}, {"absent": ("1" * 40, 0o100644)}):
        with pytest.raises(MeshError):
            objects.with_files(base, unsound)
