"""The kinds of argument: text that may come from stdin, and what a shell can complete."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from gitmesh import text
from gitmesh.errors import Invalid, MeshError
from gitmesh.mesh import Mesh
from gitmesh.records import limits
from gitmesh.records.envelope import Json

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_OFFERED = 1000


class _Text(click.types.StringParamType):
    """`-` reads stdin, and no further than it takes to know that it is too long."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value != "-" or (ctx and ctx.resilient_parsing):
            return str(value)
        content = sys.stdin.buffer.read(4 * limits.TEXT)
        if len(content) == 4 * limits.TEXT:
            raise Invalid("the text on stdin is over the limit of 64 KiB", "shorten it")
        try:
            return content.decode("utf-8-sig")
        except UnicodeError:
            raise Invalid("the text on stdin is not UTF-8", "convert it, with iconv") from None


class _Known(click.types.StringParamType):
    """Completes to the `field` of what `find` lists, with `about` as its description."""

    def __init__(self, find: Callable[[Mesh], Json], field: str, about: str) -> None:
        self._find = find
        self._field = field
        self._about = about

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        try:
            items = self._find(Mesh.open(".", ctx.params.get("as_agent")))["items"]
        except MeshError:
            return []
        found = []
        for item in items:
            # A person's name is free text, and what is completed lands on a command line.
            typed = item[self._field]
            if text.word(typed) == typed and typed.lower().startswith(incomplete.lower()):
                about = text.one_line(str(item[self._about]), 60)
                found.append(CompletionItem(typed, help=about))
        return found


TEXT = _Text()
TASK = _Known(lambda mesh: mesh.task_list(limit=_OFFERED), "id", "title")
FINISHED_TASK = _Known(
    lambda mesh: mesh.task_list(status=["review", "done", "dropped"], limit=_OFFERED), "id", "title"
)
AGENT = _Known(lambda mesh: mesh.agent_list(limit=_OFFERED), "name", "kind")
MESSAGE = _Known(lambda mesh: mesh.mail_inbox(), "id", "body")
DECISION = _Known(lambda mesh: mesh.decision_list(limit=_OFFERED), "id", "text")
HANDOFF = _Known(lambda mesh: mesh.handoff_list(), "id", "state")
DRAFT = _Known(lambda mesh: mesh.outbox_list(), "id", "body")
SETTING = _Known(lambda mesh: mesh.config_list(limit=0), "key", "value")
