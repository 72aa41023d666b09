"""What an import has to report, and the fitting of text, which gives most of it."""

from gitmesh import text
from gitmesh.records import limits

_NAMED = 20  # rows in one note


class Notes:
    """One note for each kind of event, naming the rows that it happened to."""

    def __init__(self) -> None:
        self._rows: dict[str, dict[str, None]] = {}

    def add(self, event: str, row: str, other: str | None = None) -> None:
        named = " -> ".join(text.word(text.mask(each)[0]) for each in (row, other) if each)
        self._rows.setdefault(event, {})[named] = None

    def lines(self) -> list[str]:
        return [_note(event, list(rows)) for event, rows in self._rows.items()]


def _note(event: str, rows: list[str]) -> str:
    more = ", ..." * (len(rows) > _NAMED)
    return f"{event} ({len(rows):,}): {', '.join(rows[:_NAMED])}{more}"


class Fitter:
    """Gives one row's text as it will be stored, where the boundary would refuse it as too long."""

    def __init__(self, notes: Notes, row: str, home: str) -> None:
        self.notes = notes
        self.row = row
        self._home = home

    def line(self, words: str, what: str) -> str:
        return self._fit(" ".join(words.split()), what, line=True)

    def text(self, words: str, what: str) -> str:
        return self._fit(words.rstrip(), what, line=False)

    def _fit(self, words: str, what: str, *, line: bool) -> str:
        # Masking comes first, so that a cut cannot leave half a credential. A cut can split a
        # mask, which is then masked again: the room that is left allows for that.
        words = self._masked(words)
        if line and len(words) > limits.LINE:
            self.notes.add(f"{what} cut to {limits.LINE} characters", self.row)
            return self._masked(words[: limits.LINE - 16].rstrip() + " …")
        if len(words) > limits.TEXT // 4 and len(encoded := words.encode()) > limits.TEXT:
            self.notes.add(f"{what} cut to 64 KiB", self.row)
            return self._masked(encoded[: limits.TEXT - 16].decode(errors="ignore") + " …")
        return words

    def _masked(self, words: str) -> str:
        words = words.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
        words = text.without_home(words, self._home)
        masked = text.mask(words)[0]
        if masked != words:
            self.notes.add("credentials masked", self.row)
        return masked
