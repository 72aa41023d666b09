"""GitHub Copilot CLI. Its payloads do not name their event, so the command line must."""

from collections.abc import Mapping

from gitmesh.clients import patch, shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event, Reply

GUARDED = frozenset({"preToolUse"})

_WRITES = ("create", "edit", "apply_patch")
_EXTERNAL = ("web_fetch", "web_search")
_TOOL_EVENTS = ("preToolUse", "postToolUse", "postToolUseFailure")


def _entry(name: str, command: str) -> Payload:
    entry = {"type": "command", "bash": command, "timeoutSec": shared.TIMEOUT}
    return {"matcher": "|".join(_WRITES), **entry} if name in GUARDED else entry


SETUP = shared.Setup(
    programs=("copilot",),
    home=".copilot",
    hooks_file=".github/hooks/gitmesh.json",
    mcp_file=".mcp.json",
    approve="trust this folder when it asks; until then it runs no hooks",
    events=(
        "sessionStart",
        "userPromptSubmitted",
        *_TOOL_EVENTS,
        "subagentStart",
        "agentStop",
        "sessionEnd",
    ),
    entry=_entry,
    version=1,
)


def identify(env: Mapping[str, str]) -> Caller:
    """A subagent's shell has an id that no hook ever sees."""
    session = env.get("COPILOT_AGENT_SESSION_ID") or None
    return Caller(client="copilot", session=session, certain=False)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    if "hook_event_name" in payload:  # an editor that reads the same folder, in another format
        return None
    event = Event("prompt", required(payload, "cwd"), _caller(payload))
    match name:
        case "sessionStart" | "subagentStart":
            cause = "resume" if payload.get("source") == "resume" else "startup"
            return event._replace(kind="session_start", cause=cause)
        case "userPromptSubmitted":
            return event
        case "agentStop":  # a subagent sends this too, so its subagentStop would be a second stop
            return event._replace(kind="stop", cause="completed", heard=not event.caller.subagent)
        case "sessionEnd":
            cause = optional(payload, "reason") or "complete"
            return event._replace(kind="session_end", cause=cause, heard=False)
    return _tool(name, payload, event) if name in _TOOL_EVENTS else None


def render(name: str | None, event: Event, reply: Reply) -> str:
    if event.kind == "before_write" and reply.block:
        return shared.line({"permissionDecision": "deny", "permissionDecisionReason": reply.text})
    if event.kind == "stop":
        return shared.hold(event, reply)
    return shared.line({"additionalContext": reply.text}) if reply.text and event.heard else ""


def _caller(payload: Payload) -> Caller:
    if parent := optional(payload, "parentAgentId"):
        return Caller(client="copilot", session=parent, subagent=required(payload, "agentId"))
    return Caller(client="copilot", session=required(payload, "sessionId"))


def _tool(name: str | None, payload: Payload, event: Event) -> Event | None:
    tool, result = required(payload, "toolName"), section(payload, "toolResult")
    failed = name == "postToolUseFailure" or result.get("resultType", "success") != "success"
    event = event._replace(tool=tool, failed=failed)
    if tool in _WRITES and not failed:
        paths = _paths(tool, payload)
        return event._replace(
            kind="before_write" if name in GUARDED else "after_write", paths=paths
        )
    if name in GUARDED:
        return None
    server = tool.rpartition("-")[0]  # MCP tools are SERVER-TOOL; no other has a hyphen
    event = event._replace(
        kind="after_tool",
        external=tool in _EXTERNAL or server not in ("", shared.SERVER),
        output=shared.all_text([result.get("textResultForLlm"), payload.get("error")]),
    )
    if tool != "bash":
        return event
    command = optional(section(payload, "toolArgs"), "command")
    return shared.ran(event, command, _exit_status(event.output))


def _paths(tool: str, payload: Payload) -> tuple[str, ...]:
    if tool == "apply_patch":
        return patch.paths(shared.all_text(payload.get("toolArgs")) or None)
    return (required(section(payload, "toolArgs"), "path"),)


def _exit_status(output: str) -> int | None:
    """The text ends with `<shellId: 1 completed with exit code 3>`."""
    _, found, status = output.rstrip().rpartition(" with exit code ")
    return shared.integer(status[:-1]) if found and status.endswith(">") else None
