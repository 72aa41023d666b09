"""One adapter per source of events. Hooks import this on every tool call, so it stays light."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from gitmesh.errors import Invalid
from gitmesh.events import Caller

if TYPE_CHECKING:
    from gitmesh.clients.contract import Adapter

# Each client, and the variables by which it shows in the programs that its agents run.
MARKS = {
    "claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": ("CODEX_SESSION_ID", "CODEX_THREAD_ID"),
    "gemini": ("GEMINI_CLI",),
    "cursor": ("CURSOR_AGENT", "CURSOR_CONVERSATION_ID"),
    "opencode": ("OPENCODE",),
    "copilot": ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"),
}
NAMES: tuple[str, ...] = tuple(MARKS)


def adapter(name: str) -> "Adapter":
    """The named client's module. No other adapter is imported."""
    if name not in MARKS:
        raise Invalid(f"no client is called {name!r}", f"the clients are {', '.join(NAMES)}")
    module = f"{__name__}.{name}"
    __import__(module)
    return cast("Adapter", sys.modules[module])


def identify(env: Mapping[str, str]) -> Caller:
    """Who runs a command, git hook or MCP server, by the clients' marks in its environment."""
    marked = [name for name, marks in MARKS.items() if any(map(env.get, marks))]
    if not marked:
        return Caller()
    if len(marked) == 1:
        return adapter(marked[0]).identify(env)
    # A client that was started from another's shell inherits that one's marks.
    from gitmesh.clients.ancestry import innermost

    if name := innermost(marked):
        return adapter(name).identify(env)
    return Caller(client=" or ".join(marked), certain=False)
