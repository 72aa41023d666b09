"""The refs that hold records, and their names on a remote and once fetched."""

LOG = "refs/mesh/log"
MAIL = "refs/notes/mesh/mail"
OUTBOX = "refs/mesh-local/outbox"
SHARED = (LOG, MAIL)
LIVE = (*SHARED, OUTBOX)
SNAPSHOTS = "refs/mesh-wip/"


def _leaf(ref: str) -> str:
    return ref.rpartition("/")[2]


def tracking(remote: str, ref: str) -> str:
    """Where an ordinary fetch puts the remote's `ref`."""
    return f"refs/{'notes/' if ref == MAIL else ''}mesh-remotes/{remote}/{_leaf(ref)}"


def fetched(remote: str, ref: str) -> str:
    """Where sync puts it, out of the way of a simultaneous `git pull`."""
    return f"refs/mesh-local/remotes/{remote}/{_leaf(ref)}"


def on_remote(namespace: str | None, ref: str) -> str:
    if namespace is None:
        return ref
    return f"{namespace}/{'wip/' if ref.startswith(SNAPSHOTS) else ''}{_leaf(ref)}"


def refspecs(remote: str, namespace: str | None) -> list[str]:
    """Wildcards, because an exact refspec makes fetch fail while the remote lacks the ref."""
    if namespace:
        return [f"+{on_remote(namespace, ref)}*:{tracking(remote, ref)}*" for ref in SHARED]
    return [
        f"+refs/mesh/*:refs/mesh-remotes/{remote}/*",
        f"+refs/notes/mesh/*:refs/notes/mesh-remotes/{remote}/*",
    ]


def watched(remote: str | None) -> list[str]:
    """Every ref whose move means that the index has catching up to do."""
    if remote is None:
        return list(LIVE)
    return [*LIVE, *(place(remote, ref) for place in (fetched, tracking) for ref in SHARED)]
