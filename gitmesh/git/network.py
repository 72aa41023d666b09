"""git commands that talk to a remote. Each has a deadline, and leaves no process behind."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gitmesh.errors import Unreachable
from gitmesh.git import remotes
from gitmesh.git.repo import Repo

_NEVER_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Touch nothing but the refs named: not FETCH_HEAD, tags, submodules or the tracking refs.
_FETCH = (
    *("-c", "fetch.pruneTags=false", "-c", "fetch.writeCommitGraph=false", "fetch", "--quiet"),
    *("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance"),
    "--refmap=",
)
_PUSH = ("--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_LOCAL_RACES = ("cannot lock ref", "incorrect old value", "already exists")
_HALF_MADE_WORKTREE = "bad object worktrees/"
_WORKTREE_WAITS = 4
# How git and the hosts say that someone else's push got there first.
_PUSH_RACES = (
    "[rejected]",
    "cannot lock",
    "unable to lock",
    "failed to lock",
    "lock fail",
    "failed to update ref",
    "incorrect old value",
    "already exists",
)
_POLL_SECONDS = 0.25
_EXIT_SECONDS = 0.5  # for git to exit after a signal
_KEPT = "the records are kept here"
_NO_SSH_PROGRAM = ("cannot run :", "cannot exec ''")
_NO_WRITE_ACCESS = ("returned error: 403", "denied for writing", "Permission to ", "not allowed to")
_TOO_LARGE = ("exceeds maximum allowed size", "HTTP 413", "returned error: 413")
_NO_CREDENTIALS = ("prompts disabled", "Authentication failed", "Permission denied (")


class Pushed(NamedTuple):
    rejected: dict[str, str]  # and why


def is_lost_race(reason: str) -> bool:
    """Say whether a push was rejected because another got there first, so that a retry may work."""
    return any(sign in reason.lower() for sign in _PUSH_RACES)


class Link:
    """A remote, and the time left to talk to it."""

    def __init__(self, repo: Repo, remote: str, seconds: float, *, prompt: bool = False) -> None:
        self.repo = repo
        self.remote = remote
        self.seconds = seconds
        self.prompt = prompt
        self.deadline = time.monotonic() + seconds

    def left(self) -> float:
        """Return the seconds until the deadline."""
        return max(self.deadline - time.monotonic(), 0)

    def fetch(self, refspecs: Sequence[str], *options: str) -> None:
        args = (*_FETCH, *options, "--", self.remote, *refspecs)
        status, _, errors = self.run(*args)
        # Housekeeping, or the fetch of a sync that was killed, was at the same ref.
        if status and any(sign in errors for sign in _LOCAL_RACES):
            status, _, errors = self.run(*args)
        # git reads the HEAD of every worktree, and fails on one that is just being made or removed.
        for _wait in range(_WORKTREE_WAITS):
            if status and _HALF_MADE_WORKTREE in errors:
                time.sleep(min(_POLL_SECONDS, self.left()))
                status, _, errors = self.run(*args)
        if status:
            raise self._failure(errors)

    def fetch_branch(self, branch: str) -> None:
        """Fetch one branch into its tracking branch, whatever the remote's refspecs cover."""
        self.fetch([f"+refs/heads/{branch}:refs/remotes/{self.remote}/{branch}"])

    def fetch_and_prune(
        self, refspecs: Sequence[str], have: Iterable[str], *, deepen: bool
    ) -> None:
        """Fetch, and delete the copies of refs that the remote no longer has.

        `have` are the commits to negotiate from. `deepen` gets history that a shallow fetch cut.
        """
        options = ["--prune"]
        # Left alone, git would offer every branch before our old-dated commits.
        options += [f"--negotiation-tip={tip}" for tip in have]
        if deepen:
            options.append("--depth=1000000000")  # unlike --unshallow, leaves the code shallow
        self.fetch(refspecs, *options)

    def fetch_objects(self, oids: Sequence[str]) -> None:
        """Get what a partial clone lacks, in one request."""
        options = ("-c", "fetch.negotiationAlgorithm=noop", *_FETCH, "--filter=blob:none")
        self._output_of(*options, "--stdin", "--", self.remote, stdin="\n".join(oids).encode())

    def list(self, *patterns: str) -> dict[str, str]:
        """Return the value of each of the remote's refs that matches a pattern."""
        found = {}
        for line in self._output_of("ls-remote", "--", self.remote, *patterns).splitlines():
            oid, _, ref = line.partition("\t")
            found[ref] = oid
        return found

    def push(
        self,
        updates: Mapping[str, str],
        *,
        expected: Mapping[str, str] | None = None,
        atomic: bool = False,
    ) -> Pushed:
        """Set each remote ref to a commit, or delete it for the empty text.

        A ref in `expected` is set only if it has that value, or for the empty text none.
        """
        options = [f"--force-with-lease={ref}:{oid}" for ref, oid in (expected or {}).items()]
        if atomic:
            options.append("--atomic")
        settings = ["-c", f"remote.{self.remote}.mirror=false", "-c", "push.negotiate=false"]
        settings += ["-c", "push.pushOption="]  # the user's are meant for their code
        settings += ["-c", "push.useBitmaps=false"]  # loading them outlasts a small push
        for ref in updates:
            # The pair keeps push from moving a tracking ref under a simultaneous `git pull`.
            for refspec in (ref, f"^{ref}"):
                settings += ["-c", f"remote.{self.remote}.fetch={refspec}"]
        refspecs = [f"{oid}:{ref}" for ref, oid in updates.items()]
        command = (*settings, "push", *_PUSH, *options, "--", self._target(), *refspecs)
        status, out, errors = self.run(*command)
        pushed = _parse_push(out, errors)
        if status and not pushed.rejected:
            if any(sign in errors for sign in _TOO_LARGE):
                return Pushed(dict.fromkeys(updates, _cause(errors)))
            if any(sign in errors for sign in _NO_WRITE_ACCESS):
                raise Unreachable(
                    f"this account may not write to {self.remote}: {_cause(errors)}",
                    f"{_KEPT}; ask for write access, or choose a remote with `mesh init --remote`",
                )
            raise self._failure(errors)
        return pushed

    def push_branch(self, commit: str, branch: str) -> str | None:
        """Push code as the person would, never by force. Returns what git said, if that failed.

        Their pre-push hook runs.
        """
        settings = (
            "-c",
            f"remote.{self.remote}.mirror=false",
            "-c",
            "advice.pushUpdateRejected=no",
        )
        refspec = f"{commit}:refs/heads/{branch}"
        args = (*settings, "push", "--quiet", "--no-follow-tags", "--", self.remote, refspec)
        try:
            status, out, errors = self.run(*args, as_user=True)
        except Unreachable as error:
            return error.message
        return f"{out}\n{errors}".strip() if status else None

    def _target(self) -> str:
        """Choose where to push: git would use each of a remote's URLs, but fetches from one."""
        listed = self.repo.ask("remote", "get-url", "--push", "--all", "--", self.remote)
        urls = (listed or "").splitlines()
        if len(urls) < 2:
            return self.remote
        fetched_from = remotes.url(self.repo, self.remote)
        if fetched_from and fetched_from in urls:
            return fetched_from
        return urls[0]

    def _output_of(self, *args: str, stdin: bytes = b"") -> str:
        status, out, errors = self.run(*args, stdin=stdin)
        if status:
            raise self._failure(errors)
        return out

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        as_user: bool = False,
        extra: Mapping[str, str] | None = None,
    ) -> tuple[int, str, str]:
        """Run git until the deadline, and return its exit status, output and error output."""
        env = self.repo.environment(extra)
        if as_user:  # only our own hooks stand down
            env = self.repo.users_environment() | {"GITMESH_INSIDE": "1"}
        if not self.prompt:
            env |= _NEVER_PROMPT
        with subprocess.Popen(
            self.repo.command(*args, with_hooks=as_user),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            # Without a terminal ssh cannot prompt, and the whole group can be ended.
            start_new_session=not self.prompt,
        ) as git:
            try:
                out, errors = self._output(git, stdin)
            except subprocess.TimeoutExpired:
                self._end(git)
                raise self._failure(f"no answer in {self.seconds:g}s") from None
            except BaseException:
                self._end(git)
                raise
        return git.returncode, out.decode(errors="replace"), errors.decode(errors="replace").strip()

    def _output(self, git: subprocess.Popen[bytes], stdin: bytes) -> tuple[bytes, bytes]:
        """Collect git's output, without waiting for its pipes to close once it has exited.

        A daemon that ssh or a credential helper started may keep them open.
        """
        while not stdin and self.left():
            ended = git.poll() is not None
            try:
                return git.communicate(timeout=min(self.left(), _POLL_SECONDS))
            except subprocess.TimeoutExpired as waited:
                if ended:
                    return waited.stdout or b"", waited.stderr or b""
        return git.communicate(stdin or None, timeout=self.left())

    def _end(self, git: subprocess.Popen[bytes]) -> None:
        """Stop git: with SIGTERM first, on which git removes its lock files."""
        send = os.killpg
        if self.prompt:  # git is then in our own process group
            send = os.kill
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send(git.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                git.wait(_EXIT_SECONDS)

    def _failure(self, errors: str) -> Unreachable:
        cause = _cause(errors)
        hint = f"{_KEPT}; `mesh sync` tries again"
        if not self.prompt and any(sign in errors for sign in _NO_CREDENTIALS):
            hint = f"{_KEPT}; run `mesh sync` on a terminal, or set up stored credentials"
        if setting := self._blanked_setting(errors):
            cause = f"this shell's environment blanks git's {setting} ({cause})"
            hint = f"{_KEPT}; the mesh's MCP tools sync with `sync`, and so can a person's terminal"
        return Unreachable(f"cannot reach {self.remote}: {cause}", hint)

    def _blanked_setting(self, errors: str) -> str | None:
        """Return the setting that git failed for lack of, if GIT_CONFIG_* has blanked it.

        Some clients do that in their agents' shells. It is their policy, so it is not undone.
        """
        if any(sign in errors for sign in _NO_SSH_PROGRAM):
            setting = "core.sshCommand"
        elif "prompts disabled" in errors:
            setting = "credential.helper"
        else:
            return None
        env = self.repo.env
        for name, key in env.items():
            is_setting = name.startswith("GIT_CONFIG_KEY_") and key.lower() == setting.lower()
            if is_setting and not env.get(name.replace("KEY", "VALUE")):
                return setting
        return None


def _cause(errors: str) -> str:
    """Return all that the host said, or else the first line of git's that is no warning."""
    if said := _host_words(errors):
        return said
    for line in errors.splitlines():
        if not line.lower().startswith(("warning", "remote:")):
            return line.removeprefix("fatal: ")
    return "the connection was lost"


def _host_words(errors: str) -> str:
    said = [line for line in errors.splitlines() if line.startswith("remote:")]
    return " ".join(word for line in said for word in line.removeprefix("remote:").split())


def _parse_push(porcelain: str, errors: str) -> Pushed:
    pushed = Pushed(rejected={})
    for line in porcelain.splitlines():
        if line.count("\t") < 2:
            continue
        _, refspec, summary = line.split("\t", 2)
        _, _, ref = refspec.partition(":")
        is_failed_transfer = "unpacker error" in summary
        if "rejected]" in summary and not is_failed_transfer:
            pushed.rejected[ref] = f"{summary} {_host_words(errors)}".strip()
    return pushed
