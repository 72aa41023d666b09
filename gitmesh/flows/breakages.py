"""`mesh conflicts --check`: finding unfinished work that passes apart and fails together.

Each checkout's files are read into a commit that no ref names. No checkout is changed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, callers, checkouts, executions
from gitmesh.domain.memory import commands
from gitmesh.domain.tasks import submissions, targets, tasks
from gitmesh.flows import check_command, checking, shell
from gitmesh.flows.breakage_search import CheckoutWork, Search
from gitmesh.flows.checker import Checker, Report, say_nothing
from gitmesh.gate import Gate
from gitmesh.git import integration, linked_worktrees, refs, snapshot, worktree
from gitmesh.git.repo import GitError
from gitmesh.records import ids

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import MessageSent
    from gitmesh.json_types.landing import Breakage, CheckedTogether, CheckedWork, LeftOutWork

_OUTPUT_SENT = 1500  # characters, from its end


def check(gate: Gate, given: str | None, report: Report | None) -> CheckedTogether:
    """Check this computer's unfinished checkouts together, and tell those that break each other."""
    callers.require_person(gate.caller)
    command = check_command.require(gate.repo, gate.store.config, given)
    gate.notice_landings()
    with gate.read() as tx:
        target = targets.require(tx)
        base = targets.newest_tip(tx, target)
        works = _unfinished(tx, base)
    name = target.name_at(base)
    with linked_worktrees.scratch(gate.repo, base) as scratch:
        checker = Checker(gate, scratch, command, report or say_nothing)
        search = Search(checker, base, text.word(name))
        works = search.mergeable(works)
        found = search.breaking_sets([work for work in works if not work.left_out])
        trees = [search.tree_of(members) for members, _ in found]
        target_failed = checker.record_verdict_on_target(base, name)
    with gate.write() as tx:
        breakages = [
            _mail_members(tx, members, ran, tree)
            for (members, ran), tree in zip(found, trees, strict=True)
        ]
        return {
            "checked": [_describe(tx, work) for work in works if not work.left_out],
            "left_out": [_describe_left_out(tx, work) for work in works if work.left_out],
            "breakages": breakages,
            "no_verdict": search.no_verdict,
            "target_failed": target_failed,
            "runs": checker.runs,
        }


def _unfinished(tx: Tx, base: str) -> list[CheckoutWork]:
    found = []
    for checkout, repo in checkouts.local(tx).items():
        checkouts.name_by_folder(tx, checkout, repo)
        _, revision = refs.head(repo)
        submitted = submissions.at_revisions(tx, [revision] if revision else [])
        agent = executions.last_agent_in(tx, checkout)
        if agent is None and submitted:
            agent = submitted[-1].by
        work = CheckoutWork(checkout=checkout, repo=repo, agent=agent)
        closed = [task for each in submitted if (task := tasks.get(tx, each.task))]
        is_finished = any(task.is_closed_and_landed for task in closed)
        try:
            if revision is None:
                continue
            if worktree.mid_operation(repo):
                work.left_out = "it is in the middle of a merge or rebase"
            elif worktree.status(repo).changed:
                work.commit, _ = snapshot.take(repo, lambda path: False)
            elif is_finished or refs.is_ancestor(tx.repo, revision, base):
                continue
            else:
                work.commit = revision
            if work.commit and repo.common_dir != tx.repo.common_dir:
                integration.copy_commit(tx.repo, repo, work.commit)
        except GitError:
            work.left_out = "git cannot read it"
        found.append(work)
    return found


def _mail_members(tx: Tx, members: list[CheckoutWork], ran: shell.Ran, tree: str) -> Breakage:
    """Mail each agent of a set that fails together, once for the same files."""
    output = commands.masked_tail(tx, ran.output)
    what_happened, _ = text.mask_values(checking.what_happened(ran), tx.repo.env)
    for work in members:
        if work.agent is None:
            continue
        others = ", ".join(_name_work(tx, other) for other in members if other is not work)
        said = (
            f"Your work in {text.word(checkouts.folder_name(work.repo))} passes alone, and fails"
            f" together with {others}: {what_happened}. Agree with them on who changes what."
        )
        if output:
            said += f"\n\nThe output ended with:\n{output[-_OUTPUT_SENT:]}"
        message = ids.derive(ids.MESSAGE, "breakage", work.agent, work.checkout, tree)
        body: MessageSent = {"to": work.agent, "body": said}
        change = kinds.MESSAGE_SENT.of(message, body)
        tx.record(change, id=message, mailbox=work.agent, source="observed")
    return {"members": [_describe(tx, work) for work in members], "output": output}


def _name_work(tx: Tx, work: CheckoutWork) -> str:
    where = text.word(checkouts.folder_name(work.repo))
    if work.agent is None:
        return f"the work in {where}"
    return f"{agents.word(tx, work.agent)}'s in {where}"


def _describe(tx: Tx, work: CheckoutWork) -> CheckedWork:
    return {
        "checkout": work.checkout,
        "checkout_name": checkouts.folder_name(work.repo),
        "agent": work.agent,
        "agent_name": agents.optional_name(tx, work.agent),
    }


def _describe_left_out(tx: Tx, work: CheckoutWork) -> LeftOutWork:
    return {**_describe(tx, work), "reason": work.left_out}
