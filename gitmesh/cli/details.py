"""An entity in full: a headline, its short facts, its quoted text, and the lists inside it.

This walks whatever fields the entity has, so a new field is shown with no change here.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from gitmesh import text
from gitmesh.cli import detail_sections, output
from gitmesh.cli.layout import Part, Quote, Row, Styled, Table
from gitmesh.cli.rows import progress, usage
from gitmesh.records import clock

if TYPE_CHECKING:
    from gitmesh.json_types.handoffs import Capsule, CapsuleAgent
    from gitmesh.json_types.show import Shown

# Any entity, seen as its fields by name.
Fields = Mapping[str, Any]

INDENT = 2
_LINE_WIDTH = 500

_TITLE_FIELDS = ("title", "subject", "name")
_STATE_FIELDS = ("status", "state", "outcome", "evidence")
_FLAG_FIELDS = ("waiting", "provisional", "stale", "flaky", "resolved", "paused", "tainted")
# Someone's own words, which are quoted in full and in this order.
_TEXT_FIELDS = (
    "goal",
    "text",
    "body",
    "description",
    "why",
    "retired_why",
    "blocked",
    "summary",
    "result",
    "comment",
    "verify",
    "command",
    "output",
    "url",
)
_ORIGIN_FIELDS = ("by", "source", "created_at")
# These are shown elsewhere, or not at all.
_NOT_FACTS = {
    "id",
    "type",
    "marker",
    "hold",
    "depends_on",
    "withheld",
    "remaining",
    "children",
    *_TITLE_FIELDS,
    *_STATE_FIELDS,
    *_FLAG_FIELDS,
    *_TEXT_FIELDS,
}
_LABELS = {"self": "this computer", "changed": "changed since"}


def entity_parts(entity: Shown) -> Iterator[Part]:
    yield _headline(entity)
    yield from _body(entity, entity["type"], INDENT)
    if entity["type"] == "handoff":
        capsule = entity["capsule"]
        if capsule is None or capsule["remaining"] != entity["remaining"]:
            yield from _remaining(entity["remaining"], INDENT)


def words_of(entity: Fields) -> Iterator[tuple[str, str]]:
    """Yield the label and the words of an entity's title, and of each of its texts."""
    for field in (*_TITLE_FIELDS, *_TEXT_FIELDS):
        if words := entity.get(field):
            yield _label(field), _as_text(words)


def capsule_parts(capsule: Capsule, indent: int) -> Iterator[Part]:
    margin = " " * indent
    yield f"{margin}from {_capsule_agent(capsule['from'])}"
    yield f"{margin}to {_capsule_agent(capsule['to'])}"
    if capsule["withheld"]:
        yield Styled(f"{margin}tainted text is withheld", "yellow")
    rest = {}
    for field, value in capsule.items():
        if value and field not in ("from", "to"):
            rest[field] = value
    yield from _body(rest, "capsule", indent + INDENT)
    yield from _remaining(capsule["remaining"], indent + INDENT)


def _values(entity: Fields, fields: tuple[str, ...]) -> list[Any]:
    """Return the values that the entity has for `fields`, without the empty ones."""
    return [entity[field] for field in fields if entity.get(field)]


def _flags(entity: Fields, fields: tuple[str, ...]) -> list[str]:
    return [field for field in fields if entity.get(field)]


def _headline(entity: Fields) -> Part:
    pieces = [f"{entity['type']} ", output.entity_id(entity["id"])]
    if titles := _values(entity, _TITLE_FIELDS):
        pieces.append(output.bold("  " + output.quoted(titles[0], _LINE_WIDTH)))
    if states := _values(entity, _STATE_FIELDS):
        pieces += ["  ", output.state(*states, *_flags(entity, _FLAG_FIELDS))]
    elif entity.get("tainted"):
        pieces += ["  ", output.state("tainted")]
    return tuple(pieces)


def _body(entity: Fields, entity_type: str, indent: int) -> Iterator[Part]:
    facts = list(_facts(entity))
    label_width = max((len(label) for label, _ in facts), default=0)
    for label, fact in facts:
        yield " " * indent, output.dim(label.ljust(label_width + 2)), fact

    for field in _TEXT_FIELDS:
        if words := entity.get(field):
            yield from _heading(field, indent)
            yield Quote(_as_text(words), indent)

    for field, value in entity.items():
        if _is_nested(value) and field not in (*_TEXT_FIELDS, "progress", "usage"):
            render = _NESTED.get((entity_type, field), _summaries)
            yield from _heading(field, indent)
            yield from render(value, indent)


def _remaining(steps: list[str], indent: int) -> Iterator[Part]:
    if steps:
        yield from _heading("remaining", indent)
    for step in steps:
        yield Quote(step, indent)


def _heading(field: str, indent: int) -> Iterator[Part]:
    title = _label(field).capitalize()
    if indent == INDENT:
        yield ""
        yield output.bold(title)
    else:
        yield " " * (indent - INDENT), output.dim(title)


def _label(field: str) -> str:
    if field in _LABELS:
        return _LABELS[field]
    return field.removesuffix("_at").replace("_", " ")


def _is_nested(value: object) -> bool:
    """Whether a value is an object or a list of objects, and is not empty."""
    if not value:
        return False
    if isinstance(value, list):
        return isinstance(value[0], dict)
    return isinstance(value, dict)


def _facts(entity: Fields) -> Iterator[tuple[str, str]]:
    """Yield the label and the value of each short field."""
    has_origin = all(field in entity for field in _ORIGIN_FIELDS)
    for field, value in entity.items():
        if field == "capable" and not value:
            yield "capable", Styled("no: revoked", "red")
        elif field == "pushed" and value is False:
            yield "pushed", "no"
        elif field == "progress" and value:
            yield "parts done", progress(value)
        elif field == "usage" and usage(value):
            yield "usage", usage(value)
        elif has_origin and field in _ORIGIN_FIELDS:
            continue
        elif _is_fact(entity, field):
            yield _label(field), _fact(entity, field)
    if has_origin:
        author = output.name(entity["by_name"])
        source = output.source(entity["source"], entity["by"])
        yield source, f"by {author}, {output.when(entity['created_at'])}"


def _is_fact(entity: Fields, field: str) -> bool:
    value = entity[field]
    if field in _NOT_FACTS or _is_nested(value):
        return False
    if value is False or value in (None, "", [], {}):
        return False
    if value == entity.get("id"):  # such as the thread that a message itself starts
        return False
    # `owner_name` is shown as the value of `owner`.
    names_another_field = field.endswith("_name") and field.removesuffix("_name") in entity
    return not names_another_field


def _fact(entity: Fields, field: str) -> str:
    if name := entity.get(f"{field}_name"):
        return output.name(name)
    return _format_value(field, entity[field])


def _format_value(field: str, value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_format_value(field, item) for item in value)
    if value is True:
        return "yes"
    if field == "duration" and isinstance(value, int):
        return f"{value / clock.SECOND:,.1f}s"
    if not isinstance(value, str):
        return _as_text(value)
    if field == "at" or field.endswith(("_at", "seen", "_since", "_as_of")):
        return output.when(value)
    return output.word(value, _LINE_WIDTH)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, int | float):
        return json.dumps(value)
    return json.dumps(value, ensure_ascii=False, indent=2)


def _capsule_agent(agent: CapsuleAgent) -> str:
    who = output.name(agent["agent_name"])
    if agent["provider"]:
        who += f" ({text.word(agent['provider'])})"
    computer = output.name(agent["computer_name"])
    return f"{who} on {computer}, {output.last_seen(agent['last_seen'])}"


def _summaries(nested: list[Fields] | Fields, indent: int) -> Iterator[Part]:
    """Show attempts, results, decisions and the like, a line each. `mesh show` has the rest."""
    if isinstance(nested, list):
        yield Table(map(_summary_row, nested), indent=indent)
    else:
        yield from _body(nested, "", indent + INDENT)


def _summary_row(item: Fields) -> Row:
    states = _values(item, (*_STATE_FIELDS, "kind"))
    flags = _flags(item, (*_FLAG_FIELDS, "withheld"))
    origin = [output.source(source, item.get("by") or "") for source in _values(item, ("source",))]
    if item.get("by_name"):
        origin.append(text.word(item["by_name"]))
    words = ""
    if texts := _values(item, ("title", *_TEXT_FIELDS)):
        words = output.quoted(_as_text(texts[0]), output.LONG)
    return [
        output.entity_id(item.get("id")),
        output.state(*states, *flags),
        " by ".join(origin),
        words,
    ]


# The nested fields that have a layout of their own, by the entity's type and the field's name.
_NESTED: dict[tuple[str, str], Callable[..., Iterator[Part]]] = {
    ("task", "authors"): detail_sections.author_parts,
    ("task", "review"): detail_sections.review_parts,
    ("task", "needs"): detail_sections.needed_task_parts,
    ("task", "parts"): detail_sections.task_parts,
    ("task", "comments"): detail_sections.comment_parts,
    ("task", "launches"): detail_sections.launch_parts,
    ("task", "executions"): detail_sections.execution_parts,
    ("task", "capsule"): capsule_parts,
    ("handoff", "capsule"): capsule_parts,
    ("handoff", "checks"): detail_sections.precondition_parts,
    ("run", "checks"): detail_sections.check_parts,
}
