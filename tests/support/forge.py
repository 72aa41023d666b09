"""Records as another program, or another version, might write them."""

import json

from gitmesh.records import clock, ids
from gitmesh.records.signing import Key


class Forger:
    """A computer of its own that appends any line to a clone's log, with plain git."""

    def __init__(self, checkout):
        self.checkout = checkout
        self.key = Key.for_signing(str(checkout.computer.world.path / f"{ids.new('k')}.key"))
        self.person = ids.new(ids.PERSON)

    def line(self, kind="task.created", body=None, entity=None, **fields):
        entity = entity or ids.new(ids.TASK)
        record = {"v": 1, "id": ids.new(ids.RECORD), "kind": kind, "entity": entity}
        record |= {"clock": clock.now(), "at": clock.now(), "computer": self.key.public}
        record |= {"by": self.person, "execution": None, "source": "reported", "tainted": False}
        record |= {"body": {"title": "forged"} if body is None else body, **fields}
        return self.signed(json.dumps(record, separators=(",", ":")))

    def signed(self, text):
        return f'{text[:-1]},"sig":"{self.key.sign(text[:-1].encode())}"}}'

    def append(self, *lines):
        git = self.checkout.git
        message = "mesh: other\n\n" + "\n".join(lines) + "\n"
        commit = git("commit-tree", "refs/mesh/log^{tree}", "-p", "refs/mesh/log", input=message)
        git("update-ref", "refs/mesh/log", commit)
