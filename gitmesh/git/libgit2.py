"""pygit2, imported without the computer's certificates. gitmesh never uses its network.

As it loads, pygit2 insists on a place to find them in, and spends 10 ms on reading them.
"""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from gitmesh import finder


@contextmanager
def _hiding_certificates() -> Iterator[None]:
    """Name a folder that has none, unless a program that uses our library may need the real ones.

    The environment is left alone: another thread may be starting a git that does need them.
    """
    find_places = ssl.get_default_verify_paths
    places = find_places()
    if finder.is_installed() or not (places.cafile or places.capath):
        places = places._replace(cafile=None, capath=os.path.dirname(__file__))  # type: ignore[arg-type]
    ssl.get_default_verify_paths = lambda: places
    try:
        yield
    finally:
        ssl.get_default_verify_paths = find_places


with _hiding_certificates():
    import pygit2
    from pygit2.enums import ObjectType, Option

__all__ = ["ObjectType", "Option", "pygit2"]
