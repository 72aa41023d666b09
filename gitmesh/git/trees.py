"""Trees as git stores them, read and edited without pygit2: mail is sent without importing it."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

from gitmesh.git.repo import OFFLINE, Repo

TREE, FILE = b"40000", b"100644"
Entry = tuple[bytes, bytes, bytes]  # mode, name, and the object's id in binary


class Missing(Exception):
    """An object is absent, as in a shallow or partial clone, or is damaged."""


def entries(oid: str, content: bytes) -> list[Entry]:
    return re.findall(rb"(?s)0*([0-7]+) ([^\0]+)\0(.{%d})" % (len(oid) // 2), content)


def unparsed(oid: str, content: bytes) -> list[bytes]:
    """Each entry's bytes, which are quicker to compare."""
    return re.findall(rb"(?s)[0-7]+ [^\0]+\0.{%d}" % (len(oid) // 2), content)


class Trees:
    """Objects are read through one `git cat-file`, which answers as it is asked."""

    def __init__(self, repo: Repo, questions: IO[bytes], answers: IO[bytes]) -> None:
        self._repo = repo
        self._questions = questions
        self._answers = answers

    def _ask(self, command: str, name: str) -> list[str]:
        """The object's id, type and size, or nothing if there is none."""
        self._questions.write(f"{command} {name}\n".encode())
        self._questions.flush()
        fields = self._answers.readline().decode().split()
        return fields if len(fields) == 3 else []

    def _read(self, name: str, kind: str) -> tuple[str, bytes]:
        found = self._ask("contents", name)
        content = self._answers.read(int(found[2]) + 1) if found else b""
        if not found or found[1] != kind or len(content) <= int(found[2]):
            raise Missing(name)
        return found[0], content[:-1]

    def listing(self, tree: str | None) -> dict[bytes, Entry]:
        """The entries of this tree, or of this commit's, by name."""
        found = entries(*self._read(f"{tree}^{{tree}}", "tree")) if tree else []
        return {entry[1]: entry for entry in found}

    def blob(self, oid: str, largest: int) -> bytes | None:
        """None for one that is larger than `largest`."""
        found = self._ask("info", oid)
        return None if found and int(found[2]) > largest else self._read(oid, "blob")[1]

    def with_files(self, tree: str | None, files: Mapping[str, bytes]) -> str:
        """A tree like `tree`, with these contents at these paths."""
        listed = self.listing(tree)
        below: dict[bytes, dict[str, bytes]] = {}
        for path, content in files.items():
            first, slash, rest = path.partition("/")
            name = first.encode()
            if slash:
                below.setdefault(name, {})[rest] = content
            else:
                listed[name] = (FILE, name, bytes.fromhex(self._write("blob", content)))
        for name, inner in below.items():
            mode, _, oid = listed.get(name, (FILE, name, b""))
            child = self.with_files(oid.hex() if mode == TREE else None, inner)
            listed[name] = (TREE, name, bytes.fromhex(child))
        # git sorts a directory as if its name ended in a slash.
        ordered = sorted(listed.values(), key=lambda entry: entry[1] + b"/" * (entry[0] == TREE))
        return self._write("tree", b"".join(b"%s %s\0%s" % entry for entry in ordered))

    def _write(self, kind: str, content: bytes) -> str:
        return self._repo.git("hash-object", "-w", "-t", kind, "--stdin", stdin=content)


@contextmanager
def opened(repo: Repo) -> Iterator[Trees]:
    command, env = repo.command("cat-file", "--batch-command"), repo.environment() | OFFLINE
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, env=env) as git:
        assert git.stdin and git.stdout
        yield Trees(repo, git.stdin, git.stdout)
