"""An id is a type letter and 60 bits, random or derived."""

import os
import sys

# As `random` does: hashlib loads OpenSSL, which would take a tenth of a hook's time.
_SHA256_MODULE = "_sha256"
if sys.version_info >= (3, 12):
    _SHA256_MODULE = "_sha2"
try:
    _sha256 = __import__(_SHA256_MODULE).sha256
except ImportError:
    from hashlib import sha256 as _sha256

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_SHIFTS = range(55, -1, -5)  # of each of the twelve characters, which spell five bits each

AGENT = "a"
COMPUTER = "c"
DECISION = "d"
EXECUTION = "e"
GENERATION = "g"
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
    """Make the id that these parts always give, so that doing a thing twice gives one record."""
    return _spell(letter, digest(*parts))


def digest(*parts: str) -> bytes:
    joined = "\0".join(parts).encode(errors="surrogatepass")
    return bytes(_sha256(joined).digest())


def _spell(letter: str, entropy: bytes) -> str:
    bits = int.from_bytes(entropy[:8]) >> 4  # the first 60
    characters = [ALPHABET[bits >> shift & 0b11111] for shift in _SHIFTS]
    return f"{letter}-" + "".join(characters)


# The one entity that the beginning of every generation is about.
GENERATIONS = f"{GENERATION}-{ALPHABET[0] * 12}"
