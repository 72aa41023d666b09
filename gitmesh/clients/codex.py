"""Codex CLI."""

import json
import os
from collections.abc import Mapping

from gitmesh.clients import patch, shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event

GUARDED = frozenset({"PreToolUse"})

_EXTERNAL = ("web_search", "read_mcp_resource", "list_mcp_resources", "list_mcp_resource_templates")
_OURS = f"mcp__{shared.SERVER}__"
_TAIL = 1 << 20  # bytes of the transcript that are searched for an exit status


def _entry(name: str, command: str) -> Payload:
    timeout = 3 if name == "SessionEnd" else shared.TIMEOUT  # the most that Codex allows there
    matcher = f"^(apply_patch|{_OURS}.*)$" if name in GUARDED else None
    return shared.nested_entry(command, matcher, timeout)


SETUP = shared.Setup(
    programs=("codex",),
    home=".codex",
    hooks_file=".codex/hooks.json",
    mcp_file=".codex/config.toml",
    approve="trust this project, then approve the hooks with /hooks; until then it skips them",
    events=(
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "SessionEnd",
    ),
    entry=_entry,
    inherits_with=".codex",
)

render = shared.nested_reply


def identify(env: Mapping[str, str]) -> Caller:
    thread = env.get("CODEX_THREAD_ID") or None
    session = env.get("CODEX_SESSION_ID") or thread
    return Caller(client="codex", session=session, subagent=None if thread == session else thread)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    name = name or optional(payload, "hook_event_name")
    event = Event("stop", required(payload, "cwd"), _caller(payload))
    turn = shared.turn_id(payload, "turn_id")
    match name:
        case "SessionStart" | "SubagentStart":
            cause = optional(payload, "source") or "startup"
            return event._replace(kind="session_start", cause=cause)
        case "UserPromptSubmit":
            return event._replace(kind="prompt", id=turn)
        case "PreToolUse" | "PostToolUse":
            return _tool(name, payload, event)
        case "Stop" | "SubagentStop":
            return event._replace(id=turn, cause="completed", heard=name == "Stop")
        case "SessionEnd":
            cause = optional(payload, "reason") or "other"
            return event._replace(kind="session_end", cause=cause, heard=False)
    return None


def _caller(payload: Payload) -> Caller:
    return Caller(
        client="codex",
        session=required(payload, "session_id"),
        subagent=optional(payload, "agent_id"),
        model=optional(payload, "model"),
    )


def _tool(name: str, payload: Payload, event: Event) -> Event | None:
    tool, arguments = required(payload, "tool_name"), section(payload, "tool_input")
    event = event._replace(tool=tool, id=optional(payload, "tool_use_id"))
    if tool == "apply_patch":  # one that fails has no second event
        paths = patch.paths(arguments.get("command"))
        return event._replace(
            kind="before_write" if name in GUARDED else "after_write", paths=paths
        )
    transcript = optional(payload, "transcript_path")
    if name in GUARDED:
        return _web_search(transcript, event) if tool.startswith(_OURS) else None
    event = event._replace(
        kind="after_tool",
        failed=section(payload, "tool_response").get("isError") is True,
        external=tool in _EXTERNAL or shared.foreign(tool),
        output=shared.all_text(payload.get("tool_response")),
    )
    if tool != "Bash":
        return event
    return shared.ran(event, optional(arguments, "command"), _exit_status(transcript, event.id))


def _web_search(transcript: str | None, event: Event) -> Event | None:
    """The provider runs searches, and no hook fires. Look for one before the agent writes text."""
    if not transcript or not os.path.isfile(transcript):
        return None
    with open(transcript, "rb") as file:
        if not any(b'"type":"web_search_call"' in line for line in file):
            return None
    tool = "web_search"
    return event._replace(kind="after_tool", id=tool, tool=tool, external=True, heard=False)


def _exit_status(transcript: str | None, call: str | None) -> int | None:
    """Only the transcript has it. That is no stable interface, so any surprise means unknown."""
    if not transcript or not call:
        return None
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
            lines = file.read(_TAIL).split(b"\n")
        for line in reversed(lines):
            if call.encode() in line and b'"exit_code"' in line:
                item = section({"line": json.loads(line)}, "line", "payload", "item")
                if item.get("id") == call:
                    return shared.integer(item.get("exit_code"))
    except (OSError, ValueError):
        return None
    return None
