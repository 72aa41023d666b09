"""How long a write waits as writers are added, and how long a hook takes to leave a backlog.

python -m tests.bench.contention
"""

import json
import statistics
import tempfile
import time

from tests.support.conversation import with_client
from tests.support.forge import Forger
from tests.support.stored import is_held, until
from tests.support.workers import Worker
from tests.support.world import World

BACKLOG = 20_000


def writes(repo, writers, each):
    def work(report):
        mesh = repo.api()
        for _ in range(each):
            started = time.monotonic()
            mesh.task_create("task")
            report(time.monotonic() - started)

    started = time.monotonic()
    workers = [Worker(work) for _ in range(writers)]
    taken = [float(seconds) for worker in workers for seconds in worker.finish()]
    rate = len(taken) / (time.monotonic() - started)
    median, longest = statistics.median(taken) * 1000, max(taken) * 1000
    print(f"{writers} writers: {rate:.0f} writes/s, median {median:.0f} ms, max {longest:.0f} ms")


def backlog(repo):
    payload = {"session_id": "s", "cwd": str(repo.path), "hook_event_name": "UserPromptSubmit"}

    def hook(when):
        started = time.monotonic()
        repo.run("gitmesh-hook", "claude", "UserPromptSubmit", input=json.dumps(payload))
        print(f"hook {when}: {(time.monotonic() - started) * 1000:.0f} ms")

    hook("with no backlog")
    forger = Forger(repo)
    for _ in range(BACKLOG // 1000):
        forger.append(*(forger.line() for _ in range(1000)))
    hook(f"that meets {BACKLOG} new records")
    hook("during the catch-up")
    until(lambda: not is_held(repo, "catch-up"), 600)
    hook("after it")


def main():
    with tempfile.TemporaryDirectory() as folder:
        repo = with_client(World(folder).computer().repository())
        repo.api().task_create("first")
        for writers in (1, 10, 50):
            writes(repo, writers, 200 // writers)
        backlog(repo)


if __name__ == "__main__":
    main()
