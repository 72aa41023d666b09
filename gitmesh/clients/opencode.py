"""OpenCode. It has no command hooks: the plugin in hooks/opencode.js sends its callbacks here.

A payload is the callback's arguments, with the `directory`, the `pid` and a subagent's `parent`.
"""

import os
from collections.abc import Mapping

from gitmesh.clients import patch, shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event, Reply

GUARDED = frozenset({"tool.execute.before"})

_WRITES = ("write", "edit", "multiedit", "apply_patch")
_EXTERNAL = ("webfetch", "websearch", "codesearch")
_NOT_MCP = ("apply_patch", "plan_enter", "plan_exit")  # its own tools that look like SERVER_TOOL

SETUP = shared.Setup(
    programs=("opencode",),
    home=".config/opencode",
    hooks_file=".opencode/plugins/gitmesh.js",
    mcp_file=None,
    approve=None,
)


def identify(env: Mapping[str, str]) -> Caller:
    session, subagent = env.get("MESH_SESSION") or None, env.get("MESH_SUBAGENT") or None
    return Caller(client="opencode", session=session, subagent=subagent)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    properties = section(payload, "event", "properties")
    match name:
        case "session.created" | "session.compacted":
            cause = "startup" if name == "session.created" else "compact"
            return _event(payload)._replace(kind="session_start", cause=cause)
        case "chat.message":
            turn = optional(section(payload, "output", "message"), "id")
            return _event(payload)._replace(kind="prompt", id=turn, heard=True)
        case "tool.execute.before" | "tool.execute.after":
            return _tool(name, payload)
        case "message.part.updated":
            return _failure(section(properties, "part"), payload)
        case "session.idle":
            return _event(payload)._replace(cause="completed")
        case "session.error":
            aborted = section(properties, "error").get("name") == "MessageAbortedError"
            return _event(payload)._replace(cause="aborted" if aborted else "error")
        case "dispose":
            return _event(payload)._replace(kind="session_end", cause="exit")
    return None


def render(name: str | None, event: Event, reply: Reply) -> str:
    if event.kind == "before_write" and reply.block:
        return shared.line({"deny": reply.text})
    return shared.line({"context": reply.text}) if reply.text and event.heard else ""


def _event(payload: Payload) -> Event:
    source = section(payload, "input") or section(payload, "event", "properties")
    own = required(source, "sessionID")
    parent = optional(payload, "parent") or optional(section(source, "info"), "parentID")
    caller = Caller(
        client="opencode",
        session=parent or own,
        subagent=own if parent else None,
        pid=shared.integer(payload.get("pid")),
        model=optional(section(payload, "output", "message", "model"), "modelID"),
    )
    return Event("stop", optional(payload, "directory") or os.getcwd(), caller, heard=False)


def _tool(name: str, payload: Payload) -> Event | None:
    call, result = section(payload, "input"), section(payload, "output")
    tool = required(call, "tool")
    event = _event(payload)._replace(tool=tool, id=optional(call, "callID"))
    if name in GUARDED:
        if tool not in _WRITES:
            return None
        return event._replace(kind="before_write", paths=_paths(tool, section(result, "args")))
    if tool in _WRITES:  # one that fails is reported by message.part.updated instead
        paths = _paths(tool, section(call, "args"))
        return event._replace(kind="after_write", paths=paths, heard=True)
    output = shared.all_text([result.get("output"), result.get("content")])
    event = event._replace(kind="after_tool", external=_external(tool), output=output, heard=True)
    if tool != "bash":
        return event
    status = shared.integer(section(result, "metadata").get("exit"))
    return shared.ran(event, optional(section(call, "args"), "command"), status)


def _failure(part: Payload, payload: Payload) -> Event | None:
    state = section(part, "state")
    if state.get("status") != "error":
        return None
    tool = required(part, "tool")
    return _event(payload)._replace(
        kind="after_tool",
        id=optional(part, "callID"),
        tool=tool,
        failed=True,
        external=_external(tool),
        output=shared.all_text(state.get("error")),
    )


def _paths(tool: str, arguments: Payload) -> tuple[str, ...]:
    if tool == "apply_patch":
        return patch.paths(arguments.get("patchText"))
    return (required(arguments, "filePath"),)


def _external(tool: str) -> bool:
    """MCP tools are SERVER_TOOL, and a server's own name may begin with `mesh_`."""
    ours = tool.removeprefix(f"{shared.SERVER}_") in shared.TOOLS and tool not in shared.TOOLS
    return tool in _EXTERNAL or ("_" in tool and tool not in _NOT_MCP and not ours)
