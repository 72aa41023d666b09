"""What a mesh's records mean, as far as that is the same for every reader and release."""

import json

_ORIGIN = "by source created_at tainted"
FIELDS = {
    "t": "title description status priority labels depends_on parent owner waiting external_id"
    f" verify blocked result revision closed_at {_ORIGIN}",
    "d": f"text why status paths supersedes external_id {_ORIGIN}",
    "x": f"text task cause exit_status visibility revision {_ORIGIN}",
    "s": "command task revision",
    "r": "outcome cause task",
    "m": "from to subject body thread state tainted",
    "h": "task from to state",
    "k": "path agent task checkout computer source expires_at",
    "a": "name kind provider computer capable",
    "c": "name paused",
    "e": "agent computer checkout",
    "l": "url",
}
# The reader is a computer too, and has written records of its own.
_READER = "reader"


def state(mesh):
    lines = []
    mesh.export(lines.append)
    found = {}
    for entity in sorted({json.loads(line)["entity"] for line in lines}):
        if entity[0] in FIELDS and (shown := mesh.show(entity)).get("name") != _READER:
            found[entity] = {field: shown[field] for field in FIELDS[entity[0]].split()}
            if entity[0] == "t":
                found[entity]["comments"] = [[c["author"], c["text"]] for c in shown["comments"]]
    found["ready"] = [task["id"] for task in mesh.task_ready()["items"]]
    found["live claims"] = sorted(claim["id"] for claim in mesh.claim_list()["items"])
    return found
