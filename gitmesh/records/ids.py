"""An id is a type letter and 60 bits, random or derived."""

import os
import sys
from importlib import import_module

try:
    # As `random` does: hashlib loads OpenSSL, which would take a tenth of a hook's time.
    _sha256 = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    from hashlib import sha256 as _sha256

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
    return bytes(_sha256("\0".join(parts).encode(errors="surrogatepass")).digest())


def _spell(letter: str, entropy: bytes) -> str:
    bits = int.from_bytes(entropy[:8]) >> 4
    return f"{letter}-" + "".join([ALPHABET[bits >> shift & 31] for shift in range(55, -1, -5)])
