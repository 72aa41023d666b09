"""This checkout against the last release. They take turns, so that noise hits both."""

import copy
from functools import partial
from statistics import median

from tests.bench import everyday, scale
from tests.bench.everyday import LARGE
from tests.bench.lab import PROJECT, fetch
from tests.bench.report import ratio

_TARGET = 1
_CLOSE = ("guard", "repeated_write", "prompt")  # so near the release that they need more rounds


def last_release(lab):
    commit = (PROJECT / ".ci/releases").read_text().split()[-1]
    labs = {"now": lab, "then": _lab_of(lab, commit)}

    def row(what, cases, **options):
        """The median of each round's own ratio, since the machine's speed drifts between rounds."""
        times = lab.pairs(cases["now"], cases["then"], **options)
        then = median(then for _, then in times)
        now = then * median(now / then for now, then in times)
        return ratio(f"{what}, beside the release", now, commit, then, _TARGET)

    desks = {when: everyday.new_desk(each, LARGE) for when, each in labs.items()}
    for action, what, _ in everyday.HOOK_ROWS + everyday.COMMAND_ROWS:
        rounds = lab.rounds * (5 if action in _CLOSE else 1)
        cases = {when: getattr(desk, action) for when, desk in desks.items()}
        yield row(what, cases, rounds=rounds)
    for what, command in (("`git add`", everyday.add), ("`git commit`", everyday.commit)):
        yield row(what, {when: partial(command, desk.checkout) for when, desk in desks.items()})
    for desk in desks.values():
        desk.check_health()

    yield row("`conflicts`", {when: everyday.in_ten_worktrees(labs[when])[1] for when in labs})
    syncs = {when: scale.exchange(each, LARGE) for when, each in labs.items()}
    for way, before in (("Sending", "Receiving"), ("Receiving", "Sending")):
        cases = {when: _after(lab, syncs[when][before], syncs[when][way]) for when in labs}
        yield row(f"{way} 10 records", cases)
    first_uses = {when: scale.first_index(each, LARGE) for when, each in labs.items()}
    yield row("A first index", first_uses, rounds=max(lab.rounds // 9, 1), warm_up=0)


def _after(lab, first, case):
    """Return a case that runs another first. That one's count of records is not checked."""

    def both(round):
        lab.time(first(0))
        return case(round)

    return both


def _lab_of(lab, commit):
    """Return a lab that shares this one's meshes, and has an earlier commit installed."""
    source = lab.world.path / commit
    fetch("git", "clone", "-q", "--no-checkout", PROJECT, source)
    fetch("git", "-C", source, "checkout", "-q", commit)
    other = copy.copy(lab)
    other.bin = lab.cache / f"venv-{commit}" / "bin"
    other.install(source)
    return other
