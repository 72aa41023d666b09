"""Whose records count. The lists are the user's own, and never in the mesh."""

from __future__ import annotations

from functools import lru_cache

from gitmesh.config import Config
from gitmesh.records import ids


@lru_cache(256)
def computer_id(public_key: str) -> str:
    return ids.derive(ids.COMPUTER, public_key)


class Trust:
    def __init__(self, config: Config, own_key: str | None) -> None:
        self._listed = config["trust.listed"] if config["trust.computers"] == "listed" else None
        self._distrusted = config["trust.distrusted"]
        self._own_key = own_key

    @property
    def stamp(self) -> list[object]:
        """Differs whenever `admits` might answer differently."""
        if self._listed is None and not self._distrusted:
            return []
        return [self._listed, self._distrusted, self._own_key]

    def admits(self, public_key: str) -> bool:
        if public_key == self._own_key or not self.stamp:
            return True
        computer = computer_id(public_key)
        listed = self._listed is None or computer in self._listed
        return listed and computer not in self._distrusted
