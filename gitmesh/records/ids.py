"""An id is a type letter and 60 bits, random or derived."""

import os

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"

AGENT = "a"
COMPUTER = "c"
DECISION = "d"
EXECUTION = "e"
HANDOFF = "h"
CLAIM = "k"
REPOSITORY = "l"
MESSAGE = "m"
RECORD = "n"
DRAFT = "o"
PERSON = "p"
RUN = "r"
RESULT = "s"
TASK = "t"
CHECKOUT = "w"
ATTEMPT = "x"


def new(letter: str) -> str:
    return _spell(letter, os.urandom(8))


def derive(letter: str, *parts: str) -> str:
    """The same parts always give the same id, so doing a thing twice gives one record."""
    return _spell(letter, digest(*parts))


def digest(*parts: str) -> bytes:
    from hashlib import sha256

    return sha256("\0".join(parts).encode(errors="surrogatepass")).digest()


def _spell(letter: str, entropy: bytes) -> str:
    bits = int.from_bytes(entropy[:8]) >> 4
    return f"{letter}-" + "".join(ALPHABET[bits >> shift & 31] for shift in range(55, -1, -5))
