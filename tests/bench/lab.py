"""Where the benchmark runs: the installed wheel, the built meshes, and a stopwatch."""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tests.bench import meshes
from tests.bench.history import History
from tests.support.world import BIN, Checkout, World

PROJECT = Path(__file__).resolve().parents[2]


class Call(NamedTuple):
    """A process to time. `check` is given its output, so that a failure cannot pass for speed."""

    checkout: Checkout
    argv: Sequence[object]
    stdin: str = ""
    status: int = 0
    check: Callable[[str], object] = lambda output: True
    env: dict[str, str] | None = None  # besides the computer's


class Lab:
    """`cache` outlives the run, and `scratch` does not."""

    def __init__(self, cache, scratch, rounds, cpu):
        self.cache = cache
        self.world = World(scratch)
        self.rounds = rounds
        self.cpu = cpu
        self.bin = cache / "venv" / "bin"
        self._numbers = count(1)

    def install(self, project=PROJECT):
        note("installing the wheel")
        wheels, pip = (
            self.world.path / f"wheels-{project.name}",
            [self.bin / "pip", "install", "-q"],
        )
        fetch(sys.executable, "-m", "build", "--wheel", "--outdir", wheels, project)
        (wheel,) = wheels.iterdir()
        if not self.bin.exists():
            fetch(sys.executable, "-m", "venv", self.bin.parent)
        fetch(*pip, wheel)
        fetch(*pip, "--force-reinstall", "--no-deps", wheel)

    def computer(self):
        computer = self.world.computer(f"bench-{next(self._numbers)}")
        computer.env["PATH"] = computer.env["PATH"].replace(str(BIN), str(self.bin), 1)
        return computer

    def mesh(self, size, kinds="", story=History):
        """The cache's bare repository with `size` records, built now if need be."""
        name = "mesh" if story is History else story.__name__.lower()
        built = Checkout(self.computer(), self.cache / "-".join([name, str(size), *kinds]))
        if not built.path.exists():
            note(f"building {size:,} records")
            draft = Checkout(built.computer, tempfile.mkdtemp(dir=self.cache))
            # Apart, because a child's peak memory starts from its parent's.
            builder = multiprocessing.Process(target=meshes.build, args=(draft, size, kinds, story))
            builder.start()
            builder.join()
            assert builder.exitcode == 0
            draft.path.rename(built.path)
        return built

    def remote(self, size, story=History):
        """A copy of a built mesh, to push to."""
        copy = Checkout(self.computer(), self.world.path / f"remote-{next(self._numbers)}.git")
        shutil.copytree(self.mesh(size, story=story).path, copy.path)
        return copy

    def clone(self, remote, *init):
        """A new computer's clone, which has the mesh's objects. It joins if given `init`."""
        checkout = self.computer().clone(str(remote.path), init=False)
        if init:
            checkout.mesh("init", *init, timeout=3600)
        return checkout

    def time(self, call):
        """Seconds from the start of a process to its end, or else of CPU that it used."""
        with tempfile.TemporaryFile("w+") as stdin, tempfile.TemporaryFile("w+") as output:
            stdin.write(call.stdin)
            stdin.seek(0)
            started = time.perf_counter()
            streams = {"stdin": stdin, "stdout": output, "stderr": output}
            child = call.checkout.spawn(*call.argv, env=call.env, **streams)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            said = output.read()
        assert child.returncode == call.status and call.check(said), f"{call.argv}\n{said[:2000]}"
        return usage.ru_utime + usage.ru_stime if self.cpu else seconds

    def medians(self, cases, rounds=None, warm_up=2):
        """Each case prepares a round and gives its `Call`. They take turns, so noise hits all."""
        times = {name: [] for name in cases}
        for round in range(warm_up + (rounds or self.rounds)):
            for name, case in cases.items():
                times[name].append(self.time(case(round)))
        return {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}

    def pairs(self, one, other, rounds=None, warm_up=2):
        """Return the times of two cases in each round. Each goes first in every other round."""
        times = []
        for round in range(warm_up + (rounds or self.rounds)):
            order = (one, other) if round % 2 else (other, one)
            taken = {case: self.time(case(round)) for case in order}
            times.append((taken[one], taken[other]))
        return times[warm_up:]


def fetch(*argv):
    """Run an installer. These alone get the caller's environment, for its package settings."""
    done = subprocess.run([str(arg) for arg in argv], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def note(doing):
    print(f"{time.strftime('%H:%M:%S')} {doing}", file=sys.stderr, flush=True)
