"""Beads exports, made up for tests."""

import json


def day(number):
    return f"2025-03-{number:02}T10:00:00Z"


def issue(id, on=1, **fields):
    """A row that was created on the first day, and last changed `on` another."""
    dates = {"created_at": day(1), "updated_at": day(on)}
    return {"id": id, "title": f"Title of {id}", "priority": 2, **dates, **fields}


def needs(*targets, type="blocks"):
    return [{"depends_on_id": target, "type": type} for target in targets]


def memory(key, value):
    return {"_type": "memory", "key": key, "value": value}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def load(checkout, *rows, **options):
    checkout.write({"issues.jsonl": lines(*rows)})
    return checkout.api(**options).import_beads("issues.jsonl")


def counts(result):
    return result["imported"], result["unchanged"], result["skipped"]


def noted(result, *words):
    return any(all(word in note for word in words) for note in result["notes"])
