"""Other repositories that this one relates to. No record ever crosses a relation."""

from __future__ import annotations

import os

from gitmesh import text
from gitmesh.domain import checkouts
from gitmesh.domain.tx import STAMP, Tx, listed, stamp
from gitmesh.errors import Invalid
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row


def _fold(db: Db, relation: str, records: list[Record]) -> None:
    db.execute("DELETE FROM relations WHERE id = ?", [relation])
    for record in records:
        row = {"url": record.body["url"], "dependency": record.body["dependency"]}
        db.insert("relations", id=relation, **row, **stamp(record))


REPOSITORY = Concept(
    f"CREATE TABLE relations (id TEXT PRIMARY KEY, url TEXT, dependency INT, {STAMP});",
    _fold,
    latest=True,
)


def describe(tx: Tx, row: Row) -> Json:
    kind = "dependency" if row["dependency"] else "related"
    found = {"id": row["id"], "kind": kind, "url": row["url"], "path": None, "source": "declared"}
    return found | tx.named(by=row["by"]) | {"tainted": bool(row["tainted"])}


def relations(tx: Tx) -> list[Json]:
    declared = [describe(tx, row) for row in tx.db.all("SELECT * FROM relations ORDER BY url")]
    return _submodules(tx) + declared


def _submodules(tx: Tx) -> list[Json]:
    file = f"{tx.repo.root}/.gitmodules"
    stated = os.path.isfile(file) and tx.repo.ask("config", "-z", "-f", file, "--list")
    settings = dict(entry.partition("\n")[::2] for entry in (stated or "").split("\0"))
    found = []
    for key, value in settings.items():
        if key.startswith("submodule.") and key.endswith(".url"):
            url, path = text.without_credentials(value), settings.get(f"{key[:-4]}.path")
            relation = {"id": ids.derive(ids.REPOSITORY, url), "kind": "submodule", "url": url}
            found.append(relation | {"path": path, "source": "observed", "tainted": False})
    return found


def link(tx: Tx, url: str, *, dependency: bool = False, key: str | None = None) -> Json:
    """Declare a relation to another repository. Linking again replaces; a `key` is not needed."""
    url = text.without_credentials(text.required(url, "URL"))
    if not url.isprintable() or not url:
        raise Invalid(f"{text.quote(url, 80)} is not a URL", "give one that `git clone` would take")
    relation = ids.derive(ids.REPOSITORY, url)
    tx.record("repository.linked", relation, {"url": url, "dependency": bool(dependency)})
    return describe(tx, tx.find(ids.REPOSITORY, "relations", relation))


def list_repositories(tx: Tx, *, limit: int = 50) -> Json:
    """This repository's checkouts on each computer, and then its relations."""
    elsewhere = tx.db.all("SELECT * FROM checkouts WHERE computer != ?", [tx.computer])
    found = [checkouts.describe(tx, row) for row in elsewhere]
    here = tx.named(computer=tx.computer) | {"last_seen": clock.rfc3339(tx.now)}
    for checkout, repo in checkouts.local(tx).items():
        found.append({"id": checkout, **checkouts.state(tx, repo), **here})
    found.sort(key=lambda row: (row["computer_name"], row["name"]))
    items = [row | {"kind": "checkout", "source": "observed"} for row in found]
    return listed(items + relations(tx), limit)
