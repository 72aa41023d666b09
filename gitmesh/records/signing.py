"""A computer is an Ed25519 key. PyNaCl is imported only to sign or verify."""

from __future__ import annotations

import os
from binascii import a2b_base64, b2a_base64

from gitmesh import files
from gitmesh.errors import Invalid

SIG_LENGTH = 86  # in base64
_SEED_BYTES = 32
_SECRET_BYTES = 64  # the seed, and then the public key


def encode(raw: bytes) -> str:
    """Write bytes in base64, without padding."""
    return b2a_base64(raw, newline=False).decode().rstrip("=")


def decode(text: str | bytes) -> bytes:
    if isinstance(text, str):
        text = text.encode()
    return a2b_base64(text + b"==")


class Key:
    """A signing key. Its file has the public key too, so that a read needs no cryptography."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.public = encode(secret[_SEED_BYTES:])

    @classmethod
    def load(cls, path: str) -> Key | None:
        """Read the key at `path`, or return None if there is no such file."""
        content = files.read(path)
        if content is None:
            return None
        try:
            secret = decode(content.strip())
        except ValueError:
            secret = b""
        if len(secret) != _SECRET_BYTES:
            raise _damaged(path)
        return cls(secret)

    @classmethod
    def for_signing(cls, path: str) -> Key:
        """Read and verify the key at `path`, after making it if there is none."""
        from gitmesh.records import sodium

        if not os.path.exists(path):
            _create(path)
        key = cls.load(path)
        if key is None:
            raise _damaged(path)
        if sodium.secret_of(key._secret[:_SEED_BYTES]) != key._secret:
            raise _damaged(path)
        return key

    def sign(self, message: bytes) -> str:
        from gitmesh.records import sodium

        return encode(sodium.signature(message, self._secret))


def _create(path: str) -> None:
    from nacl.bindings import crypto_sign_keypair

    _, secret = crypto_sign_keypair()
    draft = f"{path}.{os.urandom(4).hex()}"
    files.replace(draft, f"{encode(secret)}\n".encode(), 0o600)
    try:
        os.link(draft, path)
    except FileExistsError:
        pass  # another process made a key first, and both use that
    finally:
        files.remove(draft)


def _damaged(path: str) -> Invalid:
    return Invalid(
        f"this computer's key is damaged: {path}",
        "restore the file, or delete it to become a new computer; no record is lost",
    )
