"""A computer is an Ed25519 key. PyNaCl is imported only to sign or verify."""

from __future__ import annotations

import os
from binascii import a2b_base64, b2a_base64

from gitmesh import files
from gitmesh.errors import Invalid


def encode(raw: bytes) -> str:
    return b2a_base64(raw, newline=False).decode().rstrip("=")


def decode(text: str | bytes) -> bytes:
    return a2b_base64((text.encode() if isinstance(text, str) else text) + b"==")


class Key:
    """The file holds the seed and the public key, so that a read needs no cryptography."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.public = encode(secret[32:])

    @classmethod
    def load(cls, path: str) -> Key | None:
        content = files.read(path)
        if content is None:
            return None
        try:
            secret = decode(content.strip())
        except ValueError:
            secret = b""
        if len(secret) != 64:
            raise _damaged(path)
        return cls(secret)

    @classmethod
    def for_signing(cls, path: str) -> Key:
        """The key at `path`, made now if there is none."""
        from nacl.bindings import crypto_sign_keypair, crypto_sign_seed_keypair

        if not os.path.exists(path):
            draft = f"{path}.{os.urandom(4).hex()}"
            files.replace(draft, encode(crypto_sign_keypair()[1]).encode() + b"\n", 0o600)
            try:
                os.link(draft, path)
            except FileExistsError:
                pass  # another process made one first, and both use that
            finally:
                files.remove(draft)
        key = cls.load(path)
        if key is None or crypto_sign_seed_keypair(key._secret[:32])[1] != key._secret:
            raise _damaged(path)
        return key

    def sign(self, message: bytes) -> str:
        from nacl.bindings import crypto_sign

        return encode(crypto_sign(message, self._secret)[:64])


def _damaged(path: str) -> Invalid:
    return Invalid(
        f"this computer's key is damaged: {path}",
        "restore the file, or delete it to become a new computer; no record is lost",
    )
