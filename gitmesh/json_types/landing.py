"""What `land` and `conflicts --check` return."""

from typing import Literal, TypedDict

from gitmesh.json_types.common import InCheckout, Listing

Method = Literal["merge", "squash", "rebase"]
# A task that ends in `conflict` or `failed` has been sent back. After the others it is in review
# still, unless it has landed. `planned` is a dry run's.
Outcome = Literal["landed", "proposed", "planned", "conflict", "failed", "unchecked", "postponed"]


class ConflictingFile(TypedDict):
    path: str
    lines: list[list[int]]  # the first and last of the task's lines in each conflict


class TaskOutcome(TypedDict):
    task: str
    title: str
    tainted: bool
    outcome: Outcome
    reason: str  # in the mesh's words
    revision: str | None  # that was submitted
    commit: str | None  # that landed it
    link: str | None  # of its pull request
    conflicts: list[ConflictingFile]
    broke_with: list[str]  # the tasks of this run that it conflicted or failed with
    output: str | None  # the end of what the check printed


class Landing(Listing[TaskOutcome]):
    target: str
    push: bool
    method: Method
    runs: int  # of the check
    target_failed: bool  # the check was run on the target alone, and failed


class CheckedWork(InCheckout):
    agent: str | None  # who works there
    agent_name: str | None


class LeftOutWork(CheckedWork):
    reason: str


class Breakage(TypedDict):
    """Checkouts that pass apart, and fail together."""

    members: list[CheckedWork]
    output: str


class CheckedTogether(TypedDict):
    checked: list[CheckedWork]
    left_out: list[LeftOutWork]
    breakages: list[Breakage]
    no_verdict: str | None  # what happened, if a run could not start or timed out
    target_failed: bool
    runs: int
