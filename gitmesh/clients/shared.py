"""What the adapters have in common: reading payloads, shaping replies, describing settings."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from gitmesh.errors import Invalid
from gitmesh.events import Event, Reply

Payload = dict[str, Any]

SERVER = "mesh"  # the name under which init registers the MCP server
# Its tools, for the clients whose tool names do not set the server apart.
TOOLS = (
    "brief",
    "show",
    "search",
    "why",
    "task",
    "claim",
    "conflicts",
    "decision",
    "attempt",
    "mail",
    "mail_send",
    "trigger",
    "handoff",
)
TIMEOUT = 30  # seconds that a client should wait for a hook


class Setup(NamedTuple):
    """How a client is found and set up. Files are named from a checkout's root."""

    programs: tuple[str, ...]
    home: str  # its folder under HOME
    hooks_file: str
    mcp_file: str | None  # None where the plugin registers the server
    approve: str | None  # what the client will ask the person
    events: tuple[str, ...] = ()
    # (event, command) to the item to list under that event; None where `hooks_file` is a plugin.
    entry: Callable[[str, str], Payload] | None = None
    version: int | None = None  # of the hooks file's format, where it must state one
    # A linked worktree that has this folder runs the main checkout's hooks.
    inherits_with: str | None = None


def optional(payload: Payload, key: str) -> str | None:
    value = payload.get(key)
    return value if isinstance(value, str) and value else None


def required(payload: Payload, key: str) -> str:
    if value := optional(payload, key):
        return value
    raise malformed(f"has no text in {key!r}")


def malformed(fault: str) -> Invalid:
    hint = "the client's format may have changed: update gitmesh, then run `mesh init` again"
    return Invalid(f"the hook's payload {fault}", hint)


def section(payload: Payload, *keys: str) -> Payload:
    """The object that the keys lead to, or an empty one."""
    for key in keys:
        value = payload.get(key)
        payload = value if isinstance(value, dict) else {}
    return payload


def integer(value: object) -> int | None:
    if isinstance(value, str) and value.removeprefix("-").isdecimal() and len(value) < 12:
        return int(value)
    return value if type(value) is int else None


def all_text(value: object) -> str:
    """Every string in a tool's result, whatever its shape, so that no taint marker is missed."""
    found, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, list):
            pending.extend(reversed(item))
        elif isinstance(item, str) and item:
            found.append(item)
    return "\n".join(found)


def foreign(tool: str) -> bool:
    """Whether a tool named `mcp__SERVER__TOOL` is another server's."""
    return tool.startswith("mcp__") and tool.rpartition("__")[0] != f"mcp__{SERVER}"


def ran(event: Event, command: str | None, status: int | None) -> Event:
    """The event of a shell tool."""
    return event._replace(command=command, exit_status=status, failed=event.failed or bool(status))


def turn_id(payload: Payload, key: str) -> str | None:
    """A held turn stops a second time under the same id, and that stop is no duplicate."""
    return None if payload.get("stop_hook_active") else optional(payload, key)


def line(value: Payload) -> str:
    return json.dumps(value) + "\n"


def nested_entry(command: str, matcher: str | None, timeout: int) -> Payload:
    """An item of the settings format that Claude Code, Codex and Gemini share."""
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
    return {"matcher": matcher, **hooks} if matcher else hooks


def nested_reply(name: str | None, event: Event, reply: Reply) -> str:
    """A reply in the format that they share. Codex drops one that has any other field."""
    if event.kind == "before_write" and reply.block:
        fields = {"permissionDecision": "deny", "permissionDecisionReason": reply.text}
    elif event.kind == "stop":
        return hold(event, reply)
    elif reply.text and event.heard:
        fields = {"additionalContext": reply.text}
    else:
        return ""
    return line({"hookSpecificOutput": {"hookEventName": name, **fields}})


def hold(event: Event, reply: Reply) -> str:
    return line({"decision": "block", "reason": reply.text}) if reply.block and event.heard else ""
