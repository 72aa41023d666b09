"""Small files that must never be seen half written, and locks that die with their process."""

import fcntl
import os
import time
from contextlib import suppress


def read(path: str) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def replace(path: str, data: bytes, mode: int = 0o666) -> None:
    """Write the whole file or nothing. An existing file keeps its mode, and a link its target."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    finally:
        remove(draft)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def lock(path: str, wait: float | None) -> int | None:
    """A descriptor that holds the lock until it is closed, or None after `wait` seconds."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    deadline = time.monotonic() + (wait or 0)
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait is None else fcntl.LOCK_NB))
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.005)
