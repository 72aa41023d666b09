"""How version-1.bundle and version-1.json were made: python -m tests.format.make_version_1

Don't run it again after a release. Their worth is that an earlier gitmesh wrote them.
"""

import json
import tempfile
from pathlib import Path

from gitmesh.records import clock
from tests.format.state import state
from tests.support.beads import day, issue, load, memory
from tests.support.conversation import Conversation, with_client
from tests.support.world import World

HERE = Path(__file__).parent


def exchange(first, second):
    for clone in (first, second, first):
        clone.api().sync()


def plan(laptop):
    person = laptop.api()
    first = person.task_create("Parse the header", priority=1, labels=["api", "old"])["id"]
    second = person.task_create("Größe prüfen 日本", after=[first], verify="true")["id"]
    person.task_update(first, description="Two\nlines", unlabels=["old"])
    person.task_comment(first, "See the RFC")
    person.task_close(second, drop=True)
    person.task_reopen(second)
    person.task_update(person.task_create("A part", parent=second)["id"], block="No access")
    person.repo_link("https://example.invalid/library.git", dependency=True)
    comment = {"author": "worker", "text": "Fixed", "created_at": day(2)}
    closed = issue("bd-1", 3, status="closed", closed_at=day(2), comments=[comment])
    load(laptop, closed, memory("ports", "Tests use port 0"))
    laptop.write({"issues.jsonl": None})
    return first


def contest(laptop, desktop, task):
    """Both start one task, and the second to publish yields."""
    laptop.agent("builder").task_start(task)
    desktop.agent("tester").task_start(task)
    exchange(laptop, desktop)


def remember(laptop):
    person, builder = laptop.api(), laptop.api("builder")
    older = person.decision_add("Use JSON", paths=["src/*.py"])["id"]
    person.decision_accept(builder.decision_add("Use TOML", why="Comments", supersedes=older)["id"])
    person.decision_retire(builder.decision_add("Use XML")["id"], why="Too long")
    builder.decision_add("Cache the header")
    builder.attempt_add("A regular expression", why="Nested quotes", paths=["src/api.py"])
    builder.run(["false"])
    builder.run(["true"])
    builder.claim_add(["src/api.py", "docs/*.md"])
    builder.claim_release(["docs/*.md"])


def hand_over(laptop, desktop, task):
    builder, tester = laptop.api("builder"), desktop.api("tester")
    builder.handoff_cancel(builder.handoff_create(task, to="tester")["id"])
    unwanted = builder.handoff_create(task, to="tester")["id"]
    exchange(laptop, desktop)
    tester.handoff_decline(unwanted, why="Busy")
    exchange(desktop, laptop)
    offer = builder.handoff_create(task, to="tester", comment="Half done", remaining=["Tests"])
    exchange(laptop, desktop)
    tester.handoff_check(offer["id"])
    tester.handoff_accept(offer["id"])
    desktop.git("switch", "-q", "-c", "header")
    desktop.commit({"src/header.py": "parse\n"}, agent="tester")
    tester.task_submit(task)


def converse(laptop):
    person, chat = laptop.api(), Conversation(with_client(laptop), "one").begin()
    message = person.mail_send(chat.me["id"], "Look at the README", subject="Docs")["id"]
    chat.prompt()
    chat.mesh.mail_reply(message, "Will do")
    chat.mesh.task_release(chat.mesh.task_start(person.task_create("Reword")["id"])["id"])
    chat.write("README.md")
    chat.browse()
    chat.mesh.task_create("From a web page")
    chat.stop()
    chat.end()
    chat.start("resume")
    person.agent_rename("builder", "maker")
    person.agent_revoke("maker")
    person.agent_grant("maker")
    person.agent_revoke(person.agent_add("retired")["id"])


def main():
    with tempfile.TemporaryDirectory() as directory:
        world = World(directory)
        origin = world.remote()
        laptop, desktop = (world.computer(name).clone(origin) for name in ("laptop", "desktop"))
        task = plan(laptop)
        exchange(laptop, desktop)
        contest(laptop, desktop, task)
        remember(laptop)
        hand_over(laptop, desktop, task)
        converse(laptop)
        desktop.api().computer_pause()
        exchange(desktop, laptop)
        bundle = HERE / "version-1.bundle"
        origin.git("bundle", "create", bundle, "HEAD", "main", "mesh/log", "notes/mesh/mail")
        reader = world.computer("reader").clone(origin)
        expected = {"now": clock.now(), "state": state(reader.api())}
        (HERE / "version-1.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
