"""Times, in milliseconds since 1970, and durations as people type them."""

import time

from gitmesh.errors import Invalid

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 366 * DAY
_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}


def now() -> int:
    return time.time_ns() // 1_000_000


def horizon() -> int:
    """A record dated past this waits aside, so that one wrong clock cannot drag all the others."""
    return now() + YEAR


def rfc3339(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment // SECOND))


def duration(text: str) -> int:
    typed = text.strip().lower()
    number, unit = typed[:-1].strip(), typed[-1:]
    if unit in _UNITS and number.replace(".", "", 1).isdecimal():
        length = float(number) * _UNITS[unit]
        if length <= YEAR:
            return round(length)
    raise Invalid(f"{text[:40]!r} is not a duration of a year or less", "write 90s, 30m, 2h or 1d")


def span(length: int) -> str:
    """A duration in its largest whole unit."""
    unit = next((unit for unit, size in _UNITS.items() if length >= size), "s")
    return f"{max(length, 0) // _UNITS[unit]}{unit}"


def ago(moment: int) -> str:
    return "just now" if now() - moment < 10 * SECOND else f"{span(now() - moment)} ago"
