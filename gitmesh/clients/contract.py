"""What every adapter module provides. Only type checkers import this."""

from collections.abc import Mapping
from typing import Protocol

from gitmesh.clients.shared import Payload, Setup
from gitmesh.events import Caller, Event, Reply


class Adapter(Protocol):
    GUARDED: frozenset[str]  # the events that come before a write
    SETUP: Setup

    def identify(self, env: Mapping[str, str]) -> Caller:
        """The conversation that started a program with this environment."""

    def parse(self, name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
        """The event, or None for one to ignore. Raises Invalid for a malformed payload."""

    def render(self, name: str | None, event: Event, reply: Reply) -> str:
        """Exactly what the hook prints. A write can be denied even where text is not heard."""
