"""How the lines of one screen are shared among the sections of `mesh status`."""

from __future__ import annotations

from typing import NamedTuple

from gitmesh.cli.status_rows import Section

_FEW = 5  # rows of a section that is only good to know


class Plan(NamedTuple):
    shown: list[tuple[Section, int, int]]  # with its lines, and how many rows stand on each
    counted: list[Section]  # those that only get a count, on one line
    spaced: bool


def _wanted(section: Section) -> int:
    return min(len(section.rows), _FEW) if section.minor else len(section.rows)


def unbounded(sections: list[Section], *, whole: bool) -> Plan:
    return Plan([(s, len(s.rows) if whole else _wanted(s), 1) for s in sections], [], spaced=True)


def fitted(sections: list[Section], room: int, *, abreast: int) -> Plan:
    """Blank lines go first, then what is only good to know, and last what is urgent."""
    needed = sum(_wanted(section) + 1 for section in sections)
    if needed <= room:
        spaced = needed + len(sections) + 1 <= room
        return unbounded(sections, whole=False)._replace(spaced=spaced)
    across = {s.title: abreast if s.narrow and len(s.rows) > 2 * _FEW else 1 for s in sections}
    wants = {s.title: -(-_wanted(s) // across[s.title]) for s in sections}
    urgent, minor = ([s for s in sections if s.minor == flag] for flag in (False, True))
    counted = minor if sum(wants[s.title] + 1 for s in urgent) + 2 * len(minor) > room else []
    kept = urgent if counted else sections
    room -= len(kept) + bool(counted)
    shares = dict.fromkeys(wants, 0)
    # What waits on the reader has a head start, of up to a third of the screen.
    for group, most in ((kept, 1), (urgent[:1], room // 3), (urgent, room), (kept, room)):
        for row in range(most):
            for section in group:
                if room > 0 and shares[section.title] == row < wants[section.title]:
                    shares[section.title] += 1
                    room -= 1
    return Plan([(s, shares[s.title], across[s.title]) for s in kept], counted, spaced=False)
