"""The only module that draws with rich. It is imported when a terminal has something to show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rich import table
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from gitmesh import text
from gitmesh.cli.layout import Part, Quote, Styled, Table, width

_GAP = 2
_ID = 14
_LEAST = 8


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def draw(parts: Iterable[Part]) -> None:
    screen = console()
    for part in parts:
        # A plain line is left whole, so that a command in it can be copied.
        whole = not isinstance(part, Table | Quote)
        for drawn in _drawn(screen, part):
            screen.print(drawn, soft_wrap=whole)


def page(screen: Console, parts: Iterable[Part]) -> Group:
    """Parts whose lines are cut at the edge, so that their height is known."""
    return Group(*(drawn for part in parts for drawn in _drawn(screen, part)))


def _text(*pieces: str) -> Text:
    # Text takes no markup, so `[bold]` in someone's words stays what it is.
    styled = ((text.plain(p), p.style if isinstance(p, Styled) else "") for p in pieces)
    return Text.assemble(*styled, no_wrap=True, overflow="ellipsis")


def _drawn(screen: Console, part: Part) -> Iterator[RenderableType]:
    if isinstance(part, Table):
        if part.rows:
            yield _table(part, screen.width)
    elif isinstance(part, Quote):
        room = max(screen.width - len(part.mark), 10)
        for line in part.lines:
            for wrapped in Text(line).wrap(screen, room, overflow="fold"):
                yield Text.assemble((part.mark, "dim"), wrapped)
    else:
        yield _text(*part) if isinstance(part, tuple) else _text(part)


def _table(part: Table, room: int) -> table.Table:
    rows = part.rows
    if part.heads:
        rows = [[Styled(head.upper(), "dim") for head in part.heads], *rows]
    columns = list(zip(*rows, strict=True))
    gaps = [part.indent, *[_GAP] * (len(columns) - 1)]
    sizes = _fitted(columns, room - sum(gaps))
    grid = table.Table.grid()
    for gap, size in zip(gaps, sizes, strict=True):
        grid.add_column(width=gap + size, no_wrap=True)
    for row in rows:
        cells = zip(gaps, row, sizes, strict=True)
        grid.add_row(
            *(
                Padding(_cell(cell, size, part.one_line), (0, 0, 0, gap))
                for gap, cell, size in cells
            )
        )
    return grid


def _fitted(columns: list[tuple[str, ...]], room: int) -> list[int]:
    """Take from the widest column until they fit. An id is of no use when cut, so ids give last."""
    sizes = [max(map(width, column)) for column in columns]
    ids = [any(re.fullmatch(r"[a-z]-\w+", cell) for cell in column) for column in columns]
    ids = [has_ids and size <= _ID for has_ids, size in zip(ids, sizes, strict=True)]
    while sum(sizes) > max(room, len(sizes)):
        widest = max(range(len(sizes)), key=lambda n: (not ids[n] and sizes[n] > _LEAST, sizes[n]))
        sizes[widest] -= 1
    return sizes


def _cell(cell: str, size: int, one_line: bool) -> Text:
    drawn = _text(_cut(cell, size))
    if not (one_line or '"' in cell):
        drawn.no_wrap, drawn.overflow = False, "fold"
    return drawn


def _cut(cell: str, size: int) -> str:
    """Words that are cut keep their closing quote, so that it stays clear where they end."""
    if width(cell) <= size or not cell.endswith('"'):
        return cell
    inner = Text(cell)
    inner.truncate(max(size - 2, 1), overflow="crop")
    return Styled(inner.plain.rstrip("\\") + '…"', cell.style if isinstance(cell, Styled) else "")
