"""What a command shows, before it is known whether that goes to a pipe or to a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from gitmesh import text


class Styled(str):
    """Text with a style of rich's, which only a terminal gets."""

    style: str

    def __new__(cls, words: str, style: str) -> Styled:
        styled = super().__new__(cls, words)
        styled.style = style
        return styled


class Table:
    """Aligned columns. On a terminal they have heads, and are fitted to its width.

    Someone's words are then cut short. Other cells wrap, unless each row must stay `one_line`.
    """

    def __init__(
        self,
        rows: Iterable[Sequence[str]],
        heads: Sequence[str] = (),
        indent: int = 0,
        *,
        one_line: bool = False,
    ) -> None:
        self.one_line = one_line
        cells = list(rows)
        used = [n for n, column in enumerate(zip(*cells, strict=True)) if any(column)]
        self.rows = [[row[n] for n in used] for row in cells]
        self.heads = [heads[n] for n in used] if heads else []
        self.indent = indent


class Quote:
    """Someone's words in full, with a mark on every line so that none can pass for ours."""

    def __init__(self, words: str | None, indent: int = 2) -> None:
        self.lines = text.plain(words).split("\n") if words else []
        self.mark = " " * indent + "> "


# A tuple is one line made of several pieces.
Part = str | tuple[str, ...] | Table | Quote


def width(words: str) -> int:
    if words.isascii():
        return len(words)
    from rich.cells import cell_len

    return cell_len(words)


def lines(part: Part) -> Iterator[str]:
    """For a pipe: nothing is cut, wrapped or coloured."""
    if isinstance(part, Table):
        rows = [[text.plain(cell) for cell in row] for row in part.rows]
        sizes = [max(map(width, column)) for column in list(zip(*rows, strict=True))[:-1]]
        for row in rows:
            padded = (c + " " * (size - width(c)) for c, size in zip(row, sizes, strict=False))
            yield (" " * part.indent + "  ".join([*padded, *row[-1:]])).rstrip()
    elif isinstance(part, Quote):
        yield from (part.mark + line for line in part.lines)
    else:
        yield text.plain("".join(part))
