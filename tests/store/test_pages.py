"""The notes tree, as stock git and a rebuilt index read it."""

import json

import pytest

from gitmesh.errors import MeshError
from gitmesh.git.repo import Repo
from gitmesh.store import layout, mailboxes


def commit(checkout, heads, lines):
    tree = mailboxes.tree(Repo.find(str(checkout.path), checkout.computer.env), heads, lines)
    made = checkout.git("commit-tree", "-m", "mail", *(f"-p{head}" for head in heads), tree)
    checkout.git("update-ref", layout.MAIL, made)
    return made


def pages(checkout):
    listed = checkout.git("notes", f"--ref={layout.MAIL}", "list").splitlines()
    read = ([checkout.git("cat-file", "blob", oid) for oid in line.split()] for line in listed)
    return {label: note.split("\n") for note, label in read}


def test_lines_fill_pages_in_order_across_appends(repo):
    lines, heads = [str(number) for number in range(400)], []
    for start in range(0, 400, 100):
        heads = [commit(repo, heads, [("a", line.encode()) for line in lines[start:][:100]])]
    commit(repo, heads, [("b", b"other")])

    filled = {f"mailbox a {page}": lines[page * 64 :][:64] for page in range(7)}
    assert pages(repo) == filled | {"mailbox b 0": ["other"]}
    repo.git("fsck", "--strict")


def test_a_large_page_is_left_as_it_is(repo):
    large = "x" * (300 << 10)
    commit(repo, [commit(repo, [], [("a", large.encode())])], [("a", b"next")])

    assert pages(repo) == {"mailbox a 0": [large], "mailbox a 1": ["next"]}


def test_a_merge_keeps_both_sides_lines(repo):
    base = commit(repo, [], [("a", b"base")])
    sides = [commit(repo, [base], [("a", side), (side.decode(), side)]) for side in (b"l", b"r")]
    commit(repo, sides, [("a", b"after")])

    merged = {"mailbox a 0": ["base", "l", "r", "after"]}
    assert pages(repo) == merged | {"mailbox l 0": ["l"], "mailbox r 0": ["r"]}


def test_a_page_that_is_missing_is_never_written_over(repo):
    head = commit(repo, [], [("a", b"kept")])
    page = repo.git("notes", f"--ref={layout.MAIL}", "list").split()[0]
    (repo.path / ".git/objects" / page[:2] / page[2:]).unlink()

    with pytest.raises(MeshError, match=f"lacks object {page}"):
        commit(repo, [head], [("a", b"more")])


def test_an_altered_record_among_many_is_the_only_one_set_aside(repo):
    mesh = repo.api()
    for number in range(12):
        mesh.task_create(f"Task {number}", description="word " * 12_000)
    stored = repo.git("log", "--format=%b", layout.LOG).split("\n")
    lines = [line.replace('"Task 7"', '"Task 77"') for line in stored if line]
    assert sum(json.loads(line)["body"].get("title") == "Task 77" for line in lines) == 1
    tree, message = f"{layout.LOG}^{{tree}}", "mesh\n\n" + "\n".join(lines)
    repo.git("update-ref", layout.LOG, repo.git("commit-tree", tree, input=message))
    for index in repo.path.glob(".git/mesh/index-*"):
        index.unlink()

    titles = {task["title"] for task in repo.api().task_list()["items"]}

    assert titles == {f"Task {number}" for number in range(12) if number != 7}
