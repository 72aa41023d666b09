"""A git that is started before its answer is wanted."""

import pytest

from gitmesh import process
from gitmesh.git.repo import GitError, Repo


@pytest.fixture
def found(repo):
    return Repo.find(str(repo.path), repo.computer.env)


def test_its_answer_serves_one_call(repo, found):
    with found.ahead("rev-parse", "HEAD"):
        assert found.git("rev-parse", "HEAD") == repo.git("rev-parse", "HEAD")
        repo.commit({"a": "a"})
        assert found.git("rev-parse", "HEAD") == repo.git("rev-parse", "HEAD")


def test_a_failure_is_reported_in_gits_words(found):
    with found.ahead("cat-file", "-p", "absent"), pytest.raises(GitError, match="absent"):
        found.git("cat-file", "-p", "absent")


def test_one_that_nobody_asks_for_is_ended_although_its_pipe_is_full(repo, found):
    repo.commit({"large": "line\n" * 100_000})
    with found.ahead("show", "HEAD:large"):
        [early] = found._started_ahead.values()
        assert process.alive(early._pid)
    assert not process.alive(early._pid)


def test_the_same_git_is_not_started_twice(found):
    with found.ahead("rev-parse", "HEAD"):
        started = list(found._started_ahead.values())
        with found.ahead("rev-parse", "HEAD"):
            assert list(found._started_ahead.values()) == started
