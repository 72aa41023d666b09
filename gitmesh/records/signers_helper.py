"""A second process that verifies signatures, which is a third of building an index.

A thread would wait for the GIL after each signature.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from gitmesh.records.signers import Signers, is_signed

_KEY_LENGTH = 43  # in base64

_Lines = Sequence[bytes | None]


class _Question:
    def __init__(self, lines: _Lines, answer: Future[Signers]) -> None:
        self._lines = lines
        self.answer = answer

    def take_back(self) -> None:
        """Verify the lines in this process, unless the helper has begun on them."""
        if self.answer.cancel():
            self.answer = Future()
            self.answer.set_result(dict(_verify(self._lines)))


class Helper:
    """Verify signatures in a subprocess. If it dies, the caller verifies them itself."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._thread = ThreadPoolExecutor(1)
        self._questions: deque[_Question] = deque()

    def ask(self, lines: _Lines) -> None:
        """Ask who signed these lines."""
        answer = self._thread.submit(self._exchange, pickle.dumps(lines))
        self._questions.append(_Question(lines, answer))

    def next_answer(self) -> Signers:
        """Return the answer to the oldest question. Rather than wait, work on the newest."""
        oldest = self._questions.popleft()
        for later in reversed(self._questions):
            if oldest.answer.done():
                break
            later.take_back()
        return oldest.answer.result()

    def _exchange(self, question: bytes) -> Signers:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            self._process.stdin.write(question)
            self._process.stdin.flush()
            return dict(pickle.load(self._process.stdout))
        return {}

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()
            self._thread.shutdown(cancel_futures=True)


def _verify(lines: _Lines) -> Iterator[tuple[int, str]]:
    for place, line in enumerate(lines):
        if not line:
            continue
        # Only a guess at the key: `Reader` verifies again unless the record names this key.
        _, _, rest = line.partition(b'"computer":"')
        key = rest[:_KEY_LENGTH].decode("latin-1")
        if is_signed(line, key):
            yield place, key


if __name__ == "__main__":
    while True:  # until it is killed, or its input ends with its parent
        asked = pickle.load(sys.stdin.buffer)
        pickle.dump(list(_verify(asked)), sys.stdout.buffer)
        sys.stdout.flush()
