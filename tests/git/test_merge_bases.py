"""Many merge bases from one git are those that `git merge-base` gives one by one."""

from itertools import combinations

import pytest

from gitmesh.git import refs
from gitmesh.git.repo import Repo


@pytest.fixture
def found(repo):
    return Repo.find(str(repo.path), repo.computer.env)


def commit(repo, message, *parents):
    options = [word for parent in parents for word in ("-p", parent)]
    return repo.git("commit-tree", "HEAD^{tree}", "-m", message, *options)


def test_they_agree_with_git_for_forks_ancestors_criss_crosses_and_strangers(repo, found):
    root = commit(repo, "root")
    left = commit(repo, "left", root)
    right = commit(repo, "right", root)
    crossed = [commit(repo, "one", left, right), commit(repo, "other", right, left)]
    stranger = commit(repo, "stranger")
    pairs = list(combinations([root, stranger, left, right, *crossed], 2))

    expected = {pair: repo.git("merge-base", *pair) for pair in pairs if stranger not in pair}
    assert refs.merge_bases(found, pairs) == expected


def test_nothing_is_known_if_a_commit_is_missing(repo, found):
    root = commit(repo, "root")
    child = commit(repo, "child", root)
    assert refs.merge_bases(found, [(root, child), (root, "1" * 40)]) == {}


def test_a_revision_that_is_no_id_never_reaches_git(repo, found):
    root = commit(repo, "root")
    child = commit(repo, "child", root)
    assert refs.merge_bases(found, [("--all", child), (root, child)]) == {(root, child): root}
