"""A long log's signatures are checked by a second process, which may only vouch."""

import sys
from contextlib import closing

import pytest

from gitmesh.records.signers_helper import Helper
from tests.records.test_arrival import aside
from tests.support.forge import Forger

_MANY = 80  # records of 20 KB, which is more than a reader takes alone


def _long_log(repo):
    forger = Forger(repo)
    lines = [
        forger.line(body={"title": f"task {n}", "description": "words " * 3400})
        for n in range(_MANY)
    ]
    for n in (0, 40, _MANY - 1):
        lines[n] = lines[n].replace(f"task {n}", "altered")
    # Signed by the key that comes first in the line, but naming another computer.
    other = Forger(repo).key.public
    lines.append(forger.signed(f'{forger.line()[:-96]},"computer":"{other}"}}'))
    forger.append(*lines)


@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/false"], ids=["alive", "dead"])
def test_a_long_log_sets_aside_the_same_with_and_without_the_helper(repo, monkeypatch, python):
    _long_log(repo)
    answers, exchange = [], Helper._exchange

    def noting(*args):
        answers.append(exchange(*args))
        return answers[-1]

    monkeypatch.setattr(Helper, "_exchange", noting)
    monkeypatch.setattr(sys, "executable", python)
    assert aside(repo) == {"signature": 4}
    titles = {task["title"] for task in repo.api().task_list(limit=0)["items"]}
    assert titles == {f"task {n}" for n in range(1, _MANY - 1) if n != 40}
    assert answers and any(answers) == (python != "/usr/bin/false")


def test_the_helper_vouches_only_for_what_is_signed(repo):
    forger = Forger(repo)
    good = forger.line().encode()
    with closing(Helper()) as helper:
        helper.ask([None, b"", good.replace(b"forged", b"formed"), good, b"\xff"])
        assert helper.next_answer() == {3: forger.key.public}


def test_answers_keep_their_order_when_the_caller_takes_questions_back(repo):
    forger = Forger(repo)
    good = forger.line().encode()
    bad = good.replace(b"forged", b"formed")
    with closing(Helper()) as helper:  # which is still starting as they are asked
        for place in range(5):
            helper.ask([bad] * place + [good])
        answers = [helper.next_answer() for _ in range(5)]
    assert answers == [{place: forger.key.public} for place in range(5)]
