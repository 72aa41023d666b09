"""git commands that talk to a remote. Each has a deadline, and leaves no process behind."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence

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
        self._checked(*_FETCH, *options, "--", self.remote, *refspecs)

    def fetch_objects(self, oids: Sequence[str]) -> None:
        """Get what a partial clone lacks, in one request."""
        options = ("-c", "fetch.negotiationAlgorithm=noop", *_FETCH, "--filter=blob:none")
        self._checked(*options, "--stdin", "--", self.remote, stdin="\n".join(oids).encode())

    def list(self, *patterns: str) -> dict[str, str]:
        listed = self._checked("ls-remote", "--", self.remote, *patterns)
        return {ref: oid for oid, _, ref in (line.partition("\t") for line in listed.splitlines())}

    def push(self, updates: dict[str, str]) -> dict[str, str]:
        """Set each remote ref to a commit, or delete it for "". Returns why any was rejected."""
        settings = ["-c", f"remote.{self.remote}.mirror=false", "-c", "push.negotiate=false"]
        for ref in updates:
            # The pair keeps push from moving a tracking ref under a simultaneous `git pull`.
            for refspec in (ref, f"^{ref}"):
                settings += ["-c", f"remote.{self.remote}.fetch={refspec}"]
        refspecs = [f"{oid}:{ref}" for ref, oid in updates.items()]
        status, out, said = self._run(*settings, "push", *_PUSH, "--", self.remote, *refspecs)
        rows = (line.split("\t") for line in out.splitlines() if line.startswith("!\t"))
        rejected = {row[1].partition(":")[2]: f"{row[2]} {said}" for row in rows}
        if status and not rejected:
            raise self._failure(said)
        return rejected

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
                out, said = git.communicate(stdin, timeout=self.left())
            except subprocess.TimeoutExpired:
                self._end(git)
                raise self._failure(f"no answer in {self.seconds:g}s") from None
            except BaseException:
                self._end(git)
                raise
        return git.returncode, out.decode(errors="replace"), said.decode(errors="replace").strip()

    def _end(self, git: subprocess.Popen[bytes]) -> None:
        """SIGTERM first, on which git removes its lock files."""
        send = os.kill if self.prompt else os.killpg
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send(git.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                git.wait(0.5)

    def _failure(self, said: str) -> Unreachable:
        cause = said.partition("\n")[0].removeprefix("fatal: ")
        return Unreachable(
            f"cannot reach {self.remote}: {cause}",
            "the records are kept here; `mesh sync` tries again",
        )
