"""`mesh land --propose`: pushing a checked branch, and opening a pull request for it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile
from itertools import pairwise
from typing import TYPE_CHECKING

from gitmesh import files, text
from gitmesh.domain.core import kinds
from gitmesh.domain.memory import commands
from gitmesh.domain.tasks import submissions
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid, NotFound, Unreachable
from gitmesh.flows import shell
from gitmesh.flows.checker import Report
from gitmesh.flows.landing import destinations, messages, moving
from gitmesh.flows.landing.destinations import Destination
from gitmesh.flows.landing.entries import Entry, named, undecided
from gitmesh.gate import Gate
from gitmesh.git import refs, remotes, settings, task_branches
from gitmesh.records import clock, limits

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import Proposal, TaskCommented

_PLACEHOLDER = r"\{(title|body|body_file|branch|base|task)\}"
_BY_HOST = {"github": "gh pr create", "gitlab": "glab mr create"}
# What follows a command that has no placeholders of its own.
_GH_ARGUMENTS = "--head {branch} --base {base} --title {title} --body-file {body_file}"
_GLAB_ARGUMENTS = (
    "--source-branch {branch} --target-branch {base} --title {title} --description {body} --yes"
)
_SUMMARY_SHOWN = 20_000  # characters; the hosts limit a body, and the system an argument
_SET_IT = "`mesh config set land.propose COMMAND` names one"


class Proposer:
    """Opens pull requests. It refuses at once if the program that does so is not installed."""

    def __init__(self, gate: Gate, destination: Destination, report: Report) -> None:
        assert destination.target.remote
        self._gate = gate
        self._remote = destination.target.remote
        self._base = destination.target.branch
        self._report = report
        self._folder = gate.repo.root or gate.repo.git_dir
        self._words = _parse(gate.store.config.land_propose or self._default_command())
        program = self._words[0]
        if os.sep in program:
            program = os.path.join(self._folder, program)
        if not shutil.which(program, path=gate.repo.env.get("PATH")):
            missing = f"{text.word(self._words[0])}, which opens the pull request, is not installed"
            raise NotFound(missing, f"install it, or use another program: {_SET_IT}")

    def _default_command(self) -> str:
        url = settings.get(self._gate.repo, f"remote.{self._remote}.url") or ""
        url = text.without_credentials(url)
        host = re.split(r"[:/]", url.rpartition("://")[2])[0].lower()
        for clue, command in _BY_HOST.items():
            if clue not in host:
                continue
            if len(remotes.names(self._gate.repo)) > 1:  # the program would choose, or ask
                return f"{command} --repo {shlex.quote(url)}"
            return command
        raise Invalid(f"no command is known to open a pull request on {self._remote}", _SET_IT)

    def decide_without_check(self, entries: list[Entry]) -> None:
        """Decide the entries that have a pull request already, or that must wait for another."""
        for entry in undecided(entries):
            proposal = entry.task.proposal
            if proposal and proposal["revision"] == entry.revision:
                entry.link = proposal["link"]
                entry.decide("proposed", "it had been proposed already")
            elif entry.needs:
                entry.decide(
                    "postponed", f"it needs {named(entry.needs)}; propose it once that lands"
                )

    def propose(self, entry: Entry) -> None:
        """Push an entry that has passed, run the command, and record the link."""
        entry.commit = None
        try:
            branch = self._branch_for(entry)
        except Unreachable as error:
            entry.decide("postponed", f"it passed, but {error.message}")
            return
        self._report(f"pushing {text.word(branch)}, and proposing {entry.id}")
        if refusal := moving.push(self._gate, self._remote, entry.revision, branch):
            entry.decide(
                "postponed", f"it passed, but the push to {text.word(branch)} failed ({refusal})"
            )
            return
        ran = self._run(entry.task, branch)
        link = _link(ran.output)
        earlier = entry.task.proposal
        # The hosts refuse a second request for a branch. The push has brought the first up to date.
        if not ran.passed and "already exists" not in ran.output:
            program = text.word(self._words[0])
            entry.decide("postponed", f"it passed and is pushed, but {program} {ran.in_words}")
            with self._gate.read() as tx:
                entry.output = commands.masked_tail(tx, ran.output)
            return
        entry.link = link or (earlier["link"] if earlier else None)
        entry.decide("proposed", f"from {text.word(branch)}")
        self._record(entry, branch)

    def _branch_for(self, entry: Entry) -> str:
        """Choose the branch to push: the task's, unless the remote has other work on it.

        A record names that branch, and a record must not be able to move somebody else's.
        """
        if entry.task.proposal and entry.task.proposal["branch"] == _fallback_branch(entry):
            return _fallback_branch(entry)
        branch = entry.task.branch
        if branch is None or branch == self._base or not refs.is_branch_name(branch):
            return _fallback_branch(entry)
        ref = f"refs/heads/{branch}"
        present = destinations.link(self._gate, self._remote).list(ref).get(ref)
        with self._gate.read() as tx:
            submitted = [each.revision for each in submissions.of_task(tx, entry.id)]
        if present in (None, entry.revision):
            return branch
        was_proposed = entry.task.proposal and entry.task.proposal["branch"] == branch
        return branch if was_proposed and present in submitted else _fallback_branch(entry)

    def _run(self, task: Task, branch: str) -> shell.Ran:
        with tempfile.TemporaryDirectory(prefix="gitmesh-") as folder:
            values = {
                "title": messages.subject(task),
                "body": _body(task),
                "body_file": f"{folder}/body.md",
                "branch": branch,
                "base": self._base,
                "task": task.id,
            }
            files.replace(values["body_file"], values["body"].encode())
            argv = [re.sub(_PLACEHOLDER, lambda at: values[at[1]], word) for word in self._words]
            seconds = self._gate.store.config.land_timeout / clock.SECOND
            env = self._gate.repo.users_environment()
            return shell.run(argv, self._folder, env, seconds=seconds)

    def _record(self, entry: Entry, branch: str) -> None:
        proposal: Proposal = {"revision": entry.revision, "branch": branch, "link": entry.link}
        said = f"Proposed for {text.word(self._base)}: {entry.link or text.word(branch)}"
        body: TaskCommented = {"text": said, "proposal": proposal}
        with self._gate.write() as tx:
            tx.record(kinds.TASK_COMMENTED.of(entry.id, body), source="observed")


def _fallback_branch(entry: Entry) -> str:
    return task_branches.name_for(entry.id)


def _parse(command: str) -> list[str]:
    """Split `land.propose` into words. Each placeholder later becomes part of its own word."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Invalid(f"land.propose is not a command: {error}", _SET_IT) from None
    for option, word in pairwise(words):
        if re.fullmatch(r"-[a-z]*c", option) and " " in word and re.search(_PLACEHOLDER, word):
            raise Invalid(
                "land.propose would put a task's words into a script, where they could run",
                """pass them as arguments, as in: sh -c 'tool "$1"' sh {title}""",
            )
    if re.search(_PLACEHOLDER, command):
        return words
    is_glab = os.path.basename(words[0]) == "glab"
    return words + (_GLAB_ARGUMENTS if is_glab else _GH_ARGUMENTS).split()


def _body(task: Task) -> str:
    # Quoted, because a host takes a line such as `/merge` for an order of whoever posts it.
    lines = [f"> {line}" for line in messages.summary(task)[:_SUMMARY_SHOWN].splitlines()]
    return "\n".join([*lines, "", messages.trailer(task), ""]).lstrip("\n")


def _link(output: str) -> str | None:
    """Find the pull request's address in what the command printed."""
    found = re.findall(r"https?://[^\s\"'<>\\]+", text.plain(output))
    links = [text.without_credentials(link.rstrip(".,;)")) for link in found]
    links = [link for link in links if len(link) <= limits.LINE]
    requests = [link for link in links if re.search(r"/(pulls?|merge_requests)/\d+$", link)]
    for link in reversed(requests or links):
        return link
    return None
