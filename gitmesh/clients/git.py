"""git as a source of events. Its hooks' shim reads exit status 3 as a rejection."""

import os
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
    event = Event(HOOKS[name], cwd, clients.identify(env))
    if event.kind == "staged" and args[0]:
        kept = os.path.join(cwd, args[0])  # by the shim
        return event._replace(indexes=(f"{kept}.before", f"{kept}.after"))
    if event.kind == "before_commit":
        # `git commit -a` and `git commit PATH` stage into an index of their own.
        index = env.get("GIT_INDEX_FILE", "")
        return event._replace(indexes=(index and os.path.join(cwd, index),))
    return event._replace(remote=args[0]) if event.kind == "before_push" else event
