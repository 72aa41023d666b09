"""What runs all day: hooks, commands and git itself. Each function gives rows of the table."""

import statistics
import time
from functools import cache, partial

from gitmesh.clients.git import HOOKS
from tests.bench import meshes, peers
from tests.bench.desk import COMMAND_FLOOR, HOOK_FLOOR, Desk
from tests.bench.history import FILES
from tests.bench.lab import Call
from tests.bench.report import Row, duration, ratio
from tests.support.world import Checkout

SMALL, MIDDLING, LARGE = 100, 10_000, 100_000
# A method of Desk, its name in the table, and its target against the floor.
HOOK_ROWS = [
    ("guard", "Guard hook", 1.6),
    ("repeated_write", "Repeated write", 1.6),
    ("prompt", "Prompt with nothing new", 1.6),
    ("first_write", "First write of a file", 2.5),
]
COMMAND_ROWS = [
    ("ready", "`task ready --limit 20`", 1.35),
    ("show", "`show`", 1.35),
    ("brief", "`brief`", 1.6),
    ("create", "`task create`", 1.8),
    ("send", "`mail send`", None),
    ("why", "`why`", None),
    ("search", "`search`", None),
]
_VIEW_ROWS = [
    ("digest", "`digest --since 14h`", None),
    ("log", "`log --since 14h`", None),
    ("tree", "`task list --tree --limit 20`", None),
    ("markdown", "`show --markdown`", None),
    ("line", "`why FILE:LINE`", None),
    ("commit", "`show COMMIT`", None),
]
_WORKING_ROWS = [
    ("status", "`status`", None),
    ("files", "`files`", None),
    ("work", "`work --dry-run`", None),
    ("submit", "`task submit`", None),
    ("import_plan", "`import plan` of 12 tasks", None),
]
_REBASED = 100


def new_desk(lab, size):
    checkout = lab.clone(lab.remote(size), "--remote", "origin", "--client", "claude")
    assert meshes.counted(checkout) >= size
    return Desk(checkout)


_desk = cache(new_desk)


def hooks(lab):
    return _against_floor_and_size(lab, HOOK_ROWS, "Hook floor", HOOK_FLOOR)


def turn(lab):
    """All the hooks of a turn's 50 tool calls. A floor is run after each, so noise hits both."""
    desk = new_desk(lab, MIDDLING)
    floor = Call(desk.checkout, HOOK_FLOOR)
    turns, floors = [], []
    for _ in range(max(lab.rounds // 3, 1)):
        pairs = [(lab.time(call), lab.time(floor)) for call in desk.turn()]
        turns.append(sum(hook for hook, _ in pairs))
        floors.append(50 * statistics.mean(each for _, each in pairs))
    desk.run(desk.hook("Stop"))
    assert desk.checkout.records("run.ended")[-1]["body"]["tool_calls"] == 50
    desk.check_health()
    what = "Hooks for a turn of 30 reads, 10 commands and 10 edits"
    yield ratio(what, statistics.median(turns), "50 hook floors", statistics.median(floors), 0.9)


def warnings(lab):
    """What another worktree adds to a write: of a file that it has changed, and of any other."""
    alone = _desk(lab, MIDDLING)
    apart, overlapping = (new_desk(lab, MIDDLING).beside_a_worktree() for _ in range(2))
    cases = {"alone": alone.first_write, "apart": apart.first_write}
    took = lab.medians(cases | {"judged": overlapping.judged_write})
    for desk in (alone, apart, overlapping):
        desk.check_health()
    against = ("In a lone checkout", took["alone"])
    yield ratio("First write that conflicts with another worktree", took["judged"], *against, 2)
    yield ratio("First write beside a worktree, with no overlap", took["apart"], *against, 1.05)


def commands(lab):
    return _against_floor_and_size(lab, COMMAND_ROWS, "Command floor", COMMAND_FLOOR)


def views(lab):
    return _against_floor_and_size(lab, _VIEW_ROWS, "Command floor", COMMAND_FLOOR)


def working(lab):
    return _against_floor_and_size(lab, _WORKING_ROWS, "Command floor", COMMAND_FLOOR)


def _against_floor_and_size(lab, actions, floor_name, floor):
    desks = {size: _desk(lab, size) for size in (SMALL, MIDDLING, LARGE)}
    growth = []
    for action, what, target in actions:
        cases = {size: getattr(desks[size], action) for size in (SMALL, LARGE)}
        if target:
            cases[MIDDLING] = getattr(desks[MIDDLING], action)
            cases["floor"] = lambda round: Call(desks[SMALL].checkout, floor)
        took = lab.medians(cases)
        if target:
            yield ratio(what, took[MIDDLING], floor_name, took["floor"], target)
        growth.append(ratio(f"{what}, at 100,000", took[LARGE], "At 100", took[SMALL], 1.25))
    for desk in desks.values():
        desk.check_health()
    yield from growth


def rivals(lab):
    desk = _desk(lab, LARGE)
    tasks = desk.checkout.json("task", "list", "--all", "--limit", "0")["items"]
    theirs = peers.cases(lab, tasks, desk.task)
    for action, target in (("ready", 0.8), ("show", 0.85), ("create", 1)):

        def ours(round, action=action):
            call = getattr(desk, action)(round)
            return call._replace(argv=(*peers.OFFLINE, *call.argv))

        cases = {peer: case for (name, peer), case in theirs.items() if name == action}
        took = lab.medians(cases | {"gitmesh": ours})
        best = min(cases, key=took.get)
        what = f"`{'show' if action == 'show' else f'task {action}'}`, at 10,000 tasks"
        yield ratio(what, took["gitmesh"], best, took[best], target)


def git(lab):
    """What gitmesh adds to git's own commands, against what the target allows it to add."""
    desk, apart = new_desk(lab, MIDDLING), _desk(lab, MIDDLING)
    pair = {"with": desk.checkout, "without": lab.clone(lab.mesh(MIDDLING))}
    yield _added(lab, pair, "`git add`", add, "a first-write hook", apart.first_write, 1)
    yield _added(lab, pair, "`git commit`", commit, "3 guard hooks", apart.guard, 3)

    pair = {"with": desk.checkout, "empty": _with_empty_hooks(lab.clone(lab.mesh(MIDDLING)))}
    for checkout in pair.values():
        _unhooked(checkout, "checkout", "-qfB", "main", "origin/main")
        _prepare_branches(checkout)
        checkout.commit({FILES[0]: "moved = True\n"})
    for what, command in [
        ("`git checkout`", _checkout),
        ("`git status`, repeated", _status),
        (f"A rebase of {_REBASED} commits", _rebase),
    ]:
        took = lab.medians({name: partial(command, each) for name, each in pair.items()})
        yield ratio(what, took["with"], "With empty hooks", took["empty"], 1.2)
    desk.check_health()


def _with_empty_hooks(checkout):
    """The least that any tool adds by having these hooks."""
    for name in HOOKS:
        hook = checkout.path / ".git/hooks" / name
        hook.write_text("#!/bin/sh\n")
        hook.chmod(0o755)
    return checkout


def _added(lab, pair, what, command, allowance, hook, times):
    """What our hooks add to a command may be `times` as long as the client's `hook` takes."""
    cases = {name: partial(command, checkout) for name, checkout in pair.items()}
    took = lab.medians({"hook": hook} | cases)
    added, room = took["with"] - took["without"], times * took["hook"]
    without = f"Without gitmesh: {duration(took['without'])}"
    target = f"+{duration(room)}: {allowance}"
    return Row(
        what, duration(took["with"]), without, f"{added * 1000:+.1f} ms", target, added <= room
    )


def _unhooked(checkout, *args):
    checkout.git("-c", "core.hooksPath=/dev/null", *args, env={"GITMESH_INSIDE": "1"})


def _prepare_branches(checkout):
    _unhooked(checkout, "checkout", "-qfb", "topic")
    for number in range(_REBASED):
        checkout.write({FILES[-1]: f"step = {number}\n"})
        _unhooked(checkout, "commit", "-qam", f"Step {number}")
    _unhooked(checkout, "checkout", "-q", "main")


def add(checkout, round):
    checkout.write({FILES[1200 + round]: "added = True\n"})
    return Call(checkout, ("git", "add", FILES[1200 + round]))


def commit(checkout, round):
    checkout.write({FILES[1400 + round]: "committed = True\n"})
    checkout.git("add", FILES[1400 + round])
    return Call(checkout, ("git", "commit", "-qm", "Change a file"))


def _checkout(checkout, round):
    return Call(checkout, ("git", "checkout", "-q", "main" if round % 2 else "topic"))


def _status(checkout, round):
    if round == 0:
        checkout.git("checkout", "-q", "main")
        time.sleep(1.1)  # git writes its index at each status while a file is as new as that
    checkout.git("status")
    return Call(checkout, ("git", "status"))


def _rebase(checkout, round):
    _unhooked(checkout, "checkout", "-qfB", "rebased", "topic")
    return Call(checkout, ("git", "rebase", "-q", "main"))


def conflicts(lab):
    statuses, found = in_ten_worktrees(lab)
    took = lab.medians({"status": statuses, "conflicts": found})
    what = "`conflicts`, 10 worktrees of 10,000 files"
    yield ratio(what, took["conflicts"], "`git status` in all ten", took["status"], 3)


def in_ten_worktrees(lab):
    """Return two cases: `git status` in each worktree, and `mesh conflicts`."""
    computer = lab.computer()
    main = Checkout(computer, computer.home / "repo")
    main.path.mkdir()
    main.git("init", "-q")
    names = [f"src/package_{number % 100}/module_{number}.py" for number in range(10_000)]
    meshes.write_code(main, names, 1)
    main.git("checkout", "-qf", "main")
    main.mesh("init", "--local", "--no-clients")
    checkouts = [main, *(main.worktree(f"tree-{number}") for number in range(1, 10))]
    for number, checkout in enumerate(checkouts):
        checkout.commit(dict.fromkeys(names[number * 10 :][:3], "committed\n"))
        checkout.write(dict.fromkeys(names[number * 10 + 5 :][:3], "uncommitted\n"))
    for checkout in checkouts[1:3]:
        checkout.write({names[-1]: f"{checkout.path.name}\n"})
    loop = 'for tree; do git -C "$tree" status; done'
    statuses = Call(main, ("sh", "-c", loop, "sh", *(checkout.path for checkout in checkouts)))
    found = Call(main, ("mesh", "conflicts"), status=3, check=lambda output: names[-1] in output)
    return lambda round: statuses, lambda round: found
