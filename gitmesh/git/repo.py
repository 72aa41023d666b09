"""A checkout of a repository: where its parts are, and how to run git in it.

Finding it reads a few files and starts no process, because hooks do that on every tool call.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from gitmesh import files, process
from gitmesh.errors import MeshError, NoMesh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import CompletedProcess

OLDEST_GIT = (2, 39)
# git exports these to its hooks. They would aim our commands at the wrong checkout or index.
_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE", "DIFF_OPTS"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "EXTERNAL_DIFF"),
        *("GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS", "REFLOG_ACTION"),
        *("CONFIG", "IMPLICIT_WORK_TREE", "GRAFT_FILE", "SHALLOW_FILE", "INTERNAL_SUPER_PREFIX"),
    )
)
_FIXED = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GITMESH_INSIDE": "1",  # our own hooks stand down
}
# In a partial clone, git would go to the network for a commit that a record names.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_SETTINGS = (
    *("-c", "core.hooksPath=/dev/null"),
    # That leaves the hooks in git's config on. These are the ones that our commands would run.
    *("-c", "hook.reference-transaction.enabled=false"),
    *("-c", "hook.post-index-change.enabled=false"),
    *("-c", "core.fsync=loose-object,pack,reference", "-c", "core.fsyncMethod=fsync"),
)


class GitError(MeshError):
    """git ran and failed."""


class Repo:
    """`root` is the checkout's top directory, or None in a bare repository."""

    def __init__(self, root: str | None, git_dir: str, env: Mapping[str, str]) -> None:
        self.git_dir = os.path.realpath(git_dir)
        common = _line(f"{self.git_dir}/commondir") or "."
        self.common_dir = os.path.realpath(os.path.join(self.git_dir, common))
        self.mesh_dir = f"{self.common_dir}/mesh"
        self.root = None if common == "." and self._is_bare() else root
        self.env = env
        self._explicit = self.root is None or "GIT_DIR" in env
        self._ahead: dict[str, process.Early] = {}

    @classmethod
    def find(cls, path: str, env: Mapping[str, str]) -> Repo:
        """The repository that git would use in `path`."""
        if "GIT_DIR" in env:
            root = os.path.realpath(os.path.join(path, env.get("GIT_WORK_TREE", ".")))
            repo = cls(root, os.path.join(path, env["GIT_DIR"]), env)
            # A hook that has changed directory still carries its checkout's GIT_DIR.
            around = cls.around(path, env)
            return around if around and around.git_dir == repo.git_dir else repo
        if found := cls.around(path, env):
            return found
        raise NoMesh("not inside a git repository", "change to one, or make one with `git init`")

    @classmethod
    def around(cls, path: str, env: Mapping[str, str]) -> Repo | None:
        """The innermost repository that holds `path`, which need not exist."""
        ceilings = env.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
        here = os.path.realpath(path)
        while True:
            dot_git = os.path.join(here, ".git")
            if os.path.isfile(dot_git):
                dot_git = os.path.join(here, (_line(dot_git) or "").removeprefix("gitdir: "))
            if os.path.exists(f"{dot_git}/HEAD"):
                return cls(here, dot_git, env)
            if all(os.path.exists(f"{here}/{name}") for name in ("HEAD", "objects", "refs")):
                return cls(None, here, env)
            parent = os.path.dirname(here)
            if parent == here or parent in ceilings:
                return None
            here = parent

    def worktrees(self) -> list[Repo]:
        """Every checkout of this clone that exists on disk, the main one first."""
        found = {self.git_dir: self} if self.root else {}
        for root in self._worktree_roots():
            repo = Repo.around(root, self.env) if os.path.isdir(root) else None
            if repo and repo.root and repo.common_dir == self.common_dir:
                found.setdefault(repo.git_dir, repo)
        return [found[git_dir] for git_dir in sorted(found)]

    def _worktree_roots(self) -> Iterator[str]:
        if os.path.basename(self.common_dir) == ".git":
            yield os.path.dirname(self.common_dir)
        elif elsewhere := self.ask("config", "-f", f"{self.common_dir}/config", "core.worktree"):
            yield os.path.join(self.common_dir, elsewhere)
        linked = f"{self.common_dir}/worktrees"
        for name in os.listdir(linked) if os.path.isdir(linked) else ():
            if dot_git := _line(f"{linked}/{name}/gitdir"):
                yield os.path.dirname(os.path.join(linked, name, dot_git))

    def _is_bare(self) -> bool:
        # `git sparse-checkout` moves the setting to the second file.
        names = ("config", "config.worktree")
        config = b"\n".join(files.read(f"{self.common_dir}/{name}") or b"" for name in names)
        return b"bare=true" in config.lower().replace(b" ", b"").split()

    def command(self, *args: str) -> list[str]:
        where = ["-C", self.root or self.git_dir]
        # Where git can find the repository itself, it also gets to check who owns it.
        if self._explicit:
            where.append(f"--git-dir={self.git_dir}")
        return ["git", *where, *_SETTINGS, *args]

    def environment(self) -> dict[str, str]:
        return {name: value for name, value in self.env.items() if name not in _INHERITED} | _FIXED

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        keep: Sequence[int] = (),
    ) -> CompletedProcess[bytes]:
        """Run git with hooks off. It holds the descriptors in `keep` even if we are killed."""
        import subprocess

        try:
            return subprocess.run(
                self.command(*args),
                input=stdin,
                capture_output=True,
                env=self.environment() | dict(env or {}),
                pass_fds=keep,
                # Killed with our process group, a git that moves a ref would leave its lock.
                start_new_session=bool(keep),
            )
        except FileNotFoundError:
            raise MeshError("git is not on PATH", "install git 2.39 or later") from None

    @contextmanager
    def ahead(self, *args: str, env: Mapping[str, str] | None = None) -> Iterator[None]:
        """Start a git that only reads, to work while Python does. The same `git` call takes it."""
        key, whole = repr((args, env)), self.environment() | dict(env or {})
        with suppress(OSError):  # that call will say what is wrong
            self._ahead[key] = process.Early(self.command(*args), whole)
        try:
            yield
        finally:
            if unwanted := self._ahead.pop(key, None):
                unwanted.end()

    def git(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        keep: Sequence[int] = (),
    ) -> str:
        """git's output, less the last newline. Raises GitError if it fails."""
        early = self._ahead.pop(repr((args, env)), None)
        if early and (output := early.output()) is not None:
            return os.fsdecode(output).removesuffix("\n")
        done = self.run(*args, stdin=stdin, env=env, keep=keep)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            name = next(arg for arg in args if arg[0] != "-" and "=" not in arg)
            raise GitError(f"git {name} failed: {said}", "`mesh doctor` checks this clone")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """git's output, or None where its answer is no."""
        done = self.run(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def version(self) -> tuple[int, ...]:
        """git's, from the likes of "git version 2.39.5 (Apple Git-154)"."""
        parts = self.git("version").split()[2].split(".")[:3]
        return tuple(int(part) for part in parts if part.isdecimal())

    def identity(self) -> tuple[str, str]:
        """The name and email of the person at this checkout."""
        listed = self.ask("config", "-z", "--get-regexp", r"^user\.(name|email)$") or ""
        user = dict(entry.partition("\n")[::2] for entry in listed.split("\0"))
        # Not GIT_AUTHOR_*: in a hook, that is whoever wrote the commit being amended.
        name = user.get("user.name") or self.env.get("GIT_COMMITTER_NAME")
        email = user.get("user.email") or self.env.get("GIT_COMMITTER_EMAIL")
        name = name or self.env.get("USER") or f"user-{os.getuid()}"
        return name, email or self.env.get("EMAIL") or f"{name}@{os.uname().nodename}"


def _line(path: str) -> str | None:
    content = files.read(path)
    return None if content is None else os.fsdecode(content).rstrip("\r\n")
