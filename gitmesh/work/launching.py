"""One launch: starting a client or a command in a worktree, and reading how it ended."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Literal

from gitmesh import files
from gitmesh.clients import headless
from gitmesh.clients.headless import Command, Ending, Output, Request
from gitmesh.domain.identity import taint
from gitmesh.domain.memory import launches
from gitmesh.domain.memory.launches import Launch
from gitmesh.domain.memory.usage import Usage
from gitmesh.records import clock
from gitmesh.structs import Struct
from gitmesh.work import agent_process
from gitmesh.work.job import Job
from gitmesh.work.options import COMMAND, arguments_of

Stop = Literal["timeout", "signal", "task moved", "worker killed"]  # why the worker cut it short
MayGoOn = Callable[[Usage], bool]  # is given a running agent's usage, and may say to stop it

_UNAVAILABLE = ("rate_limited", "logged_out")
_TRY_LATER = 75  # EX_TEMPFAIL, by which a command says that it has hit a rate limit
_POLL_SECONDS = 0.2
_LOOK_SECONDS = 3.0  # between two readings of a running agent's output
_READ = 32 << 20  # bytes, from the end of a client's output
_READ_OF_COMMAND = 64 << 10
_ERRORS_HEAD = b"\n--- stderr ---\n"


class Ended(Struct):
    """How a launch ended."""

    ending: Ending
    stopped: Stop | None
    duration: int

    @property
    def usage(self) -> Usage:
        return _usage_of(self.ending)

    @property
    def is_client_unavailable(self) -> bool:
        """Whether its client hit a rate limit, or could not log in."""
        return self.ending.outcome in _UNAVAILABLE

    @property
    def is_cut_off(self) -> bool:
        return self.stopped is not None or self.is_client_unavailable

    @property
    def cause(self) -> str:
        """Why it ended, in a word or two."""
        return self.stopped or self.ending.outcome.replace("_", " ")


def _usage_of(ending: Ending) -> Usage:
    input_tokens, output_tokens, cost_usd = ending.usage
    return Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost_usd)


class LaunchRunner:
    """Runs one launch. Its output goes straight to files, so it loses nothing if we are killed."""

    def __init__(self, job: Job, launch: Launch) -> None:
        self._job = job
        self._worker = job.worker
        self._client = launch.client
        self._log = launches.log_of(job.worker.repo, launch)
        self._errors = f"{self._log}.stderr"
        self._request = Request(
            worktree=job.worktree.path,
            prompt="",
            agent=launch.agent,
            task=launch.task,
            env=job.repo.users_environment(),
            scratch=f"{self._log}.d",
            mesh=_mesh_with_tools(),
        )

    def run(
        self, prompt: str, conversation: str | None, allowed: list[str], may_go_on: MayGoOn
    ) -> Ended:
        """Run the agent to its end. It resumes any `conversation`, and may run `allowed`."""
        with self._job.reading() as tx:
            arguments = arguments_of(tx.config, self._client)
        self._request = self._request._replace(
            prompt=prompt, resume=conversation, allowed=tuple(allowed), args=arguments
        )
        os.makedirs(self._request.scratch, 0o700, exist_ok=True)
        command = self._command()
        began = clock.now()
        folder = self._worker.folder_of(self._request.task)
        with (
            tempfile.TemporaryFile(dir=folder) as stdin,
            open(self._log, "wb", opener=_private) as stdout,
            open(self._errors, "wb", opener=_private) as stderr,
        ):
            stdin.write(command.stdin.encode(errors="replace"))
            stdin.seek(0)
            streams = (stdin, stdout, stderr)
            with agent_process.running(command, self._request.worktree, folder, streams) as child:
                stopped = self._wait(child, may_go_on)
                status = child.poll()
        duration = max(clock.now() - began, 0)
        return Ended(ending=self.finish(status), stopped=stopped, duration=duration)

    def _command(self) -> Command:
        request = self._request
        if self._client != COMMAND:
            return headless.command(self._client, request)
        env = headless.environment(request.env, request.agent, request.task)
        return Command(self._worker.options.command, env, request.prompt)

    def _wait(self, child: subprocess.Popen[bytes], may_go_on: MayGoOn) -> Stop | None:
        """Wait for the agent to end, or return the reason to stop it."""
        deadline = time.monotonic() + self._worker.options.timeout / clock.SECOND
        next_look = time.monotonic() + _LOOK_SECONDS
        while True:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
                return None
            if self._worker.interrupted.is_set():
                return "signal"
            if time.monotonic() >= deadline:
                return "timeout"
            if time.monotonic() >= next_look:
                so_far = self._read(None)
                if so_far.outcome in _UNAVAILABLE:
                    return None  # it only waits to try again
                if not may_go_on(_usage_of(so_far)):
                    return "task moved"
                next_look = time.monotonic() + _LOOK_SECONDS

    def finish(self, status: int | None) -> Ending:
        """Read the output of an agent that has ended, and leave all of it in the one log."""
        ending = self._read(status)
        if os.path.exists(self._errors) and os.path.getsize(self._errors):
            with open(self._log, "ab") as log, open(self._errors, "rb") as errors:
                log.write(_ERRORS_HEAD)
                shutil.copyfileobj(errors, log)
        files.remove(self._errors)
        return ending

    def tidy(self) -> None:
        shutil.rmtree(self._request.scratch, ignore_errors=True)

    def _read(self, status: int | None) -> Ending:
        most = _READ_OF_COMMAND if self._client == COMMAND else _READ
        output = Output(_tail(self._log, most), _tail(self._errors, _READ_OF_COMMAND), status)
        if self._client == COMMAND:
            ending = _ending_of_command(output)
        else:
            ending = headless.read(self._client, self._request, output)
        # Without hooks, only this shows that the agent was given tainted text.
        return ending._replace(external=ending.external or taint.TAG in output.stdout)


def _ending_of_command(output: Output) -> Ending:
    message = output.stdout.strip()
    if output.status == 0:
        return Ending("finished", message)
    error = f"exit status {output.status}\n{output.stderr.strip() or message}"
    return Ending("rate_limited" if output.status == _TRY_LATER else "failed", message, error)


def _mesh_with_tools() -> str | None:
    """Return the path of this installation's `mesh`, if it can serve the mesh's tools."""
    path = os.path.join(os.path.dirname(sys.executable), "mesh")
    if find_spec("mcp") and os.access(path, os.X_OK):
        return path
    return None


def _private(path: str, flags: int) -> int:
    """Open a log for the user alone: it is not masked."""
    return os.open(path, flags, 0o600)


def _tail(path: str, most: int) -> str:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - most, 0))
        return file.read().decode(errors="replace")
    return ""
