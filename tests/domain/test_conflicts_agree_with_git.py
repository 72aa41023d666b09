"""`conflicts` against a real `git merge`, on seeded random pairs of changes.

This is why git merges, and not libgit2: with GITMESH_TEST_MERGES=200, libgit2's merge named other
paths than `git merge` for 28 pairs, and `git merge-tree` for none.
"""

import os
import random
import shutil

import pytest

from tests.support.continuity import column, unhooked

CASES = int(os.environ.get("GITMESH_TEST_MERGES", "48"))
TEXTS = ["a.txt", "lib/b.txt", "lib/c.txt", "doc/d e.txt"]
BASE = {name: "".join(f"{name} {n}\n" for n in range(12)) for name in TEXTS}
BASE |= {"logo.bin": b"\0logo", "NEWS": "one\ntwo\n", ".gitattributes": "NEWS merge=union\n"}


def edit(files, pick):
    if names := [n for n, content in files.items() if isinstance(content, str) and n[0] != "."]:
        name = pick.choice(names)
        lines = files[name].splitlines(keepends=True)
        start = pick.randrange(len(lines) + 1)
        lines[start : start + pick.randrange(3)] = [f"new {pick.randrange(2)}\n"]
        files[name] = "".join(lines)


def delete(files, pick):
    files.pop(pick.choice([*TEXTS, "logo.bin"]), None)


def rename(files, pick):
    old, new = pick.choice([*TEXTS, "logo.bin"]), pick.choice(["moved", "doc/moved"])
    if old in files:
        put(files, new, files.pop(old))


def rename_directory(files, pick):
    new = pick.choice(["pkg", "core"])
    for name in [name for name in files if name.startswith("lib/")]:
        put(files, new + name[3:], files.pop(name))


def add(files, pick):
    put(files, pick.choice(["lib/new", "new", "new/inner", "a.txt/x", "doc"]), f"{pick.random()}\n")


def binary(files, pick):
    files["logo.bin"] = b"\0" + bytes([pick.randrange(3)])


def news(files, pick):
    files["NEWS"] += f"{pick.random()}\n"


def put(files, name, content):
    for other in list(files):
        if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            del files[other]
    files[name] = content


def lay_out(checkout, files):
    for path in checkout.path.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    checkout.write(files)


def commit(checkout):
    checkout.git("add", "-A")
    checkout.git("commit", "-q", "--allow-empty", "-m", "change")


def change(checkout, pick):
    """Up to three changes, of which some may be committed."""
    files = dict(BASE)
    steps = [edit, edit, edit, delete, rename, rename_directory, add, add, binary, news]
    for step in pick.choices(steps, k=pick.randint(1, 3)):
        step(files, pick)
        lay_out(checkout, files)
        if pick.random() < 0.25:
            commit(checkout)


def really_conflicting(ours, theirs):
    commit(ours)
    commit(theirs)
    ours.git("merge", "-q", "--no-edit", "theirs", status=None)
    unmerged = ours.git("diff", "--name-only", "-z", "--diff-filter=U").split("\0")
    return {name.partition("~")[0] for name in unmerged if name}


@pytest.mark.slow
@pytest.mark.parametrize("part", range(2))
def test_the_paths_are_those_on_which_git_merge_stops(world, part):
    ours = unhooked(world, BASE)
    theirs, base = ours.worktree("theirs"), ours.git("rev-parse", "HEAD")
    wrong, conflicted = {}, 0
    for seed in range(part, CASES, 2):
        pick = random.Random(seed)
        for checkout in (ours, theirs):
            checkout.git("reset", "-q", "--hard", base)
            change(checkout, pick)
        said = set(column(ours.api().conflicts(), "path"))
        real = really_conflicting(ours, theirs)
        conflicted += bool(real)
        if said != real:
            wrong[seed] = (said, real)
    assert wrong == {}
    assert 0 < conflicted < CASES // 2
