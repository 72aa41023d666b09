"""A checkout of a repository: where its parts are, and how to run git in it.

Finding it reads a few files and starts no process, because hooks do that on every tool call.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from gitmesh import files, process
from gitmesh.errors import Invalid, MeshError, NoMesh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitmesh.spawning import Finished, Running

OLDEST_GIT = (2, 39)
SCRATCH_PREFIX = "mesh-scratch-"  # of a worktree that exists only while a check runs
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
_IDENTITY = ("config", "-z", "--get-regexp", r"^user\.(name|email)$")


class GitError(MeshError):
    """git ran and failed."""


class Repo:
    """One checkout of a clone. `root` is its top directory, or None in a bare repository."""

    def __init__(self, root: str | None, git_dir: str, env: Mapping[str, str]) -> None:
        self.git_dir = os.path.realpath(git_dir)
        self.common_dir = self.git_dir
        if common := _read_line(f"{self.git_dir}/commondir"):
            self.common_dir = os.path.realpath(os.path.join(self.git_dir, common))
        self.mesh_dir = f"{self.common_dir}/mesh"
        if self.common_dir == self.git_dir and self._is_bare():
            root = None
        self.root: str | None = root
        self.env = env
        self._needs_git_dir = root is None or "GIT_DIR" in env
        self._started_ahead: dict[str, Running] = {}

    @classmethod
    def find(cls, path: str, env: Mapping[str, str]) -> Repo:
        """Find the repository that git would use in `path`."""
        if "GIT_DIR" in env:
            root = os.path.realpath(os.path.join(path, env.get("GIT_WORK_TREE", ".")))
            repo = cls(root, os.path.join(path, env["GIT_DIR"]), env)
            # A hook that has changed directory still carries its checkout's GIT_DIR.
            around = cls.around(path, env)
            if around and around.git_dir == repo.git_dir:
                return around
            return repo
        if found := cls.around(path, env):
            return found
        raise NoMesh("not inside a git repository", "change to one, or make one with `git init`")

    @classmethod
    def around(cls, path: str, env: Mapping[str, str]) -> Repo | None:
        """Find the innermost repository that contains `path`, which need not exist."""
        if not files.is_possible_name(path):
            return None
        ceilings = env.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
        here = os.path.realpath(path)
        while True:
            dot_git = os.path.join(here, ".git")
            if os.path.isfile(dot_git):
                pointer = _read_line(dot_git) or ""
                dot_git = os.path.join(here, pointer.removeprefix("gitdir: "))
            if os.path.exists(f"{dot_git}/HEAD"):
                return cls(here, dot_git, env)
            if all(os.path.exists(f"{here}/{name}") for name in ("HEAD", "objects", "refs")):
                return cls(None, here, env)
            parent = os.path.dirname(here)
            if parent == here or parent in ceilings:
                return None
            here = parent

    def worktrees(self) -> list[Repo]:
        """List every checkout of this clone that exists on disk, the main one first."""
        found = {}
        if self.root:
            found[self.git_dir] = self
        for root in filter(os.path.isdir, self._worktree_roots()):
            if root == self.root:
                continue
            repo = Repo.around(root, self.env)
            if repo and repo.root and repo.common_dir == self.common_dir:
                found.setdefault(repo.git_dir, repo)
        return [found[git_dir] for git_dir in sorted(found)]

    def _worktree_roots(self) -> Iterator[str]:
        if os.path.basename(self.common_dir) == ".git":
            yield os.path.dirname(self.common_dir)
        elif b"worktree" in self._config_text("config"):
            elsewhere = self.ask("config", "-f", f"{self.common_dir}/config", "core.worktree")
            if elsewhere:
                yield os.path.join(self.common_dir, elsewhere)
        for git_dir in self.linked_git_dirs():
            if dot_git := _read_line(f"{git_dir}/gitdir"):
                yield os.path.dirname(os.path.join(git_dir, dot_git))

    def linked_git_dirs(self) -> list[str]:
        """List the git directory of each worktree but the main one and the scratch ones."""
        parent = f"{self.common_dir}/worktrees"
        if not os.path.isdir(parent):
            return []
        names = os.listdir(parent)
        return [f"{parent}/{name}" for name in names if not name.startswith(SCRATCH_PREFIX)]

    def _is_bare(self) -> bool:
        # `git sparse-checkout` moves the setting to the second file.
        config = self._config_text("config") + b"\n" + self._config_text("config.worktree")
        return b"bare=true" in config.replace(b" ", b"").split()

    def is_partial(self) -> bool:
        """Say whether this is a partial clone, which may lack objects that its refs lead to."""
        config = self._config_text("config")
        return b"promisor" in config or b"partialclone" in config

    def housekeeping_stamp(self) -> str:
        """Return a text that changes when `git gc` starts, when it packs, and when it ends."""
        packed_at = 0
        with suppress(OSError):
            packed_at = os.stat(f"{self.common_dir}/objects/pack").st_mtime_ns
        is_running = os.path.exists(f"{self.common_dir}/gc.pid")
        return f"{packed_at} {is_running}"

    def is_loose(self, oid: str) -> bool:
        return os.path.exists(f"{self.common_dir}/objects/{oid[:2]}/{oid[2:]}")

    def is_shared_with_jj(self) -> bool:
        """Say whether jj works in this clone too. It commits and pushes without git's hooks."""
        return os.path.isdir(f"{os.path.dirname(self.common_dir)}/.jj")

    def _config_text(self, name: str) -> bytes:
        content = files.read(f"{self.common_dir}/{name}") or b""
        return content.lower()

    def command(self, *args: str, with_hooks: bool = False) -> list[str]:
        """Return the command line that runs git in this checkout, by default with hooks off."""
        for arg in args:
            if not files.is_possible_name(arg):
                raise Invalid(
                    f"{arg[:200]!r} cannot be the name of a file or a revision",
                    "remove the NUL or the invalid Unicode from it",
                )
        where = ["-C", self.root or self.git_dir]
        # Where git can find the repository itself, it also gets to check who owns it.
        if self._needs_git_dir:
            where.append(f"--git-dir={self.git_dir}")
        if with_hooks:
            return ["git", *where, *args]
        return ["git", *where, *_SETTINGS, *args]

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        """Return the environment to run git in, with the `extra` variables on top."""
        return {**self.users_environment(), **_FIXED, **(extra or {})}

    def users_environment(self) -> dict[str, str]:
        """Return the caller's environment, less what would aim git at another checkout."""
        return {name: value for name, value in self.env.items() if name not in _INHERITED}

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        keep: Sequence[int] = (),
    ) -> Finished:
        """Run git with hooks off. It keeps the descriptors in `keep` open even if we are killed."""
        if early := self._started_ahead.pop(repr((args, env)), None):
            return early.finish()
        return self._start(args, env, keep).finish(stdin)

    def start_batch(self, *args: str) -> Running:
        """Start a git that answers questions on its input, offline, until it is stopped."""
        return self._start(args, OFFLINE, quiet=True)

    def _start(
        self,
        args: Sequence[str],
        env: Mapping[str, str] | None,
        keep: Sequence[int] = (),
        *,
        quiet: bool = False,
    ) -> Running:
        from gitmesh.spawning import Running  # many hooks run no git

        try:
            # Killed with our process group, a git that moves a ref would leave its lock.
            return Running(self.command(*args), self.environment(env), keep, quiet=quiet)
        except FileNotFoundError:
            raise MeshError("git is not on PATH", "install git 2.39 or later") from None

    @contextmanager
    def ahead(self, *args: str, env: Mapping[str, str] | None = None) -> Iterator[None]:
        """Start a git that only reads, to work while Python does.

        The next call with the same arguments then takes its output.
        """
        key = repr((args, env))
        if key not in self._started_ahead:
            with suppress(OSError, MeshError):  # that call will say what is wrong
                self._started_ahead[key] = self._start(args, env)
        try:
            yield
        finally:
            if unwanted := self._started_ahead.pop(key, None):
                unwanted.stop()

    def git(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        keep: Sequence[int] = (),
    ) -> str:
        """Run git and return its output, less the last newline. Raises GitError if it fails."""
        done = self.run(*args, stdin=stdin, env=env, keep=keep)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip()
            subcommand = next(arg for arg in args if arg[0] != "-" and "=" not in arg)
            raise GitError(f"git {subcommand} failed: {reason}", "`mesh doctor` checks this clone")
        return _as_text(done.stdout)

    def ask(self, *args: str) -> str | None:
        """Run git and return its output, or None if it fails, which is how git says no."""
        done = self.run(*args)
        if done.returncode:
            return None
        return _as_text(done.stdout)

    def detach(self, argv: Sequence[str], keep: Sequence[int] = ()) -> None:
        """Start a program in this checkout, in git's environment, and do not wait for it."""
        process.detach(argv, self.root or self.git_dir, self.environment(), keep)

    def start_maintenance(self) -> None:
        """Start git's housekeeping in the background, unless the user has turned that off."""
        if self.ask("config", "--bool", "maintenance.auto") != "false":
            # Older git detaches by itself, and newer only with a flag that older git rejects.
            self.detach(self.command("maintenance", "run", "--auto", "--quiet"))

    def version(self) -> tuple[int, ...]:
        """Return git's version, from the likes of "git version 2.39.5 (Apple Git-154)"."""
        number = self.git("version").split()[2]
        parts = number.split(".")[:3]
        return tuple(int(part) for part in parts if part.isdecimal())

    def identity_ahead(self) -> AbstractContextManager[None]:
        """Start git on `identity`, for a caller that has other work to do first."""
        return self.ahead(*_IDENTITY)

    def identity(self) -> tuple[str, str]:
        """Return the name and email of the person at this checkout."""
        listed = self.ask(*_IDENTITY) or ""
        user = {}
        for entry in listed.split("\0"):
            key, _, value = entry.partition("\n")
            user[key] = value
        # Not GIT_AUTHOR_*: in a hook, that is whoever wrote the commit being amended.
        name = (
            user.get("user.name")
            or self.env.get("GIT_COMMITTER_NAME")
            or self.env.get("USER")
            or f"user-{os.getuid()}"
        )
        email = (
            user.get("user.email")
            or self.env.get("GIT_COMMITTER_EMAIL")
            or self.env.get("EMAIL")
            or f"{name}@{os.uname().nodename}"
        )
        return name, email


def _as_text(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


def _read_line(path: str) -> str | None:
    content = files.read(path)
    if content is None:
        return None
    return os.fsdecode(content).rstrip("\r\n")
