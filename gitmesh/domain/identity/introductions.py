"""Recording this computer and its person, before the first record that refers to them."""

from __future__ import annotations

import os

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, computers
from gitmesh.domain.identity.computers import Computer
from gitmesh.records import clock
from gitmesh.version import __version__


def introduce_computer(tx: Tx) -> None:
    """Record this computer if it is new, or if it runs another version of gitmesh now."""
    known = computers.get(tx, tx.computer)
    if known is None:
        describe_computer(tx, host_name(tx), paused=False)
    elif known.version != __version__ and not _also_runs_later_version(tx, known):
        describe_computer(tx, known.name, paused=known.paused)


def _also_runs_later_version(tx: Tx, computer: Computer) -> bool:
    """Say whether this computer has recorded a later version in the last day.

    Two installs on one computer must not take turns at recording their versions.
    """
    is_recent = tx.now - computer.described_at < clock.DAY
    return is_recent and _numbers(computer.version or "") > _numbers(__version__)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


def host_name(tx: Tx) -> str:
    name = tx.repo.env.get("MESH_COMPUTER") or os.uname().nodename.partition(".")[0]
    return text.one_line(name, 60)


def describe_computer(tx: Tx, name: str, *, paused: bool) -> None:
    change = kinds.COMPUTER_DESCRIBED.of(
        tx.computer, {"name": name, "paused": paused, "version": __version__}
    )
    tx.record(change, source="observed", actor=tx.person)


def introduce_person(tx: Tx) -> None:
    """Record the person at this checkout if they are new, or have changed their name here."""
    person = tx.person
    known = agents.get(tx, person.id)
    if known is None or (known.name != person.name and known.computer == tx.computer):
        change = kinds.PERSON_DESCRIBED.of(person.id, {"name": person.name, "email": person.email})
        tx.record(change, source="observed", actor=person)
