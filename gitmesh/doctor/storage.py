"""Diagnoses of what is stored: the log, its records, and the objects and names that git has."""

from __future__ import annotations

from gitmesh import text
from gitmesh.doctor.diagnosis import RUN_FIX, Diagnosis
from gitmesh.git import object_files, refs
from gitmesh.git.repo import Repo
from gitmesh.store import health, layout, mark_keys
from gitmesh.store.session import Session
from gitmesh.store.store import Store

# Loose objects are estimated as git does it, from one of their directories.
_SAMPLE_DIRECTORY = "17"
_OBJECT_DIRECTORIES = 256
_FEW_LOOSE = 1000
_TOO_MANY_LOOSE = 13_400  # twice the count at which git packs them by itself


def diagnose_log(store: Store, session: Session) -> Diagnosis:
    tips = session.tips
    damaged = [ref for ref, tip in tips.items() if tip == refs.BROKEN]
    if damaged:
        return Diagnosis("log", f"damaged: {text.some(damaged)}", fix=RUN_FIX)
    if layout.LOG not in tips:
        return Diagnosis("log", f"{layout.LOG} is gone", fix=RUN_FIX)
    cuts = health.count_missing_commits(session.db)
    if cuts:
        detail = f"cut in {text.count(cuts, 'place')}, by a shallow fetch or a damaged object"
        if store.remote:
            return Diagnosis("log", detail, fix=f"{RUN_FIX}, then mesh sync")
        return Diagnosis("log", detail, fix=f"restore .git/objects from a backup, then {RUN_FIX}")
    records = text.count(session.last_seq(), "record")
    return Diagnosis("log", f"whole, with {records}")


def diagnose_records(store: Store, session: Session) -> Diagnosis:
    """Count the lines that are set aside. Only faulty lines that are new fail the diagnosis."""
    set_aside = health.set_aside(session.db)
    if not set_aside.by_fault:
        return Diagnosis("records", "none is set aside", set_aside=set_aside)
    counts = []
    for fault, count in sorted(set_aside.by_fault.items()):
        counts.append(f"{count:,} {fault}")
    detail = f"set aside: {', '.join(counts)}"
    # Records are never deleted, so this would fail for ever if they could not be noted as seen.
    noted = store.marks.get(mark_keys.SET_ASIDE_NOTED) or 0
    fix = None
    if set_aside.faulty > noted:
        fix = f"they count for nothing; `{RUN_FIX}` notes them as seen"
    return Diagnosis("records", detail, fix=fix, set_aside=set_aside)


def diagnose_loose_objects(repo: Repo, session: Session) -> Diagnosis:
    """Estimate how many of the mesh's own commits are loose objects."""
    loose = object_files.loose_ids(repo, _SAMPLE_DIRECTORY)
    ours = health.commits_starting_with(session.db, _SAMPLE_DIRECTORY)
    estimate = _OBJECT_DIRECTORIES * len(loose.intersection(ours))
    if estimate > _TOO_MANY_LOOSE:
        detail = f"about {estimate:,} of the mesh's, which slows git"
        return Diagnosis("loose objects", detail, fix=RUN_FIX)
    if estimate > _FEW_LOOSE:
        return Diagnosis("loose objects", f"about {estimate:,}")
    return Diagnosis("loose objects", "few")


def diagnose_branch_name(repo: Repo) -> Diagnosis:
    """Look for a branch that the log hides: git tries a name under refs/ before refs/heads/."""
    name = layout.LOG.removeprefix("refs/")
    if refs.read(repo, [f"refs/heads/{name}"]):
        return Diagnosis(
            "branch name",
            f"to git, {name} now means the mesh's log and not your branch of that name",
            fix=f"git branch -m {name} mesh-log",
        )
    return Diagnosis("branch name", f"no branch is named {name}")
