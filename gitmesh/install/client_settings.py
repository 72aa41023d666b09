"""Our part of each kind of client settings file: adding it, finding it and taking it out.

Each function takes the file's text, and raises ValueError where the file must be left alone.
"""

import json
import os
import re
import shlex
from typing import Any

from gitmesh.clients.shared import SERVER, TOOLS, Setup
from gitmesh.install import json_text
from gitmesh.install.shipped import hook_file

# Installed lines outlive the release that wrote them, and Codex ties its trust to their text.
# Some clients deny a tool call when its hook fails, hence the exit status and the drained stdin.
_WRAPPER = (
    'unset PYTHONPATH; if [ -x "$0" ]; then "$0" "$@"; '
    'elif command -v gitmesh-hook >/dev/null; then gitmesh-hook "$@"; '
    "else cat >/dev/null; fi; exit 0"
)
_SHELL = ("/bin/sh", "-c", _WRAPPER)
_PLUGIN_MARK = "// gitmesh:"
_TOML_MARK = "# gitmesh"
_TOML_TABLE = re.compile(
    rf"(?:\r?\n)?{_TOML_MARK}\r?\n\[mcp_servers\.{SERVER}\]\r?\n(?:[ \t]*\w.*\n?)*"
)


def add_hooks(text: str, client: str, setup: Setup, program: str) -> str:
    assert setup.entry
    settings = json_text.load(text)
    if setup.version:
        settings.setdefault("version", setup.version)
    hooks = _child(settings, "hooks", {})
    for event in setup.events:
        entry = setup.entry(event, shlex.join([*_SHELL, program, client, event]))
        if entry not in _child(hooks, event, []):
            hooks[event] = [*_others(hooks[event]), entry]
    return json_text.rewrite(text, settings)


def has_hooks(text: str, setup: Setup) -> bool:
    if not setup.entry:
        return _PLUGIN_MARK in text
    settings = json_text.load(text)
    hooks = _child(settings, "hooks", {})
    listed = (_child(hooks, event, []) for event in setup.events)
    return not settings.get("disableAllHooks") and all(_others(each) != each for each in listed)


def plugin(text: str, client: str, program: str, mesh: str | None) -> str:
    if text and _PLUGIN_MARK not in text:
        raise ValueError("it is not the plugin that gitmesh writes")
    values = {"HOOK": [*_SHELL, program, client], "MCP": mesh and [mesh, "mcp"], "TOOLS": TOOLS}
    source = hook_file(f"{client}.js")
    return re.sub(r"__([A-Z]+)__", lambda slot: json.dumps(values[slot[1]]), source)


def add_server(text: str, name: str, mesh: str) -> str:
    if name.endswith(".toml"):
        return _add_toml_server(text, mesh)
    settings = json_text.load(text)
    servers = _child(settings, "mcpServers", {})
    if _needs_server(servers):
        servers[SERVER] = {**servers.get(SERVER, {}), "command": mesh, "args": ["mcp"]}
    return json_text.rewrite(text, settings)


def strip(text: str, name: str) -> str | None:
    """The file without our part, or None where nothing else is in it."""
    if name.endswith(".js"):
        return None if _PLUGIN_MARK in text else text
    if name.endswith(".toml"):
        return _TOML_TABLE.sub("", text) or None
    settings = json_text.load(text)
    hooks, servers = settings.get("hooks"), settings.get("mcpServers")
    if isinstance(hooks, dict):
        for event, entries in list(hooks.items()):
            if isinstance(entries, list):
                _shrink(hooks, event, _others(entries))
        _shrink(settings, "hooks", hooks, before=json_text.load(text)["hooks"])
    if isinstance(servers, dict) and _is_our_server(servers.get(SERVER)):
        _shrink(settings, "mcpServers", {k: v for k, v in servers.items() if k != SERVER})
    if settings == json_text.load(text):
        return text
    return json_text.rewrite(text, settings) if settings.keys() - {"version"} else None


def _shrink(parent: dict[str, Any], key: str, rest: Any, before: Any = None) -> None:
    """Leave `rest` under the key, and drop the key if it was we who emptied it."""
    if not rest and (before or parent[key]):
        del parent[key]
    else:
        parent[key] = rest


def _child(parent: dict[str, Any], key: str, empty: Any) -> Any:
    child = parent.setdefault(key, empty)
    if type(child) is not type(empty):
        raise ValueError(f"its {key!r} is not {'a list' if empty == [] else 'an object'}")
    return child


def _others(entries: list[Any]) -> list[Any]:
    """The entries that are not ours. A group keeps the hooks that someone added beside ours."""
    kept = []
    for entry in entries:
        group = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(group, list) and group:
            if rest := _others(group):
                kept.append({**entry, "hooks": rest})
        elif not _is_our_hook(entry):
            kept.append(entry)
    return kept


def _is_our_hook(hook: object) -> bool:
    command = hook.get("command") or hook.get("bash") if isinstance(hook, dict) else None
    return isinstance(command, str) and command.startswith(shlex.join(_SHELL))


def _is_our_server(server: object) -> bool:
    if not isinstance(server, dict):
        return False
    return os.path.basename(str(server.get("command"))) == "mesh" and server.get("args") == ["mcp"]


def _needs_server(servers: dict[str, Any]) -> bool:
    """A server that is found by PATH was put there to be shared, and stays as it is."""
    if SERVER not in servers:
        return True
    if not _is_our_server(servers[SERVER]):
        raise ValueError(f"it has another MCP server called {SERVER!r}")
    return os.path.isabs(servers[SERVER]["command"])


def _add_toml_server(text: str, mesh: str) -> str:
    import tomllib

    servers = _child(tomllib.loads(text.removeprefix("\ufeff")), "mcp_servers", {})
    if not _needs_server(servers) or servers.get(SERVER, {}).get("command") == mesh:
        return text
    text = _TOML_TABLE.sub("", text)
    command = json.dumps(mesh, ensure_ascii=False)
    lines = [_TOML_MARK, f"[mcp_servers.{SERVER}]", f"command = {command}", 'args = ["mcp"]', ""]
    newline = "\r\n" if "\r\n" in text else "\n"
    text += (newline if text else "") + newline.join(lines)
    tomllib.loads(text.removeprefix("\ufeff"))  # an inline `mcp_servers` table cannot be extended
    return text
