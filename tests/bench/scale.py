"""What could grow with the mesh: sync, the first index, many writers, and the packed size."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from gitmesh.store import layout
from tests.bench import meshes
from tests.bench.everyday import LARGE, MIDDLING, SMALL
from tests.bench.lab import Call
from tests.bench.report import Row, ratio

HUGE = 1_000_000
_WRITERS, _WRITES = 50, 4
# The least that any reader must do: have git read the log, and check each signature.
_VERIFY = """
import binascii, subprocess
from nacl.bindings import crypto_sign_open
log = subprocess.Popen(["git", "log", "--format=%b", "refs/mesh/log"], stdout=subprocess.PIPE)
for line in log.stdout:
    if line.startswith(b"{"):
        key = binascii.a2b_base64(line.partition(b'"computer":"')[2][:43] + b"=")
        crypto_sign_open(binascii.a2b_base64(line[-89:-3] + b"==") + line[:-97], key)
print("verified")
"""
_CREATE = "import gitmesh\nfor n in range(10): gitmesh.Mesh.open().task_create(f'Task {n}')"


def sync(lab):
    cases = {}
    for size in (SMALL, LARGE):
        cases |= {(way, size): case for way, case in exchange(lab, size).items()}
    took = lab.medians(cases)
    for way in ("Sending", "Receiving"):
        what = f"{way} 10 records, at 100,000"
        yield ratio(what, took[way, LARGE], "At 100", took[way, SMALL], 1.5)


def exchange(lab, size):
    """Return the cases in which one clone sends 10 records, and then another receives them."""
    remote = lab.remote(size)
    sender, receiver = (lab.clone(remote, "--remote", "origin", "--no-clients") for _ in "ab")

    def send(round):
        sender.run("python", "-c", _CREATE)
        return Call(sender, ("mesh", "sync", "--json"), check=_moved("sent", round))

    def receive(round):
        return Call(receiver, ("mesh", "sync", "--json"), check=_moved("received", round))

    return {"Sending": send, "Receiving": receive}


def _moved(way, round):
    return lambda output: round == 0 or json.loads(output)[way] == 10


def plans(lab):
    def case(items):
        def into_a_new_mesh(round):
            checkout = lab.computer().repository(init=False)
            checkout.mesh("init", "--local", "--no-clients")
            checkout.write({"PLAN.md": _plan(items)})
            argv = ("mesh", "import", "plan", "PLAN.md", "--in-order", "--json")
            return Call(checkout, argv, check=lambda output: json.loads(output)["imported"] > items)

        return into_a_new_mesh

    took = lab.medians({items: case(items) for items in (100, 1000)}, rounds=7, warm_up=1)
    yield ratio("Importing a plan of 1,000 items", took[1000], "Of 100", took[100], 10)


def _plan(items):
    lines = ["# The plan", "No new dependency."]
    for number in range(items):
        if number % 10 == 0:
            lines += ["", f"## Phase {number // 10}", ""]
        lines += [f"- [ ] Step {number}", "  What it is about.", f"  id: step-{number}"]
        lines += [f"  verify: pytest -q tests/test_{number}.py", f"  paths: src/part_{number}.py"]
        if number:
            lines.append(f"  after: step-{number // 2}")
    return "\n".join(lines)


def index(lab):
    checkout = _unindexed(lab, LARGE)
    verify = Call(checkout, ("python", "-c", _VERIFY), check=lambda output: "verified" in output)
    cases = {"verify": lambda round: verify, "index": lambda round: _first_use(checkout)}
    with _peak_memory(checkout) as peak:
        took = lab.medians(cases, rounds=max(lab.rounds // 3, 1), warm_up=0)
    what = "A first index of 100,000 records"
    yield ratio(what, took["index"], "`git log` and signatures", took["verify"], 2)
    yield _memory("at 100,000", peak, 200)


def huge(lab):
    large, checkout = _unindexed(lab, LARGE), _unindexed(lab, HUGE)
    before = lab.time(_first_use(large))
    with _peak_memory(checkout) as peak:
        took = lab.time(_first_use(checkout))
    assert meshes.counted(checkout) >= HUGE
    baseline = (before + lab.time(_first_use(large))) / 2
    yield ratio("A first index of 1,000,000 records", took, "At 100,000", baseline, 12)
    yield _memory("at 1,000,000", peak, 300)


def first_index(lab, size):
    """Return the case of a clone's first use."""
    checkout = _unindexed(lab, size)
    return lambda round: _first_use(checkout)


def _unindexed(lab, size):
    checkout = lab.clone(lab.mesh(size))
    for ref in layout.SHARED:
        checkout.git("update-ref", ref, lab.mesh(size).git("rev-parse", ref))
    return checkout


def _first_use(checkout):
    shutil.rmtree(checkout.path / ".git/mesh", ignore_errors=True)
    return Call(checkout, ("mesh", "task", "ready"), check=lambda output: "t-" in output)


@contextmanager
def _peak_memory(checkout):
    """The most that was resident at once, summed over `mesh` in `checkout` and its children."""
    peak, finished = [0], threading.Event()

    def watch():
        while not finished.wait(0.1):
            with suppress(OSError):  # one of them has just ended
                ours = [pid for pid in _children("self") if b"ready" in _proc(pid, "cmdline")]
                peak[0] = max(peak[0], sum(map(_resident, ours)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        finished.set()
        watcher.join()


def _proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_bytes()


def _children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [child for listed in lists for child in listed.read_text().split()]


def _resident(pid):
    kibibytes = (_proc(pid, "status").partition(b"VmRSS:")[2].split() or [0])[0]
    return int(kibibytes) * 1024 + sum(map(_resident, _children(pid)))


def _memory(size, peak, limit):
    megabytes = peak[0] / 1e6
    met = 0 < megabytes < limit
    return Row(f"Its peak memory, {size}", f"{megabytes:.0f} MB", "", "", f"under {limit} MB", met)


def writers(lab):
    checkout = lab.clone(lab.remote(MIDDLING), "--remote", "origin", "--no-clients")
    agents = [f"writer-{number}" for number in range(_WRITERS)]
    for agent in agents:
        checkout.mesh("agent", "add", agent)
        checkout.mesh("task", "create", "Warm up", "--as", agent)
    alone, _ = _write_at_once(checkout, agents[:1], _WRITERS * _WRITES)
    together, failed = _write_at_once(checkout, agents, _WRITES)
    yield Row(
        f"{_WRITERS} agents writing at once",
        f"{together:.1f} records/s",
        f"One agent: {alone:.1f} records/s",
        f"{together / alone:.2f}x, {failed} failed",
        "1x or more, 0 failed",
        together >= alone and not failed,
    )


def _write_at_once(checkout, agents, each):
    """Records a second, and how many of the writes are not in the log."""
    loop = f'for n in $(seq {each}); do mesh task create "Task $n" --as "$0"; done'
    before, started = len(checkout.records("task.created")), time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for shell in [checkout.spawn("sh", "-c", loop, agent, **quiet) for agent in agents]:
        shell.wait()
    seconds = time.perf_counter() - started
    written = len(checkout.records("task.created")) - before
    return written / seconds, len(agents) * each - written


def size(lab):
    remote = lab.mesh(MIDDLING, ("claim", "task"))
    packed = int(remote.git("rev-list", "--objects", "--disk-usage", layout.LOG))
    each = packed / len(remote.records())
    what = "Packed size of a claim or task record"
    yield Row(what, f"{each:.0f} bytes", "", "", "under 400 bytes", each < 400)
