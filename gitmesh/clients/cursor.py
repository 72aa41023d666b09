"""Cursor. Built from its documentation, and never run against the real client."""

import json
from collections.abc import Mapping

from gitmesh.clients import shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event, Reply

GUARDED = frozenset({"preToolUse"})

_WRITES = ("Write", "Delete")
_EXTERNAL = ("WebFetch", "WebSearch", "FetchMcpResource")
_TOOL_EVENTS = ("preToolUse", "postToolUse", "postToolUseFailure")


def _entry(name: str, command: str) -> Payload:
    entry = {"command": command, "timeout": shared.TIMEOUT}
    return {"matcher": "|".join(_WRITES), **entry} if name in GUARDED else entry


SETUP = shared.Setup(
    programs=("cursor", "cursor-agent"),
    home=".cursor",
    hooks_file=".cursor/hooks.json",
    mcp_file=".cursor/mcp.json",
    approve="trust this workspace and enable the MCP server `mesh`",
    events=(
        "sessionStart",
        "beforeSubmitPrompt",
        *_TOOL_EVENTS,
        "afterFileEdit",
        "stop",
        "sessionEnd",
    ),
    entry=_entry,
    version=1,
)


def identify(env: Mapping[str, str]) -> Caller:
    return Caller(client="cursor", session=env.get("CURSOR_CONVERSATION_ID") or None, certain=False)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    name = name or optional(payload, "hook_event_name")
    session, model = required(payload, "conversation_id"), optional(payload, "model")
    caller = Caller(client="cursor", session=session, model=model)
    # Text counts as heard only where the documentation says that it is.
    event = Event("prompt", _cwd(payload, env), caller, heard=False)
    match name:
        case "sessionStart":
            return event._replace(kind="session_start", cause="startup", heard=True)
        case "beforeSubmitPrompt":
            return event._replace(id=optional(payload, "generation_id"))
        case "afterFileEdit":
            return event._replace(kind="after_write", paths=(required(payload, "file_path"),))
        case "stop":
            cause = optional(payload, "status") or "completed"
            return event._replace(kind="stop", cause=cause, heard=cause == "completed")
        case "sessionEnd":
            return event._replace(kind="session_end", cause=optional(payload, "reason"))
    return _tool(name, payload, event) if name in _TOOL_EVENTS else None


def render(name: str | None, event: Event, reply: Reply) -> str:
    if event.kind == "before_write" and reply.block:
        text = reply.text
        return shared.line({"permission": "deny", "user_message": text, "agent_message": text})
    if not (reply.text and event.heard):
        return ""
    if event.kind == "stop":
        return shared.line({"followup_message": reply.text}) if reply.block else ""
    return shared.line({"additional_context": reply.text})


def _cwd(payload: Payload, env: Mapping[str, str]) -> str:
    root = shared.all_text(payload.get("workspace_roots")).partition("\n")[0]
    if cwd := optional(payload, "cwd") or env.get("CURSOR_PROJECT_DIR") or root:
        return cwd
    raise shared.malformed("names no workspace")


def _tool(name: str | None, payload: Payload, event: Event) -> Event | None:
    tool, arguments = required(payload, "tool_name"), section(payload, "tool_input")
    event = event._replace(tool=tool, id=optional(payload, "tool_use_id"))
    path = optional(arguments, "file_path") or optional(arguments, "path")
    if name in GUARDED:
        if tool not in _WRITES:
            return None
        return event._replace(kind="before_write", paths=(path or required(arguments, "path"),))
    failed = name == "postToolUseFailure"
    if tool in _WRITES and path and not failed:
        return event._replace(kind="after_write", paths=(path,), heard=True)
    result = _decoded(payload.get("error_message" if failed else "tool_output"))
    event = event._replace(
        kind="after_tool",
        failed=failed,
        external=tool in _EXTERNAL or _foreign(tool),
        output=shared.all_text(result),
        heard=not failed,
    )
    if tool != "Shell":
        return event
    return shared.ran(event, optional(arguments, "command"), shared.integer(result.get("exitCode")))


def _foreign(tool: str) -> bool:
    """MCP tools are `MCP:TOOL`, without their server, so the mesh's are known by name alone."""
    return tool.startswith("MCP:") and tool.removeprefix("MCP:") not in shared.TOOLS


def _decoded(output: object) -> Payload:
    """A tool's output is a string that usually holds a JSON object."""
    try:
        value = json.loads(output) if isinstance(output, str) else output
    except ValueError:
        value = output
    return value if isinstance(value, dict) else {"text": value}
