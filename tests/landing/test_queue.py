"""What lands, in which order, and what goes back."""

import random

import pytest

from gitmesh import Invalid
from tests.support.landing import edited

slow = pytest.mark.slow


def test_of_a_rename_and_a_new_call_only_one_lands(local):
    rename = local.submit("rename", {"defined": "new_name\n"})
    call = local.submit("call", {"calls": "old_name\n"})
    done = local.checkout.mesh("land", "--all", status=3)
    assert done.stderr.startswith("landing 2 tasks on the local main by merge; nothing is pushed\n")
    assert f"landed    {rename}" in done.stdout and f"failed    {call}" in done.stdout
    assert "    | undefined: old_name\n" in done.stdout

    assert (local.checkout.path / "defined").read_text() == "new_name\n"
    assert local.git("status", "--porcelain") == "" and local.files() == set()
    assert local.git("rev-parse", "main") in local.noted("passed")
    assert local.person.show(rename)["landed"] == local.git("rev-parse", "main")
    sent_back = local.person.show(call)
    assert (sent_back["status"], sent_back["owner_name"]) == ("active", local.agent)
    changes = sent_back["review"]["changes"]
    assert changes["source"] == "observed"
    assert f"together with {rename}" in changes["text"] and "undefined: old_name" in changes["text"]
    assert "undefined: old_name" in local.ann.brief()["text"]
    assert "observed, in a command of laptop-user" in local.checkout.mesh("show", call).stdout
    assert len(local.git("worktree", "list").splitlines()) == 2


def test_it_takes_the_approved_and_lands_exactly_their_commit(local):
    waiting = local.submit("waiting")
    approved = local.submit("approved")
    local.person.agent_add("bob")
    local.checkout.api("bob").task_review(waiting, approve=True)
    local.person.task_review(approved, approve=True)
    local.commit({"later": "1\n"})
    assert local.outcomes(all=False) == {approved: "landed"}
    assert local.files() == {"approved"} and "which is left out" in local.person.warnings[0]
    assert local.land(all=False) == {}
    assert local.land(approved)[approved]["reason"] == "it had landed already"
    assert len(local.noted("checked")) == 1


def test_bad_requests_move_nothing(local):
    task = local.begin("active")
    assert local.land(task)[task]["reason"] == "it is active, and not in review"
    with pytest.raises(Invalid, match="--all"):
        local.land(task, all=True)
    local.set(check=None)
    assert "no check is set" in local.checkout.mesh("land", status=1).stderr
    local.checkout.mesh("land", "--check", "true", "--as", local.agent, status=4)


@slow
@pytest.mark.parametrize("bad", [None, 0, 6, 15])
def test_sixteen_cost_one_run_and_with_one_bad_at_most_eight(local, bad):
    tasks = [local.submit("bad" if n == bad else f"good-{n}") for n in range(16)]
    items = local.land()
    expected = ["failed" if n == bad else "landed" for n in range(16)]
    assert [items[task]["outcome"] for task in tasks] == expected
    assert not any(item["broke_with"] for item in items.values())
    assert local.result["runs"] == len(local.noted("checked")) <= (1 if bad is None else 8)
    assert local.git("rev-parse", "main") in local.noted("passed")


@slow
def test_among_sixteen_the_partner_is_named_within_eight_runs(local):
    special = {3: {"defined": "new_name\n"}, 12: {"calls": "old_name\n"}}
    tasks = [local.submit(f"task-{n}", special.get(n)) for n in range(16)]
    assert local.land()[tasks[12]]["broke_with"] == [tasks[3]]
    assert len(local.noted("checked")) <= 8 and len(local.files()) == 14


@slow
def test_the_order_leaves_the_fewest_conflicts(local):
    both = {"text": edited(2, "both")["text"].replace("line 18\n", "both\n")}
    wide = local.submit("wide", both)
    top = local.submit("top", edited(2, "top"))
    bottom = local.submit("bottom", edited(18, "bottom"))
    before = local.git("for-each-ref")
    plan = local.land(dry_run=True)
    assert list(plan) == [top, bottom, wide]
    assert plan[top]["reason"] == f"before {wide}, to leave the fewest conflicts"
    assert local.git("for-each-ref") == before and local.noted("checked") == []

    items = local.land()
    assert [item["outcome"] for item in items.values()] == ["landed", "landed", "conflict"]
    assert items[wide]["conflicts"] == [{"path": "text", "lines": [[2, 2], [18, 18]]}]
    assert items[wide]["broke_with"] == [top, bottom]
    assert "text (lines 2, 18)" in local.person.show(wide)["review"]["changes"]["text"]


@slow
def test_a_conflict_names_only_the_tasks_that_cause_it(local):
    rival = local.submit("rival", edited(2, "rival"))
    local.submit("stacked", start="rival")
    local.submit("far", edited(10, "far"))
    loser = local.submit("loser", edited(2, "loser"))
    stale = local.submit("stale", edited(18, "stale"))
    local.checkout.commit(edited(18, "main"))
    items = local.land()
    assert items[loser]["broke_with"] == [rival]
    assert items[stale]["reason"] == "it conflicts with main in text (line 18)"


@slow
def test_a_file_in_the_place_of_a_folder_is_a_conflict_in_the_plan(local):
    file, folder = local.submit("one", {"x": "1\n"}), local.submit("two", {"x/y": "1\n"})
    plan = local.land(dry_run=True)
    assert f"before {folder}" in plan[file]["reason"] and plan[folder]["broke_with"] == [file]


@slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_in_random_queues_the_tip_passes_and_nobody_is_blamed_wrongly(local, method):
    rng = random.Random(method)
    local.set(method=method)
    kinds = {}
    changes = {
        "bad": {"bad": ""},
        "rename": {"defined": "new_name\n"},
        "call": {"calls": "old_name\n"},
        "left": edited(2, "left"),
        "right": edited(2, "right"),
    }
    for kind in rng.sample([*changes, *(f"good-{n}" for n in range(5))], 10):
        kinds[local.submit(kind, {f"by-{kind}": ""} | changes.get(kind, {}))] = kind
    outcomes = {kinds[task]: outcome for task, outcome in local.outcomes().items()}
    assert local.git("rev-parse", "main") in local.noted("passed")
    landed = {f"by-{kind}" for kind, outcome in outcomes.items() if outcome == "landed"}
    assert local.files() - {"calls"} == landed
    assert sorted([outcomes.pop("rename"), outcomes.pop("call")]) == ["failed", "landed"]
    assert sorted([outcomes.pop("left"), outcomes.pop("right")]) == ["conflict", "landed"]
    assert outcomes.pop("bad") == "failed" and set(outcomes.values()) == {"landed"}


@slow
def test_a_conflict_with_a_task_that_fails_is_none(local):
    bad = local.submit("bad", edited(2, "bad") | {"bad": ""})
    good = local.submit("good", edited(2, "good"))
    assert local.outcomes() == {bad: "failed", good: "landed"}


@slow
def test_dependencies_go_first_and_hold_what_comes_after(local):
    second = local.submit("second", {"calls": "added\n"}, priority=0)
    first = local.submit("first", {"defined": "old_name\nadded\n"})
    bad = local.submit("bad")
    after_bad = local.submit("after-bad")
    local.person.task_update(second, after=[first])
    local.person.task_update(after_bad, after=[bad])
    assert f"comes after {first}" in local.land(second)[second]["reason"]
    outcomes = local.outcomes()
    assert outcomes == {first: "landed", second: "landed", bad: "failed", after_bad: "postponed"}
    assert list(outcomes)[:2] == [first, second] and local.status(after_bad) == "review"


@slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_stack_lands_from_the_bottom(local, method):
    local.set(method=method)
    lower = local.submit("lower", edited(2, "lower"))
    middle = local.submit("middle", edited(2, "middle"), start="lower", priority=0)
    upper = local.submit("upper", edited(2, "upper"), start="middle")
    postponed = local.land(middle)[middle]
    assert (
        postponed["outcome"] == "postponed" and f"contains work of {lower}" in postponed["reason"]
    )
    assert list(local.outcomes(middle, lower).items()) == [(lower, "landed"), (middle, "landed")]
    assert local.outcomes() == {upper: "landed"}
    assert (local.checkout.path / "text").read_text() == edited(2, "upper")["text"]
    assert len(local.git("rev-list", "--first-parent", "main").split()) == 4


@slow
@pytest.mark.parametrize("state", ["active", "moved on", "dropped"])
def test_work_that_was_never_submitted_does_not_ride_along(local, state):
    local.person.agent_add("bob")
    bobs = local.checkout.worktree("bobs")
    unfinished = local.person.task_create("unfinished")["id"]
    bobs.api("bob").task_start(unfinished)
    bobs.commit({"half": "1\n"})
    stacked = local.submit("stacked", start="bobs")
    if state == "moved on":
        bobs.commit({"half": "2\n"})
    elif state == "dropped":
        bobs.api("bob").task_submit()
        local.person.task_close(unfinished, drop=True)
    assert f"contains work of {unfinished}" in local.land()[stacked]["reason"]
    assert local.files() == set()


def test_a_task_is_not_held_by_the_one_that_was_begun_on_top_of_it(local):
    done = local.submit("done")
    local.begin("next", start="done")
    local.commit({"next": "1\n"})
    assert local.outcomes() == {done: "landed"} and local.files() == {"done"}


@slow
def test_a_target_that_fails_blames_nobody_and_takes_only_its_repair(local):
    local.checkout.commit({"bad": "1\n"})
    innocent = local.submit("innocent")
    assert local.outcomes() == {innocent: "postponed"} and local.result["target_failed"]
    assert local.status(innocent) == "review"
    tip = local.git("rev-parse", "main")
    assert f"Target main fails its check at {tip[:12]}" in local.checkout.mesh("status").stdout
    local.land()
    assert local.person.attempt_list()["total"] == 1

    worse = local.submit("bad-too")
    repair = local.submit("repair", {"bad": None})
    assert local.outcomes() == {innocent: "landed", worse: "failed", repair: "landed"}
    assert local.person.status()["failed_tip"] is None


@slow
def test_a_mistyped_check_does_not_mark_the_target(local):
    task = local.submit("one")
    assert local.outcomes(check="test -e tpyo") == {task: "postponed"}
    assert local.person.status()["failed_tip"] is None
    assert local.person.attempt_list()["total"] == 0  # so no teammate hears of it

    local.set(check="test -e tpyo")
    local.land()
    assert local.person.status()["failed_tip"]
    local.set(check="true")
    assert local.person.status()["failed_tip"] is None

    assert local.outcomes(check="test -e one") == {task: "landed"}
    local.checkout.git("switch", "-q", "main")
    local.checkout.commit({"one": None})
    local.submit("two")
    local.land(check="test -e one")
    assert local.person.status()["failed_tip"]["target"] == "main"


@slow
def test_a_partner_is_named_in_the_landing_that_repairs_the_target(local):
    local.checkout.commit({"bad": "1\n"})
    local.submit("innocent")
    local.submit("repair", {"bad": None})
    call = local.submit("call", {"calls": "old_name\n"})
    rename = local.submit("rename", {"defined": "new_name\n"})
    assert local.land()[rename]["broke_with"] == [call] and local.result["target_failed"]
    assert local.files() == {"innocent", "calls"}


@slow
def test_status_goes_by_the_projects_check_on_the_clean_tip(local):
    local.set(check="test -e ../ready")
    local.person.run(["false"])
    local.checkout.write({"dirty": ""})
    local.person.run(["test", "-e", "../ready"])
    local.checkout.write({"dirty": None})
    assert local.person.status()["failed_tip"] is None
    local.person.run(["test", "-e", "../ready"])
    assert local.person.status()["failed_tip"]["target"] == "main"
    local.checkout.write({"../ready": ""})
    local.person.run(["test", "-e", "../ready"])
    assert local.person.status()["failed_tip"] is None


@slow
@pytest.mark.parametrize("trouble", ["missing", "slow", "setup"])
def test_a_check_that_gives_no_verdict_is_nobodys_fault(local, trouble):
    tasks = [local.submit("one"), local.submit("two")]
    if trouble == "setup":
        local.person.config_set("work.setup", "false")
    else:
        local.set(timeout="1s", check={"missing": "no-such-check", "slow": "sleep 100"}[trouble])
    assert local.outcomes() == dict.fromkeys(tasks, "unchecked")
    assert [local.status(task) for task in tasks] == ["review", "review"]
    assert local.files() == set() and local.person.status()["failed_tip"] is None


@slow
def test_one_task_without_a_verdict_does_not_stop_the_others(local):
    odd, fine = local.submit("odd"), local.submit("fine")
    outcomes = local.outcomes(check="if test -e odd; then no-such-program; fi")
    assert outcomes == {odd: "unchecked", fine: "landed"} and local.status(odd) == "review"


@slow
def test_each_run_gets_a_clean_worktree_and_the_setup(local):
    local.checkout.commit({".gitignore": "built\n.env\n", ".worktreeinclude": ".env\n"})
    local.checkout.write({".env": "x\n"})
    local.person.config_set("work.setup", "mkdir built && echo more >> text && cp .env built")
    bad, good = local.submit("bad"), local.submit("good")
    assert local.outcomes() == {bad: "failed", good: "landed"}
    assert local.git("diff", "main~", "main", "--name-only") == "good"


@slow
def test_secrets_in_the_output_are_masked(local):
    task = local.submit("bad")
    mesh = local.checkout.api(env={"DEPLOY_TOKEN": "hunter2hunter2"})
    result = mesh.land([task], check='echo "$DEPLOY_TOKEN"; test ! -e bad')
    assert result["items"][0]["output"] == "[masked]"
    assert "hunter2" not in str(local.checkout.records())
