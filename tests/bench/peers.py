"""Two other trackers that live in git, given the same tasks. They run with no network."""

import json

from tests.bench.lab import Call, fetch, note

OFFLINE = ("unshare", "--map-root-user", "--net")
SEEDS, BUN, MICROBEADS = "@os-eco/seeds-cli@0.5.13", "bun@1.5.0", "microbeads==0.3.0"
_STATUS = {"open": "open", "active": "in_progress", "done": "closed"}


def cases(lab, tasks, shown):
    """For each peer and command, a case for `Lab.medians`. `shown` is the task to show."""
    home = lab.cache / "peers"
    if not (home / "venv/bin/mb").exists():
        note("installing the peers")
        fetch("npm", "install", "--prefix", home, BUN, SEEDS)
        fetch(lab.bin / "python", "-m", "venv", home / "venv")
        fetch(home / "venv/bin/pip", "install", MICROBEADS)
    return _seeds(lab, home, tasks, shown) | _microbeads(lab, home, tasks, shown)


def _seeds(lab, home, tasks, shown):
    checkout = lab.computer().repository(init=False)
    program = (*OFFLINE, home / "node_modules/.bin/bun", home / "node_modules/.bin/sd")
    checkout.run(*program, "init")
    rows = (
        _common(task)
        | {"blockedBy": task["depends_on"]}
        | {"createdAt": task["created_at"], "updatedAt": task["updated_at"]}
        for task in tasks
    )
    checkout.write({".seeds/issues.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})
    commands = {"ready": ("ready", "--limit", "20"), "show": ("show", shown)}
    return _calls("Seeds", checkout, program, commands | {"create": ("create", "--title", "New")})


def _microbeads(lab, home, tasks, shown):
    checkout = lab.computer().repository(init=False)
    program = (*OFFLINE, home / "venv/bin/mb")
    checkout.run(*program, "init")
    for task in tasks:
        row = _common(task) | {"dependencies": task["depends_on"]}
        row |= {field: task[field] for field in ("created_at", "updated_at", "closed_at")}
        folder = "closed" if row["status"] == "closed" else "active"
        path = f".git/microbeads-worktree/.microbeads/issues/{folder}/{task['id']}.json"
        checkout.write({path: json.dumps(row, indent=2)})
    commands = {"ready": ("ready",), "show": ("show", shown), "create": ("create", "New")}
    return _calls("microbeads", checkout, program, commands)


def _common(task):
    same = {field: task[field] for field in ("id", "title", "description", "priority", "labels")}
    return same | {"status": _STATUS[task["status"]], "type": "task"}


def _calls(peer, checkout, program, commands):
    def case(name):
        wanted = "Created" if name == "create" else "t-"
        call = Call(checkout, (*program, *commands[name]), check=lambda output: wanted in output)
        return lambda round: call

    return {(name, peer): case(name) for name in commands}
