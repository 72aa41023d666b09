"""A progress bar on stderr, for a terminal, and only once the work has proved to be long."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.3  # seconds before a bar appears
_FRAME = 0.1


class Bar:
    """The callback for `Mesh.progress`. It draws only when called, so git can still prompt."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE
        self._shown: Progress | None = None
        self._what = ""
        self._counting = False

    def __enter__(self) -> Bar:
        return self

    def __exit__(self, *error: object) -> None:
        if self._shown:
            self._shown.stop()
            self._shown = None

    def __call__(self, what: str, done: int, total: int | None) -> None:
        if self._counting and total is None:
            return  # a part of the work that is being counted
        self._counting = total is not None and done != total
        if what != self._what or done == total:
            self.__exit__()
            self._what = what
        if done != total and time.monotonic() >= self._due and sys.stderr.isatty():
            self._due = time.monotonic() + _FRAME
            bar = self._shown = self._shown or _start(what, total)
            bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)


def _start(what: str, total: int | None) -> Progress:
    from rich.progress import BarColumn, Progress, TextColumn

    from gitmesh.cli import terminal

    count = "{task.completed:,.0f}" + ("" if total is None else f" of {total:,}")
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn(count),
        console=terminal.console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(what, total=total)
    bar.start()
    return bar
