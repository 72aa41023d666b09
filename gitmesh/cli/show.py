"""`mesh show`: a headline, the facts, and then the words, each marked as its writer's."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import TASK
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Quote, Styled, Table
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_HEADLINES = ("title", "subject", "name")
_STATES = ("status", "state", "outcome", "evidence")
_FLAGS = ("waiting", "provisional", "stale", "flaky", "resolved", "paused", "tainted")
_WORDS = (
    "goal",
    "text",
    "body",
    "description",
    "why",
    "retired_why",
    "blocked",
    "result",
    "comment",
    "verify",
    "command",
    "output",
    "url",
)
_ORIGIN = ("by", "source", "created_at")
_HIDDEN = {"id", "type", "marker", "hold", "withheld", *_HEADLINES, *_STATES, *_FLAGS, *_WORDS}
_LABELS = {"self": "this computer", "changed": "changed since"}
_ANSWER = "its recipient runs `mesh mail reply {id} TEXT` or `mesh mail ack {id}`"
_NEXT = {
    ("message", "queued"): _ANSWER,
    ("message", "offered"): _ANSWER,
    ("task", "blocked"): "`mesh task update {id} --unblock` once it can go on",
    ("task", "review"): "merge it, or send it back with `mesh task reopen {id}`",
    ("handoff", "blocked"): "`mesh handoff check {id}` says what mends it",
    ("handoff", "queued"): "its recipient runs `mesh handoff accept {id}`",
}


def _entity(entity: Json) -> Iterator[Part]:
    standing = [entity[field] for field in _STATES if entity.get(field)]
    headline = next((output.said(entity[f], 500) for f in _HEADLINES if entity.get(f)), "")
    yield (
        f"{entity['type']} ",
        output.ref(entity["id"]),
        Styled(f"  {headline}" if headline else "", "bold"),
        "  " * bool(standing),
        output.state(*standing, *output.flags(entity, *_FLAGS)) if standing else "",
        output.state("  tainted") if entity.get("tainted") and not standing else "",
    )
    yield from _details(entity, 2)
    if standing and (then := _NEXT.get((entity["type"], standing[0]))):
        output.hint(then.format(id=entity["id"]))


def _details(entity: Json, indent: int) -> Iterator[Part]:
    margin, facts = " " * indent, list(_facts(entity))
    size = max((len(label) for label, _ in facts), default=0) + 2
    yield from ((margin, output.dim(label.ljust(size)), value) for label, value in facts)
    for field in _WORDS:
        if words := entity.get(field):
            yield from _heading(field, indent)
            yield Quote(words if isinstance(words, str) else _json(words), indent)
    for field, value in entity.items():
        if _is_nested(value) and field not in _WORDS:
            yield from _heading(field, indent)
            yield from _NESTED.get(field, _others)(value, indent)
    if entity.get("remaining", []) not in ([], (entity.get("capsule") or {}).get("remaining")):
        yield from _heading("remaining", indent)
        yield from (Quote(step, indent) for step in entity["remaining"])


def _heading(field: str, indent: int) -> Iterator[Part]:
    yield from [""] * (indent == 2)
    yield " " * (indent - 2), Styled(_label(field).capitalize(), "bold" if indent == 2 else "dim")


def _label(field: str) -> str:
    return _LABELS.get(field) or field.removesuffix("_at").replace("_", " ")


def _is_nested(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value or None, dict)


def _facts(entity: Json) -> Iterator[tuple[str, str]]:
    has_origin = all(field in entity for field in _ORIGIN)
    entity = {field: value for field, value in entity.items() if value != entity.get("id", "")}
    for field, value in entity.items():
        is_name = field.endswith("_name") and field.removesuffix("_name") in entity
        is_empty = value is False or value in (None, "", [], {})
        skipped = field in _HIDDEN or field == "remaining" or (has_origin and field in _ORIGIN)
        if field == "capable" and not value:
            yield "capable", Styled("no: revoked", "red")
        elif not (skipped or is_name or is_empty or _is_nested(value)):
            named = f"{field}_name" in entity
            yield _label(field), output.name(entity, field) if named else _value(field, value)
    if has_origin:
        yield (
            entity["source"],
            f"by {output.name(entity, 'by')}, {output.when(entity['created_at'])}",
        )


def _value(field: str, value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_value(field, each) for each in value)
    if field == "duration" and isinstance(value, int):
        return f"{value / 1000:,.1f}s"
    if not isinstance(value, str):
        return "yes" if value is True else _json(value)
    return (
        output.when(value)
        if field.endswith(("_at", "seen")) or field == "at"
        else text.word(value, 500)
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _comments(comments: list[Json], indent: int) -> Iterator[Part]:
    if "created_at" not in comments[0]:  # a capsule has them in short
        yield from _others(comments, indent)
        return
    for comment in comments:
        author = f" for {text.word(comment['author'])}" if comment["author"] else ""
        facts = f"{author}, {output.when(comment['created_at'])}{', tainted' * comment['tainted']}"
        yield " " * indent + output.name(comment, "by"), output.dim(facts)
        yield Quote(comment["text"], indent)


def _executions(executions: list[Json], indent: int) -> Iterator[Part]:
    def row(execution: Json, role: str) -> list[str]:
        program = " ".join(text.word(execution[f]) for f in ("provider", "model") if execution[f])
        last = "ended" if execution["ended_at"] else "seen"
        when = output.dim(f"{last} {output.when(execution['ended_at'] or execution['last_seen'])}")
        return [output.ref(execution["id"]), role, program, output.place(execution), when]

    rows = []
    for execution in executions:
        rows.append(row(execution, output.name(execution, "agent")))
        rows += [row(nested, "  subagent") for nested in execution["subagents"]]
    yield Table(rows, indent=indent)


def _checks(checks: list[Json], indent: int) -> Iterator[Part]:
    if "command" in checks[0]:
        counts = "passed {passed}, failed {failed}"
        rows = ([counts.format(**check), output.said(check["command"], 200)] for check in checks)
        yield Table(rows, indent=indent)
    else:
        from gitmesh.cli import handoff

        yield from handoff.checks({"checks": checks})


def capsule_lines(capsule: Json, indent: int) -> Iterator[Part]:
    def end(party: Json) -> str:
        provider = f" ({text.word(party['provider'])})" if party["provider"] else ""
        where = f"{output.name(party, 'computer')}, {output.seen(party['last_seen'])}"
        return f"{output.name(party, 'agent')}{provider} on {where}"

    yield from (f"{' ' * indent}{field} {end(capsule[field])}" for field in ("from", "to"))
    if capsule["withheld"]:
        yield Styled(f"{' ' * indent}tainted text is withheld", "yellow")
    rest = {
        field: value for field, value in capsule.items() if field not in ("from", "to") and value
    }
    yield from _details(rest, indent + 2)


def _others(items: list[Json] | Json, indent: int) -> Iterator[Part]:
    """Attempts, results, decisions and the like, a line each: `mesh show` has the rest."""
    if isinstance(items, dict):
        yield from _details(items, indent + 2)
        return
    rows = []
    for item in items:
        standing = [item[field] for field in (*_STATES, "kind") if item.get(field)]
        words = next((item[f] for f in ("title", *_WORDS) if item.get(f)), None)
        known = [item.get("source"), item.get("by_name") and text.word(item["by_name"])]
        rows.append(
            [
                output.ref(item.get("id")),
                output.state(*standing, *output.flags(item, *_FLAGS, "withheld")),
                " by ".join(filter(None, known)),
                output.said(words if isinstance(words, str) else _json(words), 200)
                if words
                else "",
            ]
        )
    yield Table(rows, indent=indent)


_NESTED: dict[str, Callable[..., Iterator[Part]]] = {
    "comments": _comments,
    "executions": _executions,
    "checks": _checks,
    "capsule": capsule_lines,
}


@command(root, "show", "mesh show t-3k9", _entity)
@click.argument("id", type=TASK)
def show(mesh: Mesh, id: str) -> Json:
    """Show anything that has an id, in full."""
    return mesh.show(id)
