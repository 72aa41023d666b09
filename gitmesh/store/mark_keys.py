"""The key of every mark, and the type of its value.

The spelling of a key is stored in each clone, and must outlast an upgrade. A function that takes
`""` as its last argument gives the prefix of all such keys, for `Marks.under`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from gitmesh.store.mark_values import (
        Author,
        Baseline,
        Briefed,
        Directory,
        GitSettings,
        LastCheck,
        LateWrite,
        Look,
        MergeVerdict,
        Noted,
        NotifyFailure,
        Reading,
        Streak,
        SyncFailure,
        Trailers,
        Turn,
        TurnChanges,
        Verdict,
    )

T = TypeVar("T")


class Key(str, Generic[T]):
    """The key of a mark whose value is a `T`."""

    __slots__ = ()


# Dealings with the remote.

AUTO_SYNCED_AT: Key[int] = Key("auto-sync")
FETCHED_AT: Key[int] = Key("fetched")
MAIL_FETCH_FAILED_AT: Key[int] = Key("mail unfetched")
SYNC_FAILURE: Key[SyncFailure] = Key("sync error")
# Where the mesh is kept, once sync has seen that the mesh there is this workspace's.
KNOWN_ADDRESS: Key[str] = Key("remote")
# How many set-aside records a person has been told of.
SET_ASIDE_NOTED: Key[int] = Key("set aside, noted")


def first_seen(record: str) -> Key[int]:
    """The time that stands for a record's date, if that was in the future or by a slow clock."""
    return Key(f"seen {record}")


def clock_offset(public_key: str) -> Key[list[int]]:
    """How far a computer's time is ahead, or if negative behind, and the time that showed it."""
    return Key(f"clock of {public_key}")


def published_snapshot(ref: str) -> Key[str]:
    """The commit that was last pushed for a snapshot's ref, or "" once it has been deleted."""
    return Key(f"published {ref}")


def ignored_generation(number: int) -> Key[bool]:
    return Key(f"ignored generation {number}")


def refused_snapshot(ref: str) -> Key[str]:
    """The commit that the host last refused for a snapshot's ref, or "" for its deletion."""
    return Key(f"refused {ref}")


def mirror_warned(url: str) -> Key[bool]:
    """Set once a mirror push to this URL has been warned of."""
    return Key(f"mirrored {url}")


# A turn that is running, and its tally.


def turn(execution: str) -> Key[Turn]:
    return Key(f"turn {execution}")


def baseline(execution: str) -> Key[Baseline]:
    return Key(f"baseline {execution}")


def tally(run: str) -> Key[object]:
    """The prefix of all the keys of a turn's tally."""
    return Key(f"{run} ")


def tool_calls(run: str) -> Key[int]:
    return Key(f"{run} calls")


def tool_errors(run: str) -> Key[int]:
    return Key(f"{run} errors")


def files_written(run: str, event: str) -> Key[list[str]]:
    return Key(f"{run} wrote {event}")


def passes(run: str, command: str) -> Key[int]:
    return Key(f"{run} passed {command}")


def failures(run: str, command: str) -> Key[int]:
    return Key(f"{run} failed {command}")


def last_check(run: str) -> Key[LastCheck]:
    return Key(f"{run} last")


def ran_squash_merge(run: str) -> Key[bool]:
    return Key(f"{run} squashed")


def stop_cause(run: str) -> Key[str]:
    return Key(f"{run} cause")


def stop_reason(run: str) -> Key[str]:
    return Key(f"{run} reason")


def event_counted(event: str) -> Key[bool]:
    return Key(f"event {event}")


def execution_of_call(call: str) -> Key[str | None]:
    """The execution that is about to make a call to the MCP server, by the client's id for that."""
    return Key(f"call {call}")


def turn_ended_at(checkout: str, execution: str) -> Key[int]:
    return Key(f"ended {checkout} {execution}")


def usage_readings(conversation_key: str) -> Key[list[Reading]]:
    return Key(f"usage {conversation_key}")


def changes_of_turn(run: str) -> Key[TurnChanges]:
    return Key(f"changes {run}")


# What a conversation is doing.

STREAKS: Key[Streak] = Key("streak ")  # the prefix of them all


def activity(execution: str) -> Key[Noted]:
    return Key(f"activity {execution}")


def streak(execution: str, check: str) -> Key[Streak]:
    return Key(f"{STREAKS}{execution} {check}")


def woken_for(agent: str, record: str) -> Key[bool]:
    return Key(f"woken {agent} {record}")


def wakes_in_a_row(execution: str) -> Key[int]:
    """How often others have woken a conversation since a person last spoke to it."""
    return Key(f"wakes {execution}")


# What `notify.command` has been told.

NOTIFIED: Key[list[str]] = Key("notified")  # all that waited at the last look
NOTIFY_POKED_AT: Key[int] = Key("notify poked")  # when something began to wait, with no record
NOTIFY_FAILURE: Key[NotifyFailure] = Key("notify error")


# What has happened in a checkout.


def writers(checkout: str, path: str) -> Key[list[str]]:
    """The parties that have written a file since its last commit, in order."""
    return Key(f"writers {checkout} {path}")


def author(checkout: str, path: str) -> Key[Author]:
    return Key(f"author {checkout} {path}")


def late_write(name: str) -> Key[LateWrite]:
    """A write whose hook could not get the lock in time."""
    return Key(f"late write {name}")


def missing_at_start(execution: str) -> Key[list[str]]:
    """The files that had already been deleted when a scripted agent began to work."""
    return Key(f"missing {execution}")


def directory_of(checkout: str) -> Key[Directory]:
    return Key(f"directory {checkout}")


def other_meshes(conversation_key: str) -> Key[list[str]]:
    """The checkouts of other meshes in which a conversation has written."""
    return Key(f"other meshes {conversation_key}")


def has_written(execution: str | None, path: str) -> Key[bool]:
    return Key(f"written {execution} {path}")


def squashing_onto(git_dir: str) -> Key[str | None]:
    """The commit that HEAD named when the commit of a squash merge began."""
    return Key(f"squash {git_dir}")


def masked_check(party: str) -> Key[str]:
    """The last check whose exit status was hidden by a pipe, or by what came after it."""
    return Key(f"masked {party}")


def deferred_taint(conversation_key: str) -> Key[bool]:
    """Set when a conversation has read outside content, and a hook could not record that."""
    return Key(f"taint {conversation_key}")


# The target, and what has landed on it.

BRANCH_SETTINGS: Key[GitSettings] = Key("branch settings")
TRAILERS: Key[Trailers] = Key("trailers")


def is_busier(branch_tip: str, default_tip: str) -> Key[bool]:
    """Whether a branch has work that the default branch lacks, and is no older."""
    return Key(f"busier {branch_tip} {default_tip}")


def not_landed_on(record: str) -> Key[Look]:
    """How things stood when a change was last found not to have landed."""
    return Key(f"not landed {record}")


def branch_tips(record: str) -> Key[list[str]]:
    """The commits at which a change's branch has been seen since, as it may be deleted."""
    return Key(f"tips {record}")


def squashing(git_dir: str) -> Key[str]:
    """The newest commit of the squash merge that is being committed."""
    return Key(f"squashing {git_dir}")


def squashed_into(revision: str) -> Key[str]:
    """The commit that a hook saw being made by `git merge --squash` of a revision."""
    return Key(f"squashed {revision}")


def merge_verdict(revision: str) -> Key[MergeVerdict]:
    return Key(f"merges {revision}")


# How two checkouts' files merge.


def verdicts_of(checkout: str) -> Key[Verdict]:
    """The prefix of all of a checkout's verdicts."""
    return Key(f"verdict {checkout} ")


def verdict(checkout: str, other: str, path: str) -> Key[Verdict]:
    return Key(f"{verdicts_of(checkout)}{other} {path}")


def nothing_to_merge(checkout: str, other: str, path: str) -> Key[str]:
    """The state in which the other checkout was found to have no change to a file."""
    return Key(f"unchanged {checkout} {other} {path}")


def check_has_passed(key: str) -> Key[bool]:
    """A command has passed here as the check of a landing, so it is not mistyped."""
    return Key(f"check has passed {key}")


def landing_of(revision: str, tip: str) -> Key[str]:
    """The commit that brought a branch to a tip, or "" if none did."""
    return Key(f"landing of {revision} {tip}")


# What a caller has been told.


def briefed_up_to(execution: str | None) -> Key[Briefed]:
    return Key(f"cursor {execution}")


def told_of_lost_hold(hold: str) -> Key[bool]:
    """Set once a command has warned of the loss."""
    return Key(f"told {hold}")


def briefed_on_lost_hold(hold: str) -> Key[bool]:
    """Set once a brief has reported the loss."""
    return Key(f"briefed {hold}")


def briefed_on_capsule(hold: str) -> Key[bool]:
    return Key(f"briefed capsule {hold}")


def briefed_on_conversation(listener: str | None, other: str | None) -> Key[bool]:
    return Key(f"briefed {listener} {other}")


def told_of_overlap(listener: str, kind: str, agent: str, checkout: str, path: str) -> Key[bool]:
    return Key(f"told {listener} {kind} {agent} {checkout} {path}")


def told_of_conflict(listener: str, checkout: str, other: str, path: str) -> Key[int]:
    """At how many places the listener last heard that a file conflicts."""
    return Key(f"told {listener} conflict {checkout} {other} {path}")


def paused_for(overlap: Key[bool]) -> Key[bool]:
    """Set once the guard has paused a write for the overlap that `told_of_overlap` names."""
    return Key(f"paused {overlap}")


def stop_delayed_for(agent: str, message: str) -> Key[bool]:
    return Key(f"held {agent} {message}")


def briefed_on_words(listener: str | None, digest: str) -> Key[bool]:
    """Set once a brief has given a task's text, or a comment on it, in full."""
    return Key(f"briefed words {listener} {digest}")


def stop_delayed_by_work(hold: str) -> Key[bool]:
    """Set once an agent has heard that it was stopping with uncommitted work."""
    return Key(f"unsubmitted {hold}")


# Between a worker and the agent that it has launched.


def asked_summary(task: str) -> Key[str]:
    """The summary with which a task is to be submitted once it has passed."""
    return Key(f"summary {task}")


def pushed_by_worker(branch: str) -> Key[str]:
    """The commit at which a worker of this clone last pushed a branch."""
    return Key(f"worker pushed {branch}")


def launched_tainted(agent: str) -> Key[bool]:
    """Whether an agent's present launch runs tainted."""
    return Key(f"launched tainted {agent}")


def tool_calls_of_launch(agent: str) -> Key[list[int]]:
    """How many tool calls hooks have seen in an agent's present launch, and how many failed."""
    return Key(f"launch calls {agent}")
