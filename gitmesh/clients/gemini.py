"""Gemini CLI. Its subagents have no events of their own, and count as their parent."""

from collections.abc import Mapping

from gitmesh.clients import shared
from gitmesh.clients.shared import Payload, optional, required, section
from gitmesh.events import Caller, Event, Reply

GUARDED = frozenset({"BeforeTool"})

_WRITES = ("write_file", "replace")
_EXTERNAL = ("web_fetch", "google_web_search", "read_mcp_resource", "list_mcp_resources")


def _entry(name: str, command: str) -> Payload:
    matcher = f"^({'|'.join(_WRITES)})$" if name in GUARDED else None
    return shared.nested_entry(command, matcher, shared.TIMEOUT * 1000)


SETUP = shared.Setup(
    programs=("gemini",),
    home=".gemini",
    hooks_file=".gemini/settings.json",
    mcp_file=".gemini/settings.json",
    approve="trust this folder, and start it in the checkout's root: elsewhere it runs no hooks",
    events=("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"),
    entry=_entry,
)


def identify(env: Mapping[str, str]) -> Caller:
    """Gemini passes no id on, so only an agent that states its own has one."""
    return Caller(client="gemini", session=env.get("MESH_SESSION") or None, certain=False)


def parse(name: str | None, payload: Payload, env: Mapping[str, str]) -> Event | None:
    name = name or optional(payload, "hook_event_name")
    caller = Caller(client="gemini", session=required(payload, "session_id"))
    event = Event("prompt", required(payload, "cwd"), caller)
    match name:
        case "SessionStart":
            cause = optional(payload, "source") or "startup"
            return event._replace(kind="session_start", cause=cause)
        case "BeforeAgent":
            return event
        case "BeforeTool" | "AfterTool":
            return _tool(name, payload, event)
        case "AfterAgent":
            return event._replace(kind="stop", cause="completed")
        case "SessionEnd":
            cause = optional(payload, "reason") or "exit"
            return event._replace(kind="session_end", cause=cause, heard=False)
    return None


def render(name: str | None, event: Event, reply: Reply) -> str:
    if event.kind == "before_write":
        return shared.line({"decision": "deny", "reason": reply.text}) if reply.block else ""
    if event.kind == "session_start" and reply.text:
        session = event.caller.session
        advice = f"Give the mesh tools session={session}, and mesh commands MESH_SESSION={session}."
        reply = reply._replace(text=f"{reply.text.rstrip()}\n{advice}")
    return shared.nested_reply(name, event, reply)


def _tool(name: str, payload: Payload, event: Event) -> Event | None:
    tool, arguments = required(payload, "tool_name"), section(payload, "tool_input")
    result = section(payload, "tool_response")
    event = event._replace(tool=tool, failed=bool(result.get("error")))
    if tool in _WRITES and not event.failed:
        # Gemini may correct a relative path; its result names the file that it really wrote.
        written = optional(section(result, "returnDisplay"), "filePath")
        event = event._replace(paths=(written or required(arguments, "file_path"),))
        if name in GUARDED:
            return event._replace(kind="before_write", heard=False)
        return event._replace(kind="after_write")
    if name in GUARDED:
        return None
    event = event._replace(
        kind="after_tool",
        external=tool in _EXTERNAL or _foreign(tool, payload),
        output=shared.all_text(result.get("llmContent")),
    )
    if tool != "run_shell_command":
        return event
    status = None if arguments.get("is_background") else _exit_status(event)
    return shared.ran(event, optional(arguments, "command"), status)


def _foreign(tool: str, payload: Payload) -> bool:
    server = optional(section(payload, "mcp_context"), "server_name")
    return server != shared.SERVER if server else tool.startswith("mcp_")


def _exit_status(event: Event) -> int | None:
    """Labelled lines follow the output of a command that ended; one for status 0 is left out."""
    lines = event.output.removesuffix("\n</untrusted_context>").rsplit("\n", 4)
    if not lines.pop().startswith("Process Group PGID: "):
        return None
    if lines and lines[-1].startswith("Background PIDs: "):
        lines.pop()
    label, _, value = (lines[-1] if lines else "").partition(": ")
    if label == "Exit Code":
        return shared.integer(value)
    return None if label == "Signal" or event.failed else 0
