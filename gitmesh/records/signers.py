"""Who signed a line. Checking that is a third of building an index, so a second process can help.

A thread would wait for the GIL after each signature.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from nacl.bindings import crypto_sign_open, crypto_sign_PUBLICKEYBYTES
from nacl.exceptions import BadSignatureError

from gitmesh.records import signing
from gitmesh.records.envelope import SIG_FIELD, SIG_LENGTH, SIG_TAIL


def is_signed(line: bytes, computer: str) -> bool:
    signed, tail = line[:-SIG_TAIL], line[-SIG_TAIL:]
    if not (tail.startswith(SIG_FIELD) and tail.endswith(b'"}')):
        return False
    try:
        signature, key = signing.decode(tail[-SIG_LENGTH - 2 : -2]), signing.decode(computer)
        if len(key) != crypto_sign_PUBLICKEYBYTES:
            return False  # PyNaCl would read past its end
        crypto_sign_open(signature + signed, key)
    except (BadSignatureError, ValueError):
        return False
    return True


class Helper:
    """It only vouches for lines. Whoever reads the others checks them, so its death costs time."""

    def __init__(self) -> None:
        argv, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._courier = ThreadPoolExecutor(1)

    def ask(self, lines: Sequence[bytes | None]) -> Future[dict[int, str]]:
        """The key that signed each line, by the line's place."""
        return self._courier.submit(self._exchange, pickle.dumps(lines))

    def _exchange(self, question: bytes) -> dict[int, str]:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            self._process.stdin.write(question)
            self._process.stdin.flush()
            return dict(pickle.load(self._process.stdout))
        return {}

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()
            self._courier.shutdown(cancel_futures=True)


def _vouch(lines: Sequence[bytes | None]) -> Iterator[tuple[int, str]]:
    for place, line in enumerate(lines):
        # Only a guess at the key: `Reader` checks again unless the record names this one.
        key = (line or b"").partition(b'"computer":"')[2][:43].decode("latin-1")
        if line and is_signed(line, key):
            yield place, key


if __name__ == "__main__":
    while True:  # until it is killed, or its input ends with its parent
        pickle.dump(list(_vouch(pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
        sys.stdout.flush()
