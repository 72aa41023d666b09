"""git as a source of events. Its hooks' shim reads exit status 3 as a rejection."""

from collections.abc import Mapping, Sequence

from gitmesh import clients
from gitmesh.events import Event, Kind

REJECTED = 3
HOOKS: dict[str, Kind] = {
    "post-index-change": "staged",
    "pre-commit": "before_commit",
    "post-commit": "after_commit",
    "post-merge": "after_merge",
    "pre-push": "before_push",
}


def parse(name: str, args: Sequence[str], cwd: str, env: Mapping[str, str]) -> Event | None:
    if name not in HOOKS:
        return None
    return Event(HOOKS[name], cwd, clients.identify(env), argument=args[0] if args else None)
