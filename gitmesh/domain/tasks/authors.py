"""Whose words a task's title, description and verify command are, and who vouches for them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, computers
from gitmesh.domain.tasks import tasks
from gitmesh.domain.tasks.task_fields import Author, digest
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict

if TYPE_CHECKING:
    from gitmesh.json_types.tasks import AuthorJson

_ACCEPTABLE = ("title", "description", "verify")


def accepter(author: Author) -> str | None:
    """Return the person who accepted a text that is not their own already, if one has."""
    if author["source"] == "decided" and not author["tainted"]:
        return None
    return author["vouchers"][0]["by"] if author["vouchers"] else None


def describe(tx: Tx, task: Task) -> dict[str, AuthorJson]:
    """Say who wrote each of a task's texts."""
    return {
        field: _describe(tx, task.authors[field]) for field in _ACCEPTABLE if field in task.authors
    }


def _describe(tx: Tx, author: Author) -> AuthorJson:
    accepted_by = accepter(author)
    return {
        "by": author["by"],
        "by_name": agents.name_of(tx, author["by"]),
        "source": author["source"],
        "tainted": author["tainted"],
        "accepted_by": accepted_by,
        "accepted_by_name": agents.optional_name(tx, accepted_by),
    }


def is_vouched(tx: Tx, author: Author) -> bool:
    """Say whether a person wrote or accepted a text, on this computer or a listed one."""
    return any(computers.is_listed(tx, voucher["computer"]) for voucher in author["vouchers"])


def with_unfinished_parts(tx: Tx, named: Sequence[Task]) -> list[Task]:
    found: dict[str, Task] = {}
    for task in named:
        _, *parts = tasks.family_of(tx, task)
        found[task.id] = task
        found |= {part.id: part for part in parts if not part.is_closed}
    return list(found.values())


def unvouched(tx: Tx, named: Sequence[Task]) -> list[Task]:
    """Return the tasks in which accepting these would vouch for some text for the first time."""
    found = []
    for task in with_unfinished_parts(tx, named):
        written = [task.authors[field] for field in _ACCEPTABLE if field in task.authors]
        if not all(is_vouched(tx, author) for author in written):
            found.append(task)
    return found


def digest_of(read: Sequence[Task]) -> str:
    """Return the digest by which a person says which texts they have read."""
    texts = sorted((task.id, task.title, task.description, task.verify or "") for task in read)
    return digest(json.dumps(texts))


def require_unchanged(read: Sequence[Task], seen: str) -> None:
    if seen != digest_of(read):
        raise Conflict("the text has changed since you read it", "read it again, as it now stands")
