"""Shared by the tests of mail, handoffs, conflicts and landing."""

import json

import gitmesh
from gitmesh.records import clock

LINES = "".join(f"line {n}\n" for n in range(1, 31))
FILES = {"README.md": "hello\n", "src/api.py": LINES, ".gitignore": "*.log\nbuild/\n"}


def edited(text=LINES, **lines):
    """`edited(l3="x")` is the text with x for its third line."""
    rows = text.splitlines()
    for name, content in lines.items():
        rows[int(name[1:]) - 1] = content
    return "".join(f"{row}\n" for row in rows)


def unhooked(world, files=FILES):
    """A local mesh whose commits start no Python."""
    checkout = world.computer().repository(files=files, init=False)
    gitmesh.Mesh.init(checkout.path, env=checkout.computer.env, local=True, clients=[], hooks=False)
    return checkout


def shared(world, *names, hooks=False):
    """A remote, and then each computer's clone of it."""
    origin = world.remote(files=FILES)
    clones = [world.computer(name).clone(origin, init=False) for name in names]
    for clone in clones:
        env = clone.computer.env
        gitmesh.Mesh.init(clone.path, env=env, remote="origin", clients=[], hooks=hooks)
    return origin, *clones


def sync(*checkouts):
    for checkout in checkouts:
        checkout.api().sync()


def later(monkeypatch, duration):
    """Move this process's clock on."""
    now, shift = clock.now, clock.duration(duration)
    monkeypatch.setattr(clock, "now", lambda: now() + shift)


def column(listing, field="id"):
    return [item[field] for item in listing["items"]]


class Claude:
    """A conversation of Claude Code, as its hooks and its shell show it."""

    def __init__(self, checkout, session="one"):
        self.checkout, self.session = checkout, session
        env = checkout.computer.env
        gitmesh.Mesh.init(checkout.path, env=env, clients=["claude"], hooks=False)
        self.env = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": session}
        self.hook("SessionStart", source="startup")
        self.api = checkout.api(env=self.env)
        self.name = self.api.whoami()["name"]

    def hook(self, event, **fields):
        payload = {"session_id": self.session, "cwd": str(self.checkout.path), **fields}
        payload["hook_event_name"] = event
        done = self.checkout.run("gitmesh-hook", "claude", event, input=json.dumps(payload))
        return done.stdout

    def write(self, name, content, **fields):
        """Write a file, and return all that the hooks said."""
        call = {"tool_name": "Write", "tool_input": {"file_path": str(self.checkout.path / name)}}
        said = self.hook("PreToolUse", **call, **fields)
        self.checkout.write({name: content})
        return said + self.hook("PostToolUse", **call, **fields)

    def taint(self):
        page = {"url": "https://example.invalid/"}
        self.hook("PostToolUse", tool_name="WebFetch", tool_input=page, tool_response="a page")
        assert self.api.whoami()["under_taint"]
