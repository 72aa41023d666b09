"""Payloads that the real clients sent, named `<event>-<tool>[-variant].json`."""

import json
from pathlib import Path

from gitmesh import clients

FOLDER = Path(__file__).parent / "payloads"


def load(name):
    """The payload of `client/file`. Its probe tool, `ping`, becomes one that the mesh has."""
    return json.loads((FOLDER / f"{name}.json").read_text().replace('ping"', 'brief"'))


def event_name(name):
    return name.partition("/")[2].partition("-")[0].removeprefix("event.")


def replay(name, env=None, **changes):
    adapter = clients.adapter(name.partition("/")[0])
    return adapter.parse(event_name(name), load(name) | changes, env or {})
