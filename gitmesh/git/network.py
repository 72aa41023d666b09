"""git commands that talk to a remote. Each has a deadline, and leaves no process behind."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from typing import NamedTuple

from gitmesh.errors import Unreachable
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
_KEPT = "the records are kept here"
_NO_CREDENTIALS = ("prompts disabled", "Authentication failed", "Permission denied (")


class Pushed(NamedTuple):
    created: set[str]  # the refs that the remote did not have before
    rejected: dict[str, str]  # and why


class Link:
    """A remote, and the time left to talk to it."""

    def __init__(self, repo: Repo, remote: str, seconds: float, *, prompt: bool = False) -> None:
        self.repo = repo
        self.remote = remote
        self.seconds = seconds
        self.prompt = prompt
        self.deadline = time.monotonic() + seconds

    def left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def fetch(self, refspecs: Sequence[str], *options: str) -> None:
        args = (*_FETCH, *options, "--", self.remote, *refspecs)
        status, _, said = self._run(*args)
        # Housekeeping, or the fetch of a sync that was killed, was at the same ref.
        if status and any(sign in said for sign in _LOCAL_RACES):
            status, _, said = self._run(*args)
        if status:
            raise self._failure(said)

    def fetch_objects(self, oids: Sequence[str]) -> None:
        """Get what a partial clone lacks, in one request."""
        options = ("-c", "fetch.negotiationAlgorithm=noop", *_FETCH, "--filter=blob:none")
        self._checked(*options, "--stdin", "--", self.remote, stdin="\n".join(oids).encode())

    def list(self, *patterns: str) -> dict[str, str]:
        listed = self._checked("ls-remote", "--", self.remote, *patterns)
        return {ref: oid for oid, _, ref in (line.partition("\t") for line in listed.splitlines())}

    def push(self, updates: dict[str, str]) -> Pushed:
        """Set each remote ref to a commit, or delete it for the empty text."""
        settings = ["-c", f"remote.{self.remote}.mirror=false", "-c", "push.negotiate=false"]
        settings += ["-c", "push.pushOption="]  # the user's are meant for their code
        for ref in updates:
            # The pair keeps push from moving a tracking ref under a simultaneous `git pull`.
            for refspec in (ref, f"^{ref}"):
                settings += ["-c", f"remote.{self.remote}.fetch={refspec}"]
        refspecs = [f"{oid}:{ref}" for ref, oid in updates.items()]
        status, out, said = self._run(*settings, "push", *_PUSH, "--", self._target(), *refspecs)
        rows = [row for line in out.splitlines() if len(row := line.split("\t", 2)) == 3]
        outcomes = {refspec.partition(":")[2]: (flag, why) for flag, refspec, why in rows}
        rejected = {
            ref: f"{why} {said}"
            for ref, (_, why) in outcomes.items()
            if "rejected]" in why and "unpacker error" not in why  # which is a failed transfer
        }
        if status and not rejected:
            raise self._failure(said)
        return Pushed({ref for ref, (flag, _) in outcomes.items() if flag == "*"}, rejected)

    def _target(self) -> str:
        """git would push to each of a remote's URLs, but the mesh is fetched from only one."""
        listed = self.repo.ask("remote", "get-url", "--push", "--all", "--", self.remote)
        if len(urls := (listed or "").splitlines()) < 2:
            return self.remote
        fetched_from = self.repo.git("remote", "get-url", "--", self.remote)
        return fetched_from if fetched_from in urls else urls[0]

    def _checked(self, *args: str, stdin: bytes = b"") -> str:
        status, out, said = self._run(*args, stdin=stdin)
        if status:
            raise self._failure(said)
        return out

    def _run(self, *args: str, stdin: bytes = b"") -> tuple[int, str, str]:
        with subprocess.Popen(
            self.repo.command(*args),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**self.repo.environment(), **({} if self.prompt else _NEVER_PROMPT)},
            # Without a terminal ssh cannot prompt, and the whole group can be ended.
            start_new_session=not self.prompt,
        ) as git:
            try:
                out, said = self._output(git, stdin)
            except subprocess.TimeoutExpired:
                self._end(git)
                raise self._failure(f"no answer in {self.seconds:g}s") from None
            except BaseException:
                self._end(git)
                raise
        return git.returncode, out.decode(errors="replace"), said.decode(errors="replace").strip()

    def _output(self, git: subprocess.Popen[bytes], stdin: bytes) -> tuple[bytes, bytes]:
        """A daemon that ssh or a credential helper started may keep the pipes open after git."""
        while not stdin and self.left():
            ended = git.poll() is not None
            try:
                return git.communicate(timeout=min(self.left(), 0.25))
            except subprocess.TimeoutExpired as waited:
                if ended:
                    return waited.stdout or b"", waited.stderr or b""
        return git.communicate(stdin or None, timeout=self.left())

    def _end(self, git: subprocess.Popen[bytes]) -> None:
        """SIGTERM first, on which git removes its lock files."""
        send = os.kill if self.prompt else os.killpg
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send(git.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                git.wait(0.5)

    def _failure(self, said: str) -> Unreachable:
        lines = [line for line in said.splitlines() if not line.lower().startswith("warning")]
        cause = (lines or ["the connection was lost"])[0].removeprefix("fatal: ")[:300]
        hint = f"{_KEPT}; `mesh sync` tries again"
        if not self.prompt and any(sign in said for sign in _NO_CREDENTIALS):
            hint = f"{_KEPT}; run `mesh sync` on a terminal, or set up stored credentials"
        return Unreachable(f"cannot reach {self.remote}: {cause}", hint)
