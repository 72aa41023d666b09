"""`Mesh`: every operation, with its arguments and who may call it. The rules are elsewhere."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from gitmesh import arguments, clients, text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import callers
from gitmesh.events import Caller, Progress
from gitmesh.gate import Gate, Result
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.store.finding import find_mesh
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.board import (
        BoardColumns,
        BoardHeader,
        BoardMemory,
        BoardOverlaps,
        BoardPlan,
        BoardTask,
        BoardTimeline,
        BoardWaiting,
    )
    from gitmesh.json_types.claims import CheckedConflicts, ClaimJson, ClaimsMade, Overlaps
    from gitmesh.json_types.clone import Imported, ImportedPlan, Setting, Synced, Unpublished
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.generations import Compacted, Purged
    from gitmesh.json_types.handoffs import (
        AcceptedHandoff,
        DraftedHandoff,
        HandoffJson,
        StartedTask,
    )
    from gitmesh.json_types.identity import (
        AgentJson,
        CallerJson,
        ComputerJson,
        ListedCheckout,
        RelationJson,
    )
    from gitmesh.json_types.landing import Landing
    from gitmesh.json_types.mail import (
        Acknowledged,
        DraftedTrigger,
        DraftJson,
        MessageJson,
        SentMessage,
        SentTrigger,
    )
    from gitmesh.json_types.memory import AttemptJson, DecisionJson, RecordedRun, UnrecordedRun
    from gitmesh.json_types.setup import DoctorJson, Initialized, Uninstalled
    from gitmesh.json_types.show import Shown
    from gitmesh.json_types.status import StatusCounts, StatusJson
    from gitmesh.json_types.tasks import (
        AuthoredTask,
        CommentedTask,
        GraphJson,
        ReviewedTask,
        TaskJson,
    )
    from gitmesh.json_types.views import (
        BriefJson,
        DigestJson,
        Exported,
        Files,
        Hit,
        LogJson,
        StatsJson,
        WhyJson,
    )
    from gitmesh.json_types.work import Cleaned, Worked, WorkEvent


class _Lazy:
    """A module that is imported at its first use, so that a command pays only for its own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(f"gitmesh.{self._name}"), attribute)


# mypy and editors follow the first list, and Python the second.
if TYPE_CHECKING:
    from gitmesh.doctor import doctor, status
    from gitmesh.domain.claims import claim_ops, conflicts
    from gitmesh.domain.handoffs import handoff_ops
    from gitmesh.domain.identity import addresses, agent_ops, computer_ops, repository_ops
    from gitmesh.domain.mail import draft_ops, message_ops, trigger_ops
    from gitmesh.domain.memory import attempt_ops, decision_ops
    from gitmesh.domain.reviews import close_ops, review_ops, submit_ops
    from gitmesh.domain.tasks import author_ops, hold_ops, listing, task_ops
    from gitmesh.flows import (
        breakages,
        handing_over,
        landing,
        run,
        settings,
        starting,
        sync,
        waiting,
    )
    from gitmesh.flows.generations import archived, compacting, purging
    from gitmesh.flows.landing import preview
    from gitmesh.importers import beads, github, plan
    from gitmesh.install import options, setup
    from gitmesh.views import (
        board,
        board_memory,
        board_plan,
        board_task,
        board_timeline,
        brief,
        claim_check,
        digest,
        files,
        graph,
        history,
        run_files,
        search,
        setting_values,
        show,
        stats,
        why,
    )
    from gitmesh.work import cleaning, loop
    from gitmesh.work import options as work_options
else:
    doctor = _Lazy("doctor.doctor")
    status = _Lazy("doctor.status")
    claim_ops = _Lazy("domain.claims.claim_ops")
    conflicts = _Lazy("domain.claims.conflicts")
    handoff_ops = _Lazy("domain.handoffs.handoff_ops")
    addresses = _Lazy("domain.identity.addresses")
    agent_ops = _Lazy("domain.identity.agent_ops")
    computer_ops = _Lazy("domain.identity.computer_ops")
    repository_ops = _Lazy("domain.identity.repository_ops")
    draft_ops = _Lazy("domain.mail.draft_ops")
    message_ops = _Lazy("domain.mail.message_ops")
    trigger_ops = _Lazy("domain.mail.trigger_ops")
    attempt_ops = _Lazy("domain.memory.attempt_ops")
    decision_ops = _Lazy("domain.memory.decision_ops")
    close_ops = _Lazy("domain.reviews.close_ops")
    review_ops = _Lazy("domain.reviews.review_ops")
    submit_ops = _Lazy("domain.reviews.submit_ops")
    author_ops = _Lazy("domain.tasks.author_ops")
    hold_ops = _Lazy("domain.tasks.hold_ops")
    listing = _Lazy("domain.tasks.listing")
    task_ops = _Lazy("domain.tasks.task_ops")
    breakages = _Lazy("flows.breakages")
    handing_over = _Lazy("flows.handing_over")
    landing = _Lazy("flows.landing")
    preview = _Lazy("flows.landing.preview")
    run = _Lazy("flows.run")
    settings = _Lazy("flows.settings")
    starting = _Lazy("flows.starting")
    sync = _Lazy("flows.sync")
    waiting = _Lazy("flows.waiting")
    archived = _Lazy("flows.generations.archived")
    compacting = _Lazy("flows.generations.compacting")
    purging = _Lazy("flows.generations.purging")
    beads = _Lazy("importers.beads")
    github = _Lazy("importers.github")
    plan = _Lazy("importers.plan")
    options = _Lazy("install.options")
    setup = _Lazy("install.setup")
    board = _Lazy("views.board")
    board_memory = _Lazy("views.board_memory")
    board_plan = _Lazy("views.board_plan")
    board_task = _Lazy("views.board_task")
    board_timeline = _Lazy("views.board_timeline")
    brief = _Lazy("views.brief")
    claim_check = _Lazy("views.claim_check")
    digest = _Lazy("views.digest")
    files = _Lazy("views.files")
    graph = _Lazy("views.graph")
    history = _Lazy("views.history")
    run_files = _Lazy("views.run_files")
    search = _Lazy("views.search")
    setting_values = _Lazy("views.setting_values")
    show = _Lazy("views.show")
    stats = _Lazy("views.stats")
    why = _Lazy("views.why")
    cleaning = _Lazy("work.cleaning")
    loop = _Lazy("work.loop")
    work_options = _Lazy("work.options")

P = ParamSpec("P")
T = TypeVar("T")
AnyTask = TypeVar("AnyTask", bound="TaskJson")


class Operation(Struct):
    """What is known of a method of `Mesh` without calling it."""

    people: bool  # agents are refused
    reads_only: bool

    def __call__(
        self, method: Callable[Concatenate[Mesh, P], T]
    ) -> Callable[Concatenate[Mesh, P], T]:
        """Register a method, and have it validate its caller and its arguments."""
        OPERATIONS[method.__name__] = self

        @wraps(method)
        def validating(mesh: Mesh, /, *args: P.args, **kwargs: P.kwargs) -> T:
            mesh.warnings = []
            if self.people:
                callers.require_person(mesh._caller)
            return arguments.call_validated(method, mesh, args, kwargs)

        return validating


OPERATIONS: dict[str, Operation] = {}
_reads = Operation(people=False, reads_only=True)
_writes = Operation(people=False, reads_only=False)
_people_only = Operation(people=True, reads_only=False)
_people_read = Operation(people=True, reads_only=True)


class Mesh:
    """A repository's mesh, as one caller sees it. Each operation returns what `--json` prints.

    `warnings` has what the last operation had to say besides. A `key` is an idempotency key:
    repeating the call with it creates no duplicate. A `limit` of 0 lists everything.
    """

    def __init__(self, repo: Repo, cwd: str, caller: Caller, sync: bool) -> None:
        self._repo = repo
        self._cwd = cwd
        self._caller = caller
        self._sync = sync
        self.warnings: list[str] = []
        self.progress: Progress | None = None
        self._on_wait: Callable[[str], None] | None = None  # is told whom a write waits for
        self.interactive = False  # whether git may ask for a password
        self._is_cancelled: Callable[[], bool] = lambda: False

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        caller: str | Caller | None = None,
        *,
        env: Mapping[str, str] | None = None,
        sync: bool = False,
    ) -> Mesh:
        """Open the mesh at `path`, as the agent named, or else as whoever `env` shows.

        With `sync`, every write fetches first and publishes after.
        """
        cwd = os.path.realpath(path)
        env = dict(os.environ if env is None else env)
        return cls(find_mesh(cwd, env), cwd, _identify(caller, env), sync)

    @classmethod
    def init(
        cls,
        path: str | os.PathLike[str] = ".",
        caller: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        remote: str | None = None,
        local: bool = False,
        auto_sync: bool = False,
        clients: Sequence[str] | None = None,
        hooks: bool = True,
        user: bool = False,
        dry_run: bool = False,
        ask: Callable[[str], bool] | None = None,
        progress: Progress | None = None,
    ) -> Initialized:
        """Start or join a mesh, and install the hooks. Agents are refused.

        It is set up for `clients`, or else for those that are found. `ask` is given the question
        of whether to share it. With `user`, the clients' user-level settings are written too;
        outside a repository, only they are.
        """
        cwd = os.path.realpath(path)
        env = dict(os.environ if env is None else env)
        asked = options.InitOptions(remote, local, auto_sync, clients, hooks, user, dry_run, ask)
        if user and not (remote or local or auto_sync or Repo.around(cwd, env)):
            callers.require_person(_identify(caller, env))
            return setup.init_user(env, asked)
        mesh = cls(Repo.find(cwd, env), cwd, _identify(caller, env), sync=False)
        mesh.progress = progress
        mesh.interactive = ask is not None
        callers.require_person(mesh._caller)
        return mesh._flow(lambda gate: setup.init(gate, asked))

    @staticmethod
    def uninstall_user(
        caller: str | None = None, *, env: Mapping[str, str] | None = None
    ) -> Uninstalled:
        """Remove the user-level settings that `init(user=True)` wrote. Agents are refused."""
        env = dict(os.environ if env is None else env)
        callers.require_person(_identify(caller, env))
        return setup.uninstall_user(env)

    def _stop_waiting_when(self, is_cancelled: Callable[[], bool]) -> None:
        """Let another thread end a wait for mail. The MCP server does, for a cancelled call."""
        self._is_cancelled = is_cancelled

    def _flow(self, steps: Callable[[Gate], T]) -> T:
        """Run an operation that opens its own transactions."""
        gate = Gate(self._repo, self._cwd, self._caller)
        gate.sync = self._sync
        gate.prompt = self.interactive
        gate.progress = self.progress
        gate.on_wait = self._on_wait
        gate.is_cancelled = self._is_cancelled
        self.warnings = gate.warnings
        try:
            return gate.guarded(lambda: steps(gate))
        finally:
            gate.warn_of_config()

    def _read(self, operation: Callable[[Tx], Result]) -> Result:
        return self._flow(lambda gate: gate.run(operation))

    def _write(self, operation: Callable[[Tx], Result]) -> Result:
        if self._sync:
            return self._flow(lambda gate: sync.write(gate, operation))
        return self._flow(lambda gate: gate.run(operation, write=True))

    def _write_task(self, operation: Callable[[Tx], AnyTask]) -> AnyTask:
        """As `_write`, for an operation that returns a task: publishing can confirm its hold."""
        if self._sync:
            return self._flow(lambda gate: sync.write_task(gate, operation))
        return self._write(operation)

    # The clone.

    @_people_only
    def uninstall(self) -> Uninstalled:
        """Undo `init`. The records stay, and the commands still read them."""

        def steps(gate: Gate) -> Uninstalled:
            undone = setup.uninstall(gate)
            cleaning.warn_of_worktrees(gate)
            return undone

        return self._flow(steps)

    @_writes
    def doctor(self, *, fix: bool = False, rebuild: bool = False) -> DoctorJson:
        """Diagnose the clone. `fix` mends what it can; `rebuild` makes the index again from git."""
        return self._flow(lambda gate: doctor.doctor(gate, fix=fix, rebuild=rebuild))

    @_writes
    def sync(self, *, dry_run: bool = False, adopt: bool = False) -> Synced | Unpublished:
        """Fetch and publish. A dry run lists what would leave; `adopt` joins another workspace."""
        return self._flow(lambda gate: sync.sync(gate, dry_run=dry_run, adopt=adopt))

    @_people_only
    def compact(
        self,
        *,
        older_than: str = "30d",
        force: bool = False,
        dry_run: bool = False,
        confirm: Callable[[Compacted], bool] | None = None,
    ) -> Compacted:
        """Leave old records that bear on nothing in an archive. `confirm` is shown what will go."""
        return self._flow(
            lambda gate: compacting.compact(
                gate, older_than, dry_run=dry_run, force=force, confirm=confirm
            )
        )

    @_people_only
    def purge(
        self,
        ids: Sequence[str] = (),
        *,
        match: str | None = None,
        force: bool = False,
        dry_run: bool = False,
        confirm: Callable[[Purged], bool] | None = None,
    ) -> Purged:
        """Remove records' words, or a text wherever it is, for good. `confirm` is shown what."""
        return self._flow(
            lambda gate: purging.purge(
                gate, ids, match, dry_run=dry_run, force=force, confirm=confirm
            )
        )

    @_people_only
    def purge_follow(
        self, *, dry_run: bool = False, confirm: Callable[[Purged], bool] | None = None
    ) -> Purged:
        """Erase this clone's copies of what another computer has purged."""
        return self._flow(lambda gate: purging.follow(gate, dry_run=dry_run, confirm=confirm))

    @_reads
    def config_list(self, *, limit: int = 50) -> Listing[Setting]:
        """List every setting in force, and where it came from."""
        return self._read(lambda tx: setting_values.list_settings(tx, limit))

    @_reads
    def config_get(self, key: str) -> Setting:
        """Return one setting, and where it came from."""
        return self._read(lambda tx: setting_values.get(tx, key))

    @_people_only
    def config_set(self, key: str, value: object, *, layer: str = "clone") -> Setting:
        """Set a key in the `clone`, `user` or `project` file. None or an empty text removes it."""
        return self._flow(lambda gate: settings.put(gate, key, value, layer))

    @_people_only
    def config_accept(self) -> Listing[Setting]:
        """Let `.gitmesh.toml`, as it now stands, describe the project."""
        return self._flow(settings.accept)

    # Views.

    @_reads
    def status(self, *, limit: int = 50) -> StatusJson:
        """Say what waits on the caller, what overlaps, who is at work and what is ready."""
        return self._flow(lambda gate: status.status(gate, limit))

    @_reads
    def status_counts(self) -> StatusCounts:
        """Count what waits on the person, the agents by activity, and the ready tasks."""
        return self._flow(status.counts)

    @_reads
    def brief(self, *, since: str | None = None, budget: int | None = None) -> BriefJson:
        """Return what an agent should know, within a budget, or what is new `since` a cursor."""
        return self._read(lambda tx: brief.brief(tx, since, budget))

    @_reads
    def show(self, id: str) -> Shown:
        """Return a task, anything else that has an id, or a commit. `type` says what it is."""
        return self._read(lambda tx: show.show(tx, id))

    @_reads
    def log(
        self,
        *,
        task: str | None = None,
        kind: str | None = None,
        since: str | None = None,
        bookkeeping: bool = True,
        limit: int = 50,
    ) -> LogJson:
        """List records, the newest first, or `since` a cursor in the order of their arrival.

        `since` may also be a duration or a date. `bookkeeping` is claims, executions and the like.
        """
        return self._read(
            lambda tx: history.log(
                tx, task=task, kind=kind, since=since, bookkeeping=bookkeeping, limit=limit
            )
        )

    @_reads
    def digest(self, *, since: str = "24h", limit: int = 50) -> DigestJson:
        """Say what has happened to each task `since` a duration ago, or a date."""
        return self._read(lambda tx: digest.digest(tx, since, limit))

    @_reads
    def export(self, write: Callable[[str], object], *, all: bool = False) -> Exported:
        """Give `write` each record and message, but no draft. `all` adds those in the archives."""
        if all:
            return self._flow(lambda gate: archived.export_all(gate, write))
        return self._read(lambda tx: history.export(tx, write))

    @_reads
    def search(self, words: str | Sequence[str], *, limit: int = 50) -> Listing[Hit]:
        """Search tasks, comments, decisions, attempts and own mail for all the words, or any."""
        return self._read(lambda tx: search.search(tx, words, limit))

    @_reads
    def why(self, path: str, *, limit: int = 10) -> WhyJson:
        """Return the newest decisions, attempts, claims and tasks of a path, or of PATH:LINE."""
        return self._read(lambda tx: why.why(tx, path, limit))

    @_reads
    def files(
        self,
        task: str,
        path: str | None = None,
        *,
        diff: bool = False,
        all: bool = False,
        folders: bool = False,
        page: int = 1,
    ) -> Files:
        """Return a task's changed files, its `diff`, `all` of its checkout, or the file `path`.

        With `folders`, a list has only the entries of the folder `path`, and folders end in `/`.
        `task` may also be a run, for one turn's changed files or `diff`.
        """
        request = files.Request(path=path, diff=diff, everything=all, folders=folders, page=page)
        return self._read(lambda tx: run_files.of_task_or_run(tx, task, request))

    @_reads
    def stats(self) -> StatsJson:
        """Count runs, tool calls, checks, overlaps and attempts, by agent, provider and task."""
        return self._read(stats.stats)

    # The screens of `mesh board`.

    @_people_read
    def board_header(self) -> BoardHeader:
        """Name the project and the caller, and say how old other computers' facts are."""
        return self._read(board.header)

    @_people_read
    def board_waiting(self, *, limit: int = 50) -> BoardWaiting:
        """List what waits on the caller, with at most `limit` of each kind."""
        return self._read(lambda tx: board.waiting_on_person(tx, limit))

    @_people_read
    def board_columns(
        self,
        *,
        epic: str | None = None,
        label: str | None = None,
        words: str | None = None,
        state: str | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> BoardColumns:
        """Return a page of the tasks in each state, or in one, that pass the filters."""
        return self._read(
            lambda tx: board.columns(
                tx, board.chosen_tasks(tx, epic, label, words), state, page, limit
            )
        )

    @_people_read
    def board_task(self, task: str) -> BoardTask:
        """Return a task with its neighbours, and the digests that an edit or acceptance names."""
        return self._read(lambda tx: board_task.describe(tx, task))

    @_people_read
    def board_plan(
        self,
        epic: str | None = None,
        *,
        fold: Sequence[str] = (),
        unfold: Sequence[str] = (),
        page: int = 1,
        limit: int = 30,
    ) -> BoardPlan:
        """Return a page of the dependency graph, or of an epic's, with its longest chain."""
        return self._read(lambda tx: board_plan.plan(tx, epic, fold, unfold, page, limit))

    @_people_read
    def board_timeline(
        self, *, span: str = "24h", until: int | None = None, limit: int = 500
    ) -> BoardTimeline:
        """Return each agent's runs, handoffs and landings. Times are milliseconds since 1970."""
        return self._read(lambda tx: board_timeline.timeline(tx, span, until, limit))

    @_people_read
    def board_overlaps(self, *, limit: int = 50) -> BoardOverlaps:
        """List the conflicts between checkouts, and the order in which reviewed work would land."""

        def describe(tx: Tx) -> BoardOverlaps:
            return {**conflicts.conflicts(tx, limit), "order": preview.order(tx)}

        return self._read(describe)

    @_people_read
    def board_memory(self, section: str, *, only: str | None = None, page: int = 1) -> BoardMemory:
        """Return a page of `decisions`, `attempts`, `mail` or the `outbox`, or `only` one item."""
        return self._read(lambda tx: board_memory.memory(tx, section, only, page))

    # Tasks.

    @_writes
    def task_create(
        self,
        title: str,
        *,
        description: str | None = None,
        priority: int | None = None,
        labels: Sequence[str] = (),
        after: Sequence[str] = (),
        parent: str | None = None,
        verify: str | None = None,
        for_people: bool = False,
        paths: Sequence[str] = (),
        key: str | None = None,
    ) -> TaskJson:
        """Create a task. With `verify`, an agent can finish it only once that command passes."""
        return self._write_task(
            lambda tx: task_ops.create(
                tx,
                title,
                description=description,
                priority=priority,
                labels=labels,
                after=after,
                parent=parent,
                verify=verify,
                for_people=for_people,
                paths=paths,
                key=key,
            )
        )

    @_writes
    def task_update(
        self,
        task: str,
        *,
        title: str | None = None,
        description: str | None = None,
        priority: int | None = None,
        labels: Sequence[str] = (),
        unlabels: Sequence[str] = (),
        after: Sequence[str] = (),
        not_after: Sequence[str] = (),
        parent: str | None = None,
        verify: str | None = None,
        for_people: bool | None = None,
        paths: Sequence[str] = (),
        block: str | None = None,
        unblock: bool = False,
        answer: str | None = None,
        seen: str | None = None,
    ) -> TaskJson:
        """Change the fields of a task that are given. An `answer` goes with `unblock`.

        "none" clears `parent`, `verify` or `paths`. With `seen`, the `digest` that `board_task`
        gave, it is refused if the texts have changed since.
        """
        return self._write_task(
            lambda tx: task_ops.update(
                tx,
                task,
                title=title,
                description=description,
                priority=priority,
                labels=labels,
                unlabels=unlabels,
                after=after,
                not_after=not_after,
                parent=parent,
                verify=verify,
                for_people=for_people,
                paths=paths,
                block=block,
                unblock=unblock,
                answer=answer,
                seen=seen,
            )
        )

    @_writes
    def task_comment(self, task: str, text: str, *, key: str | None = None) -> CommentedTask:
        """Add a comment, and return the task with the comment's id in `comment`."""
        return self._write_task(lambda tx: task_ops.comment(tx, task, text, key=key))

    @_reads
    def task_list(
        self,
        *,
        status: Sequence[str] = (),
        all: bool = False,
        label: str | None = None,
        owner: str | None = None,
        parent: str | None = None,
        tree: bool = False,
        limit: int = 50,
    ) -> Listing[TaskJson]:
        """List tasks by priority, then age. Done and dropped ones are listed only if asked for."""
        return self._read(
            lambda tx: listing.list_tasks(
                tx,
                status=status,
                all=all,
                label=label,
                owner=owner,
                parent=parent,
                tree=tree,
                limit=limit,
            )
        )

    @_reads
    def task_ready(self, *, label: str | None = None, limit: int = 50) -> Listing[TaskJson]:
        """List the tasks that the caller could start now, by priority, then age."""
        return self._read(lambda tx: listing.list_ready(tx, label, limit))

    @_reads
    def task_graph(self, task: str | None = None) -> GraphJson:
        """Draw every unfinished task and every dependency, or those around a task, in Mermaid."""
        return self._read(lambda tx: graph.graph(tx, task))

    @_writes
    def task_start(
        self,
        task: str | None = None,
        *,
        takeover: bool = False,
        apply: bool = False,
        to: str | None = None,
        label: str | None = None,
        key: str | None = None,
    ) -> StartedTask:
        """Start a task, or else the next that is ready. A person may assign it `to` an agent.

        With `takeover`, `apply` brings the earlier owner's work into this checkout.
        """
        return self._flow(
            lambda gate: starting.start(
                gate, task, takeover=takeover, apply=apply, to=to, label=label, key=key
            )
        )

    @_writes
    def task_release(self, task: str) -> TaskJson:
        """Give up a task, so that another can start it."""
        return self._write_task(lambda tx: hold_ops.release(tx, task))

    @_writes
    def task_reopen(self, task: str) -> TaskJson:
        """Open a closed or submitted task again, with no owner."""
        return self._write_task(lambda tx: hold_ops.reopen(tx, task))

    @_writes
    def task_submit(self, task: str | None = None, *, summary: str | None = None) -> ReviewedTask:
        """Put a task, by default the caller's, in review. It is done once this commit lands."""
        return self._write_task(lambda tx: submit_ops.submit(tx, task, summary=summary))

    @_writes
    def task_review(
        self,
        task: str,
        *,
        approve: bool = False,
        changes: str | None = None,
        seen: str | None = None,
    ) -> ReviewedTask:
        """Approve the submitted commit of a task, or send it back to its owner with `changes`.

        With `seen`, the full id of the commit that was read, it is refused if another is submitted.
        """
        return self._write_task(
            lambda tx: review_ops.review(tx, task, approve=approve, changes=changes, seen=seen)
        )

    @_people_only
    def task_accept(
        self, tasks: Sequence[str], *, seen: str | None = None
    ) -> Listing[AuthoredTask]:
        """Take the present title, description and verify command of tasks as one's own words.

        With `seen`, the digest of `board_task`'s `acceptance`, it is refused if they have changed.
        """
        return self._write(lambda tx: author_ops.accept(tx, tasks, seen=seen))

    @_writes
    def task_close(
        self, task: str, *, result: str | None = None, share: bool = False, drop: bool = False
    ) -> TaskJson:
        """Close a task as done, or `drop` it. `share` shows its attempts to the whole project."""
        return self._write_task(
            lambda tx: close_ops.close(tx, task, result=result, share=share, drop=drop)
        )

    @_people_only
    def land(
        self,
        tasks: Sequence[str] = (),
        *,
        all: bool = False,
        check: str | None = None,
        propose: bool = False,
        dry_run: bool = False,
        report: Callable[[str], None] | None = None,
    ) -> Landing:
        """Land the tasks named, else the approved ones, or `all` in review, if they pass together.

        `propose` opens pull requests instead. `report` is given a line at each step.
        """
        asked = landing.Options(all=all, check=check, dry_run=dry_run, propose=propose)
        return self._flow(lambda gate: landing.land(gate, tasks, asked, report))

    # Claims.

    @_writes
    def claim_add(
        self, patterns: Sequence[str], *, duration: str | None = None, key: str | None = None
    ) -> ClaimsMade:
        """Claim paths or patterns ahead of writing. Claiming again renews, so needs no `key`."""
        return self._write(lambda tx: claim_ops.add(tx, patterns, duration=duration))

    @_reads
    def claim_list(self, *, limit: int = 50) -> Listing[ClaimJson]:
        """List the live claims, and the changed files of this computer's checkouts."""
        return self._read(lambda tx: claim_ops.list_claims(tx, limit))

    @_writes
    def claim_release(self, patterns: Sequence[str] = ()) -> Listing[ClaimJson]:
        """Release the caller's claims: all, or those that match. A person may release another's."""
        return self._write(lambda tx: claim_ops.release(tx, patterns))

    @_reads
    def claim_check(self, names: Sequence[str], *, limit: int = 50) -> Overlaps:
        """List the overlaps that writing these paths would meet."""
        return self._read(lambda tx: claim_check.overlaps_on(tx, names, limit))

    @_reads
    def conflicts(
        self,
        *,
        check: bool = False,
        command: str | None = None,
        report: Callable[[str], None] | None = None,
        limit: int = 50,
    ) -> CheckedConflicts:
        """List the files in which two checkouts would conflict, and whose work is `unknown`.

        `check`, which is for people, also runs `land.check` or `command` on this computer's
        unfinished work, merged. `report` is given a line at each step of that.
        """

        def steps(gate: Gate) -> CheckedConflicts:
            found = cast("CheckedConflicts", gate.run(lambda tx: conflicts.conflicts(tx, limit)))
            if check or command is not None:
                found["check"] = breakages.check(gate, command, report)
            return found

        return self._flow(steps)

    # Memory.

    @_writes
    def decision_add(
        self,
        text: str,
        *,
        why: str | None = None,
        paths: Sequence[str] = (),
        task: str | None = None,
        supersedes: str | None = None,
        key: str | None = None,
    ) -> DecisionJson:
        """State a decision or, as an agent, propose one."""
        return self._write(
            lambda tx: decision_ops.add(
                tx, text, why=why, patterns=paths, task=task, supersedes=supersedes, key=key
            )
        )

    @_reads
    def decision_list(self, *, all: bool = False, limit: int = 50) -> Listing[DecisionJson]:
        """List the active and proposed decisions, or `all` of them, the newest first."""
        return self._read(lambda tx: decision_ops.list_decisions(tx, all=all, limit=limit))

    @_people_only
    def decision_accept(self, decision: str, *, seen: str | None = None) -> DecisionJson:
        """Make an agent's proposal active. With `seen`, only if that is still its `digest`."""
        return self._write(lambda tx: decision_ops.accept(tx, decision, seen=seen))

    @_people_only
    def decision_retire(self, decision: str, *, why: str) -> DecisionJson:
        """Take a decision or a proposal out of briefs. It can still be found, with the reason."""
        return self._write(lambda tx: decision_ops.retire(tx, decision, why=why))

    @_writes
    def attempt_add(
        self,
        text: str,
        *,
        why: str | None = None,
        paths: Sequence[str] = (),
        task: str | None = None,
        share: bool = False,
        key: str | None = None,
    ) -> AttemptJson:
        """Report what did not work. It is about `paths`, or else the files that are changed now."""
        return self._write(
            lambda tx: attempt_ops.add(
                tx, text, why=why, names=paths, task=task, share=share, key=key
            )
        )

    @_reads
    def attempt_list(self, *, task: str | None = None, limit: int = 50) -> Listing[AttemptJson]:
        """List the attempts that the caller can see, the newest first."""
        return self._read(lambda tx: attempt_ops.list_attempts(tx, task=task, limit=limit))

    @_writes
    def run(
        self,
        argv: Sequence[str],
        *,
        task: str | None = None,
        key: str | None = None,
        stdout: int = 1,
        stderr: int = 2,
    ) -> RecordedRun | UnrecordedRun:
        """Run a command and record how it went, copying its output to two file descriptors."""
        return self._flow(
            lambda gate: run.run(gate, argv, task=task, key=key, stdout=stdout, stderr=stderr)
        )

    # The worker.

    @_people_only
    def work(
        self,
        tasks: Sequence[str] = (),
        *,
        clients: Sequence[str] = (),
        argv: Sequence[str] = (),
        jobs: int = 1,
        check: str | None = None,
        tries: int = 3,
        label: str | None = None,
        land: bool = False,
        watch: bool = False,
        timeout: str = "1h",
        max_tokens: int | None = None,
        max_cost: float | None = None,
        dry_run: bool = False,
        on_event: Callable[[WorkEvent], None] | None = None,
    ) -> Worked:
        """Have `clients`, or the program `argv`, work through the tasks that may be taken.

        `on_event` is called for each step, from several threads but one call at a time.
        """
        asked = work_options.Options(
            tasks=text.several(tasks),
            label=label,
            clients=text.several(clients),
            command=[argv] if isinstance(argv, str) else list(argv),
            check=check,
            jobs=jobs,
            tries=tries,
            timeout=clock.duration(timeout),
            max_tokens=max_tokens,
            max_cost=max_cost,
            land=land,
            watch=watch,
        )
        return self._flow(lambda gate: loop.work(gate, asked, on_event, dry_run=dry_run))

    @_people_only
    def work_clean(self, *, dry_run: bool = False) -> Cleaned:
        """Remove the workers' worktrees that are clean and whose work has landed."""
        return self._flow(lambda gate: cleaning.clean(gate, dry_run=dry_run))

    # Mail.

    @_writes
    def mail_send(
        self, to: str, text: str, *, subject: str | None = None, key: str | None = None
    ) -> SentMessage:
        """Send a message to an agent, a person, a task, `@people` or `@all`."""
        return self._write(lambda tx: message_ops.send(tx, to, text, subject=subject, key=key))

    @_writes
    def mail_reply(self, message: str, text: str, *, key: str | None = None) -> SentMessage:
        """Answer a message, which also acknowledges it."""
        return self._write(lambda tx: message_ops.reply(tx, message, text, key=key))

    @_writes
    def mail_ack(self, message_ids: Sequence[str]) -> Acknowledged | Listing[MessageJson]:
        """Say that messages have been dealt with, which takes them out of the inbox."""
        return self._write(lambda tx: message_ops.acknowledge(tx, message_ids))

    @_reads
    def mail_inbox(self, *, all: bool = False, limit: int = 50) -> Listing[MessageJson]:
        """List the caller's unacknowledged mail, the oldest first, or `all`, the newest first."""
        return self._read(lambda tx: message_ops.list_inbox(tx, all=all, limit=limit))

    @_reads
    def mail_thread(self, message: str, *, limit: int = 50) -> Listing[MessageJson]:
        """List the thread that a message is part of, the oldest first."""
        return self._read(lambda tx: message_ops.list_thread(tx, message, limit))

    @_reads
    def mail_sent(self, *, limit: int = 50) -> Listing[MessageJson]:
        """List the caller's messages, the newest first. Those that wait in the outbox lead."""
        return self._read(lambda tx: message_ops.list_sent(tx, limit))

    @_reads
    def mail_wait(self, *, timeout: str = "60s", limit: int = 50) -> Listing[MessageJson]:
        """Wait until the inbox has a message, and list it. Raises Unreachable if none comes."""
        return self._flow(lambda gate: waiting.wait_for_mail(gate, timeout, limit))

    @_writes
    def trigger(
        self, agent: str, title: str, *, description: str | None = None, key: str | None = None
    ) -> SentTrigger | DraftedTrigger:
        """Create a task that is reserved for an agent, and tell the agent. It returns at once.

        A client, or `client@computer`, in place of the agent leaves the task for a worker.
        """

        def create(tx: Tx) -> SentTrigger | DraftedTrigger:
            addressee = addresses.resolve(tx, agent, clients.NAMES)
            return trigger_ops.trigger(tx, addressee, title, description=description, key=key)

        return self._write(create)

    @_reads
    def outbox_list(self, *, limit: int = 50) -> Listing[DraftJson]:
        """List the drafts that wait for a person, exactly as they would be sent."""
        return self._read(lambda tx: draft_ops.list_drafts(tx, limit))

    @_people_only
    def outbox_release(self, drafts: Sequence[str]) -> Listing[DraftJson]:
        """Send drafts, in their agents' names and with the taint that they were written under."""
        return self._write(lambda tx: draft_ops.release(tx, drafts))

    @_people_only
    def outbox_reject(self, drafts: Sequence[str]) -> Listing[DraftJson]:
        """Decide that drafts will never be sent."""
        return self._write(lambda tx: draft_ops.reject(tx, drafts))

    # Handoffs.

    @_writes
    def handoff_create(
        self,
        task: str | None = None,
        *,
        to: str,
        from_agent: str | None = None,
        comment: str | None = None,
        remaining: Sequence[str] = (),
        with_changes: bool = False,
        key: str | None = None,
    ) -> HandoffJson | DraftedHandoff:
        """Offer a task, or whatever `from_agent` was doing, to an agent or a client."""
        notes = handing_over.Notes(comment=comment, remaining=remaining, with_changes=with_changes)
        return self._flow(lambda gate: handing_over.offer(gate, task, to, from_agent, notes, key))

    @_reads
    def handoff_list(self, *, limit: int = 50) -> Listing[HandoffJson]:
        """List handoffs, the unanswered and then the newest first."""
        return self._read(lambda tx: handoff_ops.list_handoffs(tx, limit))

    @_writes
    def handoff_check(self, handoff: str) -> HandoffJson:
        """As the taker, test the preconditions again. As anyone else, see how they last went."""
        return self._flow(lambda gate: handing_over.test_preconditions(gate, handoff))

    @_writes
    def handoff_accept(self, handoff: str, *, apply: bool = False) -> AcceptedHandoff:
        """Take the task, its claims and its mail. `apply` writes the snapshot's files here."""
        return self._flow(lambda gate: handing_over.accept(gate, handoff, apply=apply))

    @_writes
    def handoff_decline(self, handoff: str, *, why: str) -> HandoffJson:
        """Turn an offer down. The task stays where it was."""
        return self._flow(lambda gate: handing_over.decline(gate, handoff, why=why))

    @_writes
    def handoff_cancel(self, handoff: str) -> HandoffJson:
        """Withdraw an offer."""
        return self._flow(lambda gate: handing_over.cancel(gate, handoff))

    # Agents, computers and repositories.

    @_reads
    def whoami(self) -> CallerJson:
        """Describe the caller."""
        return self._read(agent_ops.whoami)

    @_people_only
    def agent_add(
        self,
        name: str,
        *,
        provider: str | None = None,
        model: str | None = None,
        key: str | None = None,
    ) -> AgentJson:
        """Add an agent that a script or a person drives. Clients' agents add themselves."""
        return self._write(
            lambda tx: agent_ops.add(tx, name, provider=provider, model=model, key=key)
        )

    @_reads
    def agent_list(self, *, limit: int = 50) -> Listing[AgentJson]:
        """List the agents, and then the people."""
        return self._read(lambda tx: agent_ops.list_agents(tx, limit))

    @_writes
    def agent_rename(self, agent: str, name: str) -> AgentJson:
        """Give an agent another name. Its id, tasks and mail stay."""
        return self._write(lambda tx: agent_ops.rename(tx, agent, name))

    @_people_only
    def agent_revoke(self, agent: str) -> AgentJson:
        """Take away an agent's capability: its calls are refused, and its hooks record nothing."""
        return self._write(lambda tx: agent_ops.set_capable(tx, agent, capable=False))

    @_people_only
    def agent_grant(self, agent: str) -> AgentJson:
        """Give a revoked agent its capability back."""
        return self._write(lambda tx: agent_ops.set_capable(tx, agent, capable=True))

    @_reads
    def computer_list(self, *, limit: int = 50) -> Listing[ComputerJson]:
        """List every computer that has written to the mesh."""
        return self._read(lambda tx: computer_ops.list_computers(tx, limit))

    @_people_only
    def computer_trust(self, computer: str) -> ComputerJson:
        """Let a computer's records count, past ones too."""
        return self._write(lambda tx: computer_ops.trust(tx, computer))

    @_people_only
    def computer_distrust(self, computer: str) -> ComputerJson:
        """Keep and sync a computer's records, but let them count for nothing."""
        return self._write(lambda tx: computer_ops.distrust(tx, computer))

    @_people_only
    def computer_pause(self) -> ComputerJson:
        """Refuse handoffs and triggers on this computer."""
        return self._write(lambda tx: computer_ops.set_paused(tx, paused=True))

    @_people_only
    def computer_resume(self) -> ComputerJson:
        """Accept handoffs and triggers on this computer again."""
        return self._write(lambda tx: computer_ops.set_paused(tx, paused=False))

    @_reads
    def repo_list(self, *, limit: int = 50) -> Listing[ListedCheckout | RelationJson]:
        """List this repository's checkouts on each computer, and then its relations."""
        return self._read(lambda tx: repository_ops.list_repositories(tx, limit))

    @_writes
    def repo_link(
        self, url: str, *, dependency: bool = False, key: str | None = None
    ) -> RelationJson:
        """Declare a relation to another repository. Linking again replaces, so needs no `key`."""
        return self._write(lambda tx: repository_ops.link(tx, url, dependency=dependency))

    # Imports.

    @_writes
    def import_plan(
        self, file: str | os.PathLike[str], *, in_order: bool | None = None, dry_run: bool = False
    ) -> ImportedPlan:
        """Import a Markdown file of checkboxes. Importing it again brings what has changed.

        With `in_order`, each item waits for the one before. None keeps the last import's choice.
        """
        return self._flow(
            lambda gate: plan.import_plan(gate, file, in_order=in_order, dry_run=dry_run)
        )

    @_people_only
    def import_github(self, file: str | os.PathLike[str], *, dry_run: bool = False) -> Imported:
        """Import the JSON of GitHub's issues, as tainted tasks. "-" is standard input."""
        return self._flow(lambda gate: github.import_github(gate, file, dry_run=dry_run))

    @_people_only
    def import_beads(self, file: str | os.PathLike[str], *, dry_run: bool = False) -> Imported:
        """Import a Beads export. Importing again brings what has changed, and doubles nothing."""
        return self._flow(lambda gate: beads.import_beads(gate, file, dry_run=dry_run))


def _identify(caller: str | Caller | None, env: Mapping[str, str]) -> Caller:
    if isinstance(caller, Caller):
        return caller
    agent = caller or env.get("MESH_AGENT") or None
    found = clients.identify(env)
    variables = [name for client in found.clients for name in clients.variables_of(client, env)]
    return found._replace(agent=agent, variables=tuple(variables))
