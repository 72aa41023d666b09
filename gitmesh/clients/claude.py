"""Claude Code."""

from collections.abc import Mapping

from gitmesh.clients import shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event

GUARDED = frozenset({"PreToolUse"})

# Each edit tool, and the argument that names its file.
_WRITES = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
_EXTERNAL = ("WebFetch", "WebSearch", "ReadMcpResourceTool", "ListMcpResourcesTool")
_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


def _entry(name: str, command: str) -> Payload:
    matcher = "|".join(_WRITES) if name in GUARDED else None
    return shared.nested_entry(command, matcher, shared.TIMEOUT)


SETUP = shared.Setup(
    programs=("claude",),
    home=".claude",
    hooks_file=".claude/settings.local.json",
    mcp_file=".mcp.json",
    approve="trust this folder and approve the MCP server `mesh` when it asks",
    events=(
        "SessionStart",
        "UserPromptSubmit",
        *_TOOL_EVENTS,
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "StopFailure",
        "SessionEnd",
    ),
    entry=_entry,
    inherits_with=".",
)

render = shared.nested_reply


def identify(env: Mapping[str, str]) -> Caller:
    return Caller(client="claude", session=env.get("CLAUDE_CODE_SESSION_ID") or None)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    # Copilot and Cursor also run the hooks in Claude's settings; their own report the same event.
    if env.get("COPILOT_PROJECT_DIR") or "cursor_version" in payload:
        return None
    name = name or optional(payload, "hook_event_name")
    event = Event("stop", required(payload, "cwd"), _caller(payload, env))
    turn = shared.turn_id(payload, "prompt_id")
    match name:
        case "SessionStart" | "SubagentStart":
            cause = optional(payload, "source") or "startup"
            return event._replace(kind="session_start", cause=cause)
        case "UserPromptSubmit":
            return event._replace(kind="prompt", id=turn)
        case "Stop":
            return event._replace(id=turn, cause="completed")
        case "SubagentStop":
            return event._replace(cause="completed", heard=False)
        case "StopFailure":
            return event._replace(cause="error", heard=False)
        case "SessionEnd":
            cause = optional(payload, "reason") or "other"
            return event._replace(kind="session_end", cause=cause, heard=False)
    return _tool(name, payload, event) if name in _TOOL_EVENTS else None


def _caller(payload: Payload, env: Mapping[str, str]) -> Caller:
    return Caller(
        client="claude",
        session=required(payload, "session_id"),
        subagent=optional(payload, "agent_id"),
        pid=shared.integer(env.get("CLAUDE_PID")),
        model=optional(payload, "model"),
    )


def _tool(name: str | None, payload: Payload, event: Event) -> Event | None:
    tool, arguments = required(payload, "tool_name"), section(payload, "tool_input")
    event = event._replace(tool=tool, id=optional(payload, "tool_use_id"))
    failed = name == "PostToolUseFailure"
    if tool in _WRITES and not failed:
        paths = (required(arguments, _WRITES[tool]),)
        return event._replace(
            kind="before_write" if name in GUARDED else "after_write", paths=paths
        )
    if name in GUARDED:
        return None
    event = event._replace(
        kind="after_tool",
        failed=failed,
        external=tool in _EXTERNAL or shared.foreign(tool),
        output=shared.all_text(payload.get("error" if failed else "tool_response")),
    )
    if tool != "Bash":
        return event
    return shared.ran(event, optional(arguments, "command"), _exit_status(event, payload))


def _exit_status(event: Event, payload: Payload) -> int | None:
    if event.failed:
        return shared.integer(event.output.partition("\n")[0].removeprefix("Exit code "))
    # Success is also reported for a command that still runs, and for grep's or diff's status 1.
    result = section(payload, "tool_response")
    unsure = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
    background = section(payload, "tool_input").get("run_in_background")
    return None if background or any(map(result.get, unsure)) else 0
