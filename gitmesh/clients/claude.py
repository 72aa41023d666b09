"""The adapter for Claude Code."""

from collections.abc import Mapping

from gitmesh.clients import shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event, Reply, Signs

GUARDED = frozenset({"PreToolUse"})

# Each edit tool, and the argument that names its file.
_WRITES = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
_EXTERNAL = ("WebFetch", "WebSearch", "ReadMcpResourceTool", "ListMcpResourcesTool")
# The tools of its own IDE extension, which report on the checkout as a shell command would.
_IDE_TOOLS = ("mcp__ide__getDiagnostics", "mcp__ide__executeCode")
_OUR_TOOL_PREFIX = f"mcp__{shared.SERVER}__"
_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
# Claude Code also reports success for a command that still runs, and for grep's or diff's
# status 1. These fields of the result give those cases away.
_STATUS_UNKNOWN = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
_LONGEST_WAIT = 14 * 24 * 3600  # seconds; its timers overflow at 24 days
_LIMITS = ("rate_limit", "overloaded", "billing_error")
_SIGNS: Signs = (
    ('"waitingFor":"permission prompt"', "asking"),
    ('"status":"busy"', "working"),
    ('"status":"idle"', "idle"),
)


def _entry(name: str, command: str) -> Payload:
    entry = shared.nested_entry(command, shared.TIMEOUT)
    if name in GUARDED:
        return {"matcher": f"^({'|'.join(_WRITES)}|{_OUR_TOOL_PREFIX}.*)$", **entry}
    return entry


def _waiting_entry(command: str) -> Payload:
    """Make the hook whose exit status 2 starts a turn. Only output gives that, and no failure."""
    hook = {
        "type": "command",
        "command": f"{command} 2>/dev/null | grep . >&2 && exit 2; exit 0",
        "timeout": _LONGEST_WAIT,
        "asyncRewake": True,
        "rewakeMessage": "gitmesh:",
        "rewakeSummary": "News from the mesh",
    }
    return {"hooks": [hook]}


def _waiting_caller(payload: Payload, env: Mapping[str, str]) -> Caller | None:
    if _is_other_client(payload, env) or not _has_window(env):
        return None
    return _caller(payload, env)


def _user_files(env: Mapping[str, str]) -> shared.UserFiles:
    settings = shared.user_folder(env, ".claude", "CLAUDE_CONFIG_DIR") + "/settings.json"
    state = shared.user_folder(env, ".", "CLAUDE_CONFIG_DIR") + "/.claude.json"
    return shared.UserFiles(hooks=settings, mcp=state, settings=settings)


SETUP = shared.Setup(
    programs=("claude",),
    home=".claude",
    hooks_file=".claude/settings.local.json",
    mcp_file=".mcp.json",
    approve="trust this folder, and approve the MCP server `mesh` if it asks",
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
    optional_events=("PermissionRequest",),
    entry=_entry,
    names_process=True,
    waiting_caller=_waiting_caller,
    waiting_events=("SessionStart", "Stop", "StopFailure"),
    waiting_entry=_waiting_entry,
    inherits_with=".",
    user_files=_user_files,
    project_variable="CLAUDE_PROJECT_DIR",
    finds_mcp_file_above=True,
    has_local_servers=True,
    allows_by_rules=True,
    settings_files=(
        "/etc/claude-code/managed-settings.json",
        "/Library/Application Support/ClaudeCode/managed-settings.json",
        ".claude/settings.local.json",
        ".claude/settings.json",
    ),
    switches=(
        shared.Switch(key="disableAllHooks", off=True),
        shared.Switch(key="allowManagedHooksOnly", off=True),
        shared.Switch(key="disabledMcpjsonServers", off=shared.SERVER),
    ),
)


def render(name: str | None, event: Event, reply: Reply) -> str:
    if event.kind == "stop" and reply.block and event.heard:
        # Context continues the turn as "block" does, without showing "stop hook problem".
        output = {"hookEventName": "Stop", "additionalContext": reply.text}
        return shared.json_line({"hookSpecificOutput": output})
    return shared.nested_reply(name, event, reply)


def identify(env: Mapping[str, str]) -> Caller:
    return Caller(client="claude", session=env.get("CLAUDE_CODE_SESSION_ID") or None)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    if _is_other_client(payload, env):
        return None
    name = name or optional(payload, "hook_event_name")
    event = Event("stop", required(payload, "cwd"), _caller(payload, env))
    event = event._replace(witness=_witness(event.caller, env))
    turn = shared.turn_id(payload, "prompt_id")
    match name:
        case "SessionStart" | "SubagentStart":
            cause = optional(payload, "source") or "startup"
            return event._replace(kind="session_start", cause=cause)
        case "UserPromptSubmit":
            return event._replace(
                kind="prompt", id=turn, cause=shared.prompt_cause(payload.get("prompt"))
            )
        case "PermissionRequest" if env.get("CLAUDE_CODE_SESSION_ATTENDED") != "0":
            return event._replace(kind="asking", tool=optional(payload, "tool_name"), heard=False)
        case "Stop":
            return event._replace(id=turn, cause="completed")
        case "SubagentStop":
            return event._replace(cause="completed", heard=False)
        case "StopFailure":
            reason = optional(payload, "last_assistant_message") or optional(payload, "error")
            event = event._replace(limited=payload.get("error") in _LIMITS)
            return event._replace(cause="error", heard=False, reason=lambda: reason)
        case "SessionEnd":
            cause = optional(payload, "reason") or "other"
            event = event._replace(reason=lambda: _last_error(payload))
            return event._replace(kind="session_end", cause=cause, heard=False)
    if name in _TOOL_EVENTS:
        return _tool_event(name, payload, event)
    return None


def _is_other_client(payload: Payload, env: Mapping[str, str]) -> bool:
    """Copilot and Cursor also run the hooks in Claude's settings. Their own report the event."""
    return bool(env.get("COPILOT_PROJECT_DIR")) or "cursor_version" in payload


def _has_window(env: Mapping[str, str]) -> bool:
    """Say whether a hook's conversation is in a terminal, and not headless or under an SDK."""
    is_attended = env.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"
    return is_attended and env.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


def _witness(caller: Caller, env: Mapping[str, str]) -> tuple[str, Signs] | None:
    """Return the file in which a window keeps its state, and the signs to look for there.

    No hook fires when a prompt is answered or a turn interrupted, so only this file tells.
    """
    if not (caller.pid and _has_window(env)):
        return None
    folder = shared.user_folder(env, ".claude", "CLAUDE_CONFIG_DIR")
    return f"{folder}/sessions/{caller.pid}.json", _SIGNS


def _caller(payload: Payload, env: Mapping[str, str]) -> Caller:
    return Caller(
        client="claude",
        session=required(payload, "session_id"),
        subagent=optional(payload, "agent_id"),
        pid=shared.integer(env.get("CLAUDE_PID")),
        model=optional(payload, "model"),
    )


def _tool_event(name: str | None, payload: Payload, event: Event) -> Event | None:
    tool = required(payload, "tool_name")
    arguments = section(payload, "tool_input")
    failed = name == "PostToolUseFailure"
    event = event._replace(tool=tool, id=optional(payload, "tool_use_id"))
    if tool in _WRITES and not failed:
        path = required(arguments, _WRITES[tool])
        return shared.with_paths(event, (path,), before=name in GUARDED)
    if name in GUARDED:
        # Subagents share their parent's MCP server, and a call does not say whose it is.
        if event.caller.subagent and tool.startswith(_OUR_TOOL_PREFIX):
            return event._replace(kind="before_call", heard=False)
        return None

    result = payload.get("tool_response")
    if failed:
        result = payload.get("error")
    event = event._replace(
        kind="after_tool",
        failed=failed,
        external=is_external(tool),
        output=shared.all_text(result),
    )
    if tool != "Bash":
        return event
    command = optional(arguments, "command")
    return shared.with_command(event, command, _exit_status(event, payload))


def is_external(tool: str) -> bool:
    """Say whether a tool reads outside content."""
    if tool in _IDE_TOOLS:
        return False
    return tool in _EXTERNAL or shared.is_foreign_mcp_tool(tool)


def _last_error(payload: Payload) -> str | None:
    """Find why the last turn failed in the transcript. Exiting often kills the StopFailure hook."""
    for entry in shared.last_entries(optional(payload, "transcript_path"), '"assistant"'):
        if entry.get("type") != "assistant":
            continue
        if not entry.get("isApiErrorMessage"):
            return None
        return shared.all_text(section(entry, "message").get("content")).removeprefix("text\n")
    return None


def _exit_status(event: Event, payload: Payload) -> int | None:
    """Return a shell command's exit status, or None if it is unknown."""
    if event.failed:
        first_line = event.output.partition("\n")[0]
        return shared.integer(first_line.removeprefix("Exit code "))
    if section(payload, "tool_input").get("run_in_background"):
        return None
    result = section(payload, "tool_response")
    if any(result.get(field) for field in _STATUS_UNKNOWN):
        return None
    return 0
