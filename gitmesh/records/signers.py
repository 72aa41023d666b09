"""Verify a line's signature."""

from nacl.bindings import crypto_sign_open, crypto_sign_PUBLICKEYBYTES
from nacl.exceptions import BadSignatureError

from gitmesh.records import signing
from gitmesh.records.envelope import SIG_FIELD, SIG_TAIL
from gitmesh.records.signing import SIG_LENGTH

_LINE_END = b'"}'
_SIGNATURE = slice(-SIG_LENGTH - len(_LINE_END), -len(_LINE_END))

Signers = dict[int, str]  # the key that signed a line, by the line's place. Bad lines are left out


def is_signed(line: bytes, computer: str) -> bool:
    """Say whether the public key `computer` has signed a line."""
    signed = line[:-SIG_TAIL]
    tail = line[-SIG_TAIL:]
    if not (tail.startswith(SIG_FIELD) and tail.endswith(_LINE_END)):
        return False
    try:
        signature = signing.decode(tail[_SIGNATURE])
        key = signing.decode(computer)
        if len(key) != crypto_sign_PUBLICKEYBYTES:
            return False  # PyNaCl would read past its end
        crypto_sign_open(signature + signed, key)
    except (BadSignatureError, ValueError):
        return False
    return True
