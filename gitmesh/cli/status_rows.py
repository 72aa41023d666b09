"""The sections of the status screen, as rows. What fits is decided elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.layout import Styled
from gitmesh.cli.output import dim, name
from gitmesh.records.envelope import Json

Row = list[str]
_WORDS = 200
_SHORT_ID = 8  # any command takes a prefix, and 30 bits are all but unique
_WAITING = ("mail", "blocked", "proposals", "outbox", "reviews", "conflicting_decisions", "cycles")


class Section(NamedTuple):
    title: str
    style: str
    rows: list[Row]
    total: int
    rest: str  # the command that lists them all
    minor: bool = False  # only good to know
    narrow: bool = False  # two of its rows can stand side by side


def _minor(title: str, rows: list[Row], total: int, rest: str) -> Section:
    return Section(title, "", rows, total, rest, minor=True)


class Waiting(NamedTuple):
    kind: str
    id: str
    who: str
    what: str
    at: str | None
    command: str  # with {} for the id


class Rows:
    """On a `terminal` ids are short. A `wide` screen says beside each item what answers it."""

    def __init__(self, found: Json, *, terminal: bool, wide: bool) -> None:
        self.found = found
        self.totals = found["totals"]
        self.terminal = terminal
        self.wide = wide
        self.waiting = list(_waiting(found))

    def sections(self) -> list[Section]:
        found, totals = self.found, self.totals
        blocked = sum(offer["state"] == "blocked" for offer in found["handoffs"])
        waits = sum(totals[kind] for kind in _WAITING) + blocked
        offers = totals["handoffs"] - blocked + totals["reserved"]
        overlaps = self._overlaps()
        meetings = len(overlaps) + totals["overlaps"] - len(found["overlaps"])
        whom = "you" if found["you"]["kind"] == "person" else "you or a person"
        everything = "mesh status --limit 0"
        sections = [
            Section(f"Waiting on {whom}", "yellow", self._waits(), waits, everything),
            Section("Overlaps", "red", overlaps, meetings, everything),
            Section("At work", "", self._agents(), totals["agents"], everything, narrow=True),
            Section("Stale", "yellow", self._stale(), totals["stale"], everything),
            _minor("On offer", self._offers(), offers, everything),
            _minor("Ready", self._ready(), totals["ready"], "mesh task ready"),
            _minor("Changing files", self._claims(), totals["claims"], "mesh claim list"),
            _minor("Related", self._relations(), totals["relations"], "mesh repo list"),
        ]
        return [section for section in sections if section.rows]

    def next_step(self) -> str | None:
        found = self.found
        if self.waiting:
            return self._command(self.waiting[0])
        if found["overlaps"]:
            return "mesh conflicts"
        if found["stale"]:
            return f"mesh task start {self._id(found['stale'][0]['id'])} --takeover"
        if not (any(found["tasks"].values()) or found["agents"]):
            return "start an agent here as usual, or `mesh task create TITLE`"
        return None

    def _id(self, id: str) -> Styled:
        return output.ref(id[:_SHORT_ID] if self.terminal else id)

    def _command(self, item: Waiting) -> str:
        return item.command.format(self._id(item.id))

    def _waits(self) -> list[Row]:
        """The first of each kind before the second of any, so that much mail hides nothing."""
        seen: dict[str, int] = {}

        def turn(item: Waiting) -> int:
            seen[item.kind] = seen.get(item.kind, 0) + 1
            return seen[item.kind]

        return [
            [
                Styled(item.kind, "red" if item.kind == "blocked" else "yellow"),
                self._id(item.id),
                item.who,
                item.what,
                _ago(item.at),
                dim(self._command(item) if self.wide else ""),
            ]
            for item in (sorted(self.waiting, key=turn) if self.terminal else self.waiting)
        ]

    def _overlaps(self) -> list[Row]:
        """The paths on which the same parties meet make one row."""
        groups: dict[tuple[str, str, str], list[str]] = {}
        for met in self.found["overlaps"]:
            merge = {"conflict": "conflicts", "clean": "merges"}.get(met["merge"], "")
            key = (met["kind"], merge, self._parties(met["parties"]))
            groups.setdefault(key, []).append(met["path"])
        return [
            [
                output.state(kind),
                text.some(paths, 3 if self.wide else 1),
                who,
                Styled(merge, "bold red" if merge == "conflicts" else "green"),
            ]
            for (kind, merge, who), paths in groups.items()
        ]

    def _parties(self, parties: list[Json]) -> str:
        if len(parties) > 3:
            holders = [party["agent_name"] or "someone" for party in parties]
            return text.some(holders, 8 if self.wide else 2)
        return ", ".join(f"{_holder(party)} in {self._place(party)}" for party in parties)

    def _place(self, entity: Json) -> str:
        """The screen's first line names this computer."""
        here = entity["computer"] == self.found["you"]["computer"]
        return name(entity, "checkout") if here and self.terminal else output.place(entity)

    def _agents(self) -> list[Row]:
        rows = []
        apart = len({agent["computer"] for agent in self.found["agents"]}) > 1
        place = output.place if apart else self._place
        for agent in self.found["agents"]:
            held = agent["tasks"]
            notes = ["revoked"] * (not agent["capable"])
            notes += ["away"] * (agent["kind"] == "agent" and not agent["live"])
            notes += [f"+{text.count(len(held) - 1, 'task')}"] * (len(held) > 1)
            task = [self._id(held[0]["id"]), _words(held[0], "title")] if held else []
            rows.append(
                [
                    Styled(text.word(agent["name"]), "bold"),
                    *(task or ["", dim("no task")]),
                    place(agent) if agent["checkout"] else name(agent, "computer"),
                    _ago(agent["last_seen"]),
                    output.state(*notes),
                ]
            )
        return rows

    def _stale(self) -> list[Row]:
        return [
            [
                name(task, "owner"),
                self._id(task["id"]),
                _words(task, "title"),
                dim(f"last seen {output.relative(task['last_seen'])}"),
                dim(f"mesh task start {self._id(task['id'])} --takeover" if self.wide else ""),
            ]
            for task in self.found["stale"]
        ]

    def _offers(self) -> list[Row]:
        handed = [
            [
                self._id(offer["id"]),
                f"for {name(offer, 'to')}",
                f"{self._id(offer['task'])} from {name(offer, 'from')}",
                output.state(offer["state"]),
                _ago(offer["created_at"]),
            ]
            for offer in self.found["handoffs"]
            if offer["state"] != "blocked"
        ]
        reserved = [
            [
                self._id(task["id"]),
                f"for {name(task, 'reserved_for')}",
                _words(task, "title"),
                "reserved",
                _ago(task["created_at"]),
            ]
            for task in self.found["reserved"]
        ]
        return handed + reserved

    def _ready(self) -> list[Row]:
        return [
            [self._id(task["id"]), dim(f"P{task['priority']}"), _words(task, "title")]
            for task in self.found["ready"]
        ]

    def _claims(self) -> list[Row]:
        rows = []
        for held in self.found["claims"]:
            shown = held["paths"][: 5 if self.wide else 2]
            more = f" +{held['total'] - len(shown)} more" if held["total"] > len(shown) else ""
            files = text.some(shown, len(shown)) + more
            rows.append([_holder(held), self._place(held), files, dim(held["source"])])
        return rows

    def _relations(self) -> list[Row]:
        return [
            [each["kind"], _words(each, "url"), dim(each["source"])]
            for each in self.found["relations"]
        ]


def _waiting(found: Json) -> Iterator[Waiting]:
    for mail in found["mail"]:
        words = _words(mail, "subject" if mail["subject"] else "body")
        who = name(mail, "from")
        yield Waiting("mail", mail["id"], who, words, mail["created_at"], "mesh show {}")
    for task in found["blocked"]:
        who, words = name(task, "owner"), _words(task, "blocked")
        yield Waiting("blocked", task["id"], who, words, task["updated_at"], "mesh show {}")
    for idea in found["proposals"]:
        command = "mesh show {}" if idea["tainted"] else "mesh decision accept {}"
        who, words = name(idea, "by"), _words(idea, "text")
        yield Waiting("proposal", idea["id"], who, words, idea["created_at"], command)
    for draft in found["outbox"]:
        who, words = name(draft, "from"), f"to {name(draft, 'to')} {_words(draft, 'body')}"
        yield Waiting("outbox", draft["id"], who, words, draft["created_at"], "mesh outbox list")
    for task in found["reviews"]:
        who, words = name(task, "owner"), _words(task, "title")
        yield Waiting("review", task["id"], who, words, task["updated_at"], "mesh files {} --diff")
    for offer in found["handoffs"]:
        if offer["state"] == "blocked":
            failing = ", ".join(check["name"] for check in offer["checks"])
            who, words = name(offer, "from"), f"to {name(offer, 'to')}, blocked by: {failing}"
            yield Waiting("handoff", offer["id"], who, words, offer["created_at"], "mesh show {}")
    for rival in found["conflicting_decisions"]:
        who, words = name(rival, "by"), _words(rival, "text")
        command = "mesh decision retire {} --why TEXT"
        yield Waiting("conflict", rival["id"], who, words, rival["created_at"], command)
    for edge in found["cycles"]:
        command = f"mesh task update {{}} --not-after {edge['after']}"
        words = f"its wait for {edge['after']} is ignored"
        yield Waiting("cycle", edge["task"], "", words, None, command)


def _words(entity: Json, field: str) -> str:
    return ("tainted " if entity["tainted"] else "") + output.said(entity[field], _WORDS)


def _holder(claim: Json) -> str:
    return name(claim, "agent") if claim["agent"] else "someone"


def _ago(moment: str | None) -> Styled:
    return dim(output.relative(moment) if moment else "")
