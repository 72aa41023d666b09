"""`mesh purge` removes words for good, and changes no state."""

import json

import pytest

from gitmesh import Invalid, NotFound
from gitmesh.records import masking
from tests.support import beads, plans
from tests.support.conversation import Conversation, with_client
from tests.support.generations import SECRET, exported, leave_something_to_compact, refs, traces

MASK = "[purged]"


def state(mesh):
    """What the mesh shows, with the secret masked."""
    tasks = [mesh.show(each["id"]) for each in mesh.task_list(all=True)["items"]]
    mail = [each | {"recipient_last_seen": None} for each in mesh.mail_inbox()["items"]]
    shown = [tasks, mesh.decision_list(all=True), mesh.attempt_list(), mail]
    return json.loads(json.dumps(shown).replace(SECRET, MASK))


def failing(clone):
    return [each["fix"] for each in clone.api().status()["checks"] if not each["ok"]]


@pytest.mark.slow
def test_a_match_goes_from_every_clone_and_nothing_else_changes(world, origin, laptop, desktop):
    talk = Conversation(with_client(desktop), "one").begin()
    talk.browse()
    desktop.api().config_set("outbox.hold", "none")
    task = talk.mesh.task_create(f"Use {SECRET} to log in", description="Keep me")["id"]
    talk.mesh.task_start(task)
    talk.mesh.task_comment(task, f'It is "{SECRET}"\nindeed')
    talk.mesh.attempt_add(f"Tried {SECRET}", task=task, share=True)
    talk.mesh.claim_add([f"{SECRET}.txt"])
    talk.write("notes.txt", SECRET)
    talk.stop()
    desktop.api().task_close(task, result=f"Worked with {SECRET}")
    desktop.api().decision_add(f"Always use {SECRET}")
    talk.mesh.mail_send("desktop-user", f"Psst: {SECRET}")
    listing = world.computer("listing").clone(origin)
    for clone in (desktop, listing, laptop, listing):
        clone.api().sync()
    listing.api().computer_trust("laptop")
    desktop.api().sync()
    desktop.git("fetch", "-q")
    (desktop.path / ".git/mesh/hook-errors.log.old").write_text(f"failed on {SECRET}\n")
    before = state(desktop.api())
    unsent = desktop.api().decision_add("Unsent")["id"]

    purged = laptop.api().purge(match=f"\ufeff{SECRET}\r\n")
    assert purged["done"] and len(purged["records"]) == 7
    assert traces(laptop) == traces(origin) == []

    listing.api().sync()
    assert traces(listing) == [] and failing(listing) == []

    mesh = desktop.api()
    mesh.sync()
    assert "mesh purge --follow" in failing(desktop) and "objects" in traces(desktop)
    assert len(mesh.purge_follow(dry_run=True)["records"]) == 7
    assert mesh.purge_follow()["done"]
    assert traces(desktop) == [] and "mesh purge --follow" not in failing(desktop)

    laptop.api().sync()
    shown = laptop.api().show(task)
    assert (shown["title"], shown["status"]) == (f"Use {MASK} to log in", "done")
    assert shown["by"] == talk.me["id"] and shown["tainted"]
    after = state(mesh)
    after[1]["items"] = [each for each in after[1]["items"] if each["id"] != unsent]
    after[1]["total"] -= 1
    assert after == before
    newcomer = world.computer("newcomer").clone(origin)
    assert failing(newcomer) == [] and newcomer.api().show(unsent)["text"] == "Unsent"
    assert newcomer.api().show(task)["comments"] == shown["comments"]


@pytest.mark.slow
def test_it_reaches_archives_and_a_second_purge_keeps_the_first(origin, laptop, desktop):
    mesh = laptop.api()
    claim = leave_something_to_compact(laptop, f"{SECRET}.py")
    other = leave_something_to_compact(laptop, "other.py")
    task = mesh.task_create(f"{SECRET} and another-secret")["id"]
    for clone in (laptop, desktop):
        clone.api().sync()
    mesh.compact(older_than="0s")
    places = {each["entity"]: each["place"] for each in mesh.purge(match=SECRET)["records"]}
    assert (places[claim], places[task]) == ("archive", "mesh")
    mesh.purge(match="another-secret")
    assert other in "".join(exported(mesh, all=True))

    desktop.api().purge_follow()  # which was offline through all three
    assert desktop.api().show(task)["title"] == f"{MASK} and {MASK}"
    desktop.api().sync()
    assert other not in "".join(exported(desktop.api()))
    for checkout in (laptop, desktop, origin):
        assert traces(checkout) == traces(checkout, "another-secret") == []


def test_an_id_masks_that_records_words_and_a_retry_does_not_bring_them_back(repo):
    mesh = repo.api()
    task = mesh.task_create("First", description=SECRET, labels=["api"], key="k")["id"]
    mesh.task_update(task, title=f"Now {SECRET}")
    kept = mesh.task_comment(task, "Harmless")["comment"]
    leaked = mesh.task_comment(task, SECRET, key="k")["comment"]
    hold = mesh.task_start(task) and repo.records("task.started")[0]["id"]
    for useless in ("t-000000000000", hold, ""):
        with pytest.raises(NotFound, match="no record"):
            mesh.purge([leaked, useless])
    mesh.purge([task.upper(), leaked[:8]])
    mesh.task_create("First", description=SECRET, labels=["api"], key="k")
    mesh.task_comment(task, SECRET, key="k")
    shown = mesh.show(task)
    assert (shown["title"], shown["labels"], shown["status"]) == (MASK, ["api"], "active")
    assert {each["id"]: each["text"] for each in shown["comments"]} == {
        kept: "Harmless",
        leaked: MASK,
    }
    assert traces(repo) == []


def test_importing_again_does_not_bring_it_back(repo):
    plan = f"- [ ] Log in with {SECRET}\n  labels: {SECRET}\n- [ ] {SECRET}\n  verify: x {SECRET}\n"
    comment = {"author": "ann", "text": SECRET, "created_at": beads.day(1)}
    rows = [beads.issue("bd-1", description=SECRET, comments=[comment]), beads.memory("k", SECRET)]
    plans.load(repo, plan)
    beads.load(repo, *rows)
    repo.api().purge(match=SECRET)
    plans.load(repo, plan + "- [ ] New\n")
    beads.load(repo, rows[0] | {"updated_at": beads.day(2), "priority": 0}, rows[1])
    assert set(plans.by_title(repo)) == {f"Log in with {MASK}", MASK, "New", "Title of bd-1"}
    assert plans.by_title(repo)["Title of bd-1"]["priority"] == 0
    assert traces(repo) == []


def test_a_snapshot_that_nobody_has_applied_goes_only_if_named(origin, laptop):
    ann, mesh = laptop.agent("ann"), laptop.api()
    laptop.agent("bob")
    task = ann.task_start(mesh.task_create("Task")["id"])["id"]
    laptop.write({"notes.txt": f"{SECRET}\n"})
    handoff = ann.handoff_create(task, to="bob", with_changes=True)["id"]
    mesh.sync()
    ref = f"refs/mesh-wip/{handoff}"
    assert mesh.purge(match=SECRET)["snapshots_kept"] == [handoff]
    said = laptop.mesh("purge", "--match", "-", "--yes", input=SECRET).stdout
    assert f"mesh purge {handoff}" in said and "rotated" in said
    assert "nothing to purge" not in said
    assert ref in refs(origin) and ref in refs(laptop)
    assert mesh.purge([handoff])["snapshots"] == [handoff]
    mesh.sync()
    assert traces(origin) == traces(laptop) == []
    assert laptop.api("bob").handoff_check(handoff)["state"] == "blocked"  # it lacks the changes


def test_a_held_draft_is_masked_without_a_new_generation(repo):
    ann = repo.agent("ann")
    repo.api().config_set("outbox.hold", "all")
    ann.mail_send("laptop-user", f"Psst: {SECRET}")
    purged = repo.api().purge(match=SECRET)
    assert (purged["generation"], purged["done"]) == (None, True)
    assert traces(repo) == []
    [draft] = repo.api().outbox_list()["items"]
    repo.api().outbox_release([draft["id"]])
    assert [each["body"] for each in repo.api().mail_inbox()["items"]] == [f"Psst: {MASK}"]


def test_what_cannot_be_purged_is_refused_and_nothing_changes(repo):
    repo.agent("long-agent-name")
    before = repo.git("for-each-ref")
    refusals = {"short": "under 8", "x" * 70_000: "64 KiB", "long-agent-name": "would not count"}
    for match, cause in refusals.items():
        with pytest.raises(Invalid, match=cause):
            repo.api().purge(match=match)
    assert repo.git("for-each-ref") == before


def test_the_command_never_prints_the_text_and_says_what_is_out_of_reach(laptop):
    task = laptop.api().task_create(f"Use {SECRET}")["id"]
    assert "stdin" in laptop.mesh("purge", "--match", SECRET, status=1).stderr
    refused = laptop.mesh("purge", "--match", "-", input=SECRET, status=1)
    assert task in refused.stderr and "--yes" in refused.stderr
    done = laptop.mesh("purge", "--match", "-", "--yes", input=SECRET)
    for said in ("must still be rotated", "unreferenced objects", "until it syncs"):
        assert said in done.stdout
    assert SECRET not in done.stdout + done.stderr + refused.stderr


@pytest.mark.parametrize(
    ("original", "secret"),
    [
        ("a hunter2-x b hunter2-x", "hunter2-x"),
        ("key:\r\nline one\r\nline two.", "line one\nline two"),
        ('päss"wörd\\日本', 'päss"wörd\\日本'),
    ],
)
def test_a_clone_works_out_what_was_masked(original, secret):
    found = masking.Secret([secret])
    assert found.is_in_line(json.dumps({"body": {"text": original}}).encode())
    masked = found.masked(original)
    assert masking.may_have_been(masked, original) and not found.is_in(masked)
    assert masking.Secret(masking.removed_texts(original, masked)).texts == [secret]


@pytest.mark.slow
def test_a_purge_that_a_later_generation_has_ignored_is_named(laptop, desktop):
    task = laptop.api().task_create(f"Use {SECRET}")["id"]
    leave_something_to_compact(laptop)
    for clone in (laptop, desktop, laptop):
        clone.api().sync()
    laptop.api().computer_distrust("desktop")
    desktop.api().purge(match=SECRET)
    assert laptop.api().compact(older_than="0s")["generation"] == 3
    mesh = desktop.api()
    mesh.sync()
    assert any("ignored a purge" in each and task in each for each in mesh.warnings)
    mesh.purge([task])
    assert SECRET not in "".join(exported(mesh, all=True))
