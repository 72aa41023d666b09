"""`mesh mail`, `mesh trigger` and `mesh outbox`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import AGENT, DRAFT, MESSAGE, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Quote, Styled
from gitmesh.cli.output import Show
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_id = click.argument("message", type=MESSAGE, metavar="ID")
_text = click.argument("text", type=TEXT)
HELD = "a person sends it with `mesh outbox release {id}`"


@root.group()
def mail() -> None:
    """Send and read messages."""


def letter(message: Json) -> Iterator[Part]:
    yield (
        output.ref(message["id"]),
        "  from ",
        Styled(output.name(message, "from"), "bold"),
        f" to {output.name(message, 'to')}  ",
        output.dim(f"{output.when(message['created_at'])}  "),
        output.state(message["state"], *output.flags(message, "tainted")),
        f"  {output.said(message['subject'], 500)}" if message["subject"] else "",
    )
    yield Quote(message["body"])


def _letters(empty: str, then: str = "") -> Show:
    def show(found: Json) -> Iterator[Part]:
        for message in found["items"]:
            yield from letter(message)
        output.after_list(found, empty, then)

    return show


def _seen(message: Json) -> str:
    return output.seen(message["recipient_last_seen"])


def _posted(message: Json) -> Iterator[Part]:
    to = text.some([copy["to_name"] for copy in message["copies"]], 6)
    seen = f", {_seen(message)}" if len(message["copies"]) == 1 else ""
    yield f"Message {message['id']} is {message['state']} for {to}{seen}"
    held = message["state"] == "held"
    output.hint(
        HELD.format(id=message["id"]) if held else "`mesh mail sent` shows how far it has got"
    )


@command(mail, "send", 'mesh mail send ann "I need api.py next"', _posted, makes=True)
@click.argument("to", type=AGENT)
@_text
@click.option("--subject", type=TEXT, help="One line.")
def send(mesh: Mesh, **options: Any) -> Json:
    """Send to an agent, a person, a task, @people or @all. It waits for no reply."""
    return mesh.mail_send(**options)


@command(mail, "reply", 'mesh mail reply m-5tz "Yours in ten minutes"', _posted, makes=True)
@_id
@_text
def reply(mesh: Mesh, **options: Any) -> Json:
    """Answer a message, which also acknowledges it."""
    return mesh.mail_reply(**options)


_inbox = _letters("No mail.", "`mesh mail reply ID TEXT` or `mesh mail ack ID`")


@command(mail, "inbox", "mesh mail inbox", _inbox, lists=True)
@click.option("--all", is_flag=True, help="Acknowledged messages too.")
def inbox(mesh: Mesh, **options: Any) -> Json:
    """Read your mail. Reading changes nothing."""
    return mesh.mail_inbox(**options)


def _sent(message: Json) -> list[str]:
    words = output.said(message["subject"] or message["body"], 60)
    return [
        output.ref(message["id"]),
        output.state(message["state"]),
        f"to {output.name(message, 'to')}",
        _seen(message),
        words,
    ]


@command(
    mail,
    "sent",
    "mesh mail sent",
    output.table(_sent, "id,state,recipient,,text", "You have sent nothing."),
    lists=True,
)
def sent(mesh: Mesh, limit: int) -> Json:
    """List what you sent, with its state and when its recipient was last seen."""
    return mesh.mail_sent(limit=limit)


@command(mail, "thread", "mesh mail thread m-5tz", _letters("No mail."), lists=True)
@_id
def thread(mesh: Mesh, **options: Any) -> Json:
    """Read the conversation that a message is part of."""
    return mesh.mail_thread(**options)


def _subject(message: Json) -> str:
    """A draft goes by the id that its sender was given."""
    kind = message.get("kind", "mail")
    return str(message["id"]) if kind == "mail" else f"{kind} {message['about']}"


def _each(verb: str, then: str) -> Show:
    def show(found: Json) -> Iterator[Part]:
        yield from (f"{verb} {_subject(item)}" for item in found["items"])
        output.hint(then)

    return show


@command(
    mail,
    "ack",
    "mesh mail ack m-5tz",
    _each("Acknowledged", "`mesh mail inbox` shows what is left"),
    writes=True,
)
@click.argument("message_ids", type=MESSAGE, metavar="ID...", nargs=-1, required=True)
def ack(mesh: Mesh, **options: Any) -> Json:
    """Acknowledge messages, which takes them out of the inbox."""
    return mesh.mail_ack(**options)


@command(mail, "wait", "mesh mail wait --timeout 5m", _inbox, lists=True)
@click.option("--timeout", default="60s", metavar="DURATION", help="Then exit 5. [60s]")
def wait(mesh: Mesh, **options: Any) -> Json:
    """Wait until the inbox holds something."""
    return mesh.mail_wait(**options)


def _triggered(task: Json) -> Iterator[Part]:
    agent = output.name(task, "reserved_for")
    if task["state"] == "held":
        yield f"Trigger {task['id']} for {agent} is held"
    else:
        yield f"Task {task['id']} is reserved for {agent}, {_seen(task)}; mail is {task['state']}"
    output.hint(
        (HELD if task["state"] == "held" else "`mesh show {id}` follows it").format(id=task["id"])
    )


@command(root, "trigger", 'mesh trigger codex-1 "Review the retry logic"', _triggered, makes=True)
@click.argument("agent", type=AGENT)
@click.argument("title", type=TEXT)
@click.option("-d", "--description", type=TEXT, help="What is to be done.")
def trigger(mesh: Mesh, **options: Any) -> Json:
    """Reserve a new task for an agent, and mail it. It returns at once."""
    return mesh.trigger(**options)


@root.group()
def outbox() -> None:
    """Review what agents want to send."""


def draft(held: Json) -> Iterator[Part]:
    yield from letter(held)
    copies = [copy["to_name"] for copy in held["copies"][1:]]
    also = f"; it also goes to {text.some(copies, len(copies))}" if copies else ""
    yield f"  {_subject(held)} was drafted in {output.name(held, 'checkout')}{also}"
    for record in held["records"]:
        if record["kind"] != "message.sent":
            yield f"  with {record['kind']} {record['entity']}"
            yield Quote(json.dumps(record["body"], ensure_ascii=False))


def _drafts(found: Json) -> Iterator[Part]:
    for held in found["items"]:
        yield from draft(held)
    then = "`mesh outbox release ID` or `mesh outbox reject ID`"
    output.after_list(found, "Nothing is held.", then)


_drafts_named = click.argument("drafts", type=DRAFT, metavar="ID...", nargs=-1, required=True)


@command(outbox, "list", "mesh outbox list", _drafts, lists=True)
def list_(mesh: Mesh, limit: int) -> Json:
    """List what is held, exactly as it would be sent."""
    return mesh.outbox_list(limit=limit)


@command(
    outbox, "release", "mesh outbox release m-5tz", _each("Sent", "mesh outbox list"), writes=True
)
@_drafts_named
def release(mesh: Mesh, **options: Any) -> Json:
    """Send what is held. For people."""
    return mesh.outbox_release(**options)


@command(
    outbox, "reject", "mesh outbox reject m-5tz", _each("Rejected", "mesh outbox list"), writes=True
)
@_drafts_named
def reject(mesh: Mesh, **options: Any) -> Json:
    """Never send it. For people."""
    return mesh.outbox_reject(**options)
