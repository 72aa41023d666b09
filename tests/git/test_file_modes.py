from gitmesh.git import snapshot
from gitmesh.git.repo import Repo


def test_a_snapshot_ignores_executable_bits_that_git_ignores(repo):
    repo.git("update-index", "--chmod=+x", "src/api.py")
    repo.git("config", "core.fileMode", "false")
    repo.write({"README.md": "changed", "src/api.py": "changed"})
    (repo.path / "README.md").chmod(0o777)
    taken, _ = snapshot.take(Repo.find(str(repo.path), repo.computer.env), lambda name: False)
    assert repo.git("ls-tree", "-r", "--format=%(objectmode)", taken).split() == [
        "100644",
        "100755",
    ]
