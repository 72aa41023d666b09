"""The files that an `apply_patch` call writes. Its result omits the source of a move."""

from gitmesh.clients.shared import malformed

_HEADERS = ("*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:")


def paths(patch: object) -> tuple[str, ...]:
    """Each file once, in the patch's order, as the patch spells it."""
    if not isinstance(patch, str):
        raise malformed("holds no patch")
    found: dict[str, None] = {}
    updating = False
    # Not splitlines(), which also breaks at form feeds and the like inside a file's content.
    for line in patch.split("\n"):
        # The tools allow an indented header, but in an update that is a line of context.
        header = line if updating else line.lstrip()
        if header.startswith(_HEADERS):
            updating = header.startswith(_HEADERS[2:])
            found[header.partition(":")[2].strip()] = None
    return tuple(filter(None, found))
