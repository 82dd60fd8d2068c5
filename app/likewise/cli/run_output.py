"""What `likewise run` prints: an estimate, the progress of the run, and how it ended."""

import shlex
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psycopg
from rich.cells import cell_len
from rich.live import Live
from rich.spinner import Spinner

from likewise.access.people import Caller
from likewise.base.settings import Settings
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.drift_screen import print_drift
from likewise.cli.review_screen import print_commands
from likewise.cli.status_screen import task_counts
from likewise.infra.app_context import AppContext
from likewise.operations import overviews
from likewise.operations.browsing import RunView, run_view
from likewise.operations.overviews import Note
from likewise.operations.stall_listing import stall_groups
from likewise.reviews.inbox import Filters, list_reviews
from likewise.reviews.review_page import review_page
from likewise.runs import tasks
from likewise.runs.estimating import quote
from likewise.runs.starting import Prepared

_INTERVAL_S = 0.2
# Threads commit concurrently, so an event can become visible after one with a higher id.
# Each poll therefore reads on from where the poll this many earlier ended.
_POLLS_OVERLAPPED = 10
_NEVER_SHOWN = ("model.prompt", "model.note", "tool.result", "coder.command", "started")
_STYLES = {
    **dict.fromkeys(("done", "landed", "promoted", "run_finished"), "green"),
    **dict.fromkeys(("review_opened", "retry", "replan", "case_added", "fault", "run_paused"), "yellow"),
    **dict.fromkeys(("stalled", "rolled_back", "rollback_failed"), "red"),
    "progress": "dim",
}
_WIDEST_NAME = 24
ONLY_REVIEWS_REMAIN = 5

_REVIEWS_SHOWN = 3
_RESUME = "likewise worker --until-idle"
_WAITS_ON_REVIEWS = ("review", "escalated", "budget", "dependency", "no_worker")


def print_estimate(settings: Settings, prepared: Prepared, as_json: bool) -> None:
    quoted = quote(settings, prepared)
    if as_json:
        output.print_json(quoted.estimate.model_dump())
        return
    amount = quoted.tokens
    if quoted.dollars:
        amount += f", or {quoted.dollars}"
    output.say(f"{counted(quoted.estimate.tasks, 'task')}: roughly {amount}.")
    output.say((" ".join([*quoted.notes, "Nothing was started."]), "dim"))


class ProgressDisplay:
    """A run's events as they happen, above one line that says how far it has come."""

    def __init__(self, ctx: AppContext, run_id: str, *, err: bool) -> None:
        self._ctx = ctx
        self._run_id = run_id
        self._err = err
        self._cursors = deque([0], maxlen=_POLLS_OVERLAPPED)
        self._seen: set[int] = set()
        self._activity = ""
        self._counts: dict[str, int] = {}
        self._name_width = 0

    def follow(self, until: Callable[[], bool]) -> None:
        screen = output.console(err=self._err)
        spinner = Spinner("dots", style="dim")
        live = Live(spinner, console=screen, transient=True, refresh_per_second=8)
        if screen.is_terminal:
            live.start()
        try:
            while not until():
                self.catch_up()
                done = f"{self._counts.get('done', 0):,} of {sum(self._counts.values()):,} done"
                spinner.update(
                    text=output.text((output.one_line(f"{done}  {self._activity}", screen.width - 4), "dim"))
                )
                time.sleep(_INTERVAL_S)
        finally:
            live.stop()

    def catch_up(self) -> None:
        notes = []
        with suppress(psycopg.OperationalError), self._ctx.db.read() as tx:  # the worker reports an outage
            notes = overviews.notes(tx, self._run_id, self._cursors[0], _NEVER_SHOWN)
            notes = [note for note in notes if note.id not in self._seen]
            if notes:
                self._counts = tasks.counts(tx, self._run_id)
                self._name_width = self._name_width or min(overviews.longest_name(tx, self._run_id), _WIDEST_NAME)
        self._cursors.append(max([self._cursors[-1], *(note.id for note in notes)]))
        self._seen = {each for each in (*self._seen, *(note.id for note in notes)) if each > self._cursors[0]}
        for note in notes:
            self._show(note)

    def _show(self, note: Note) -> None:
        name = note.task_name or ""
        # A log has no line that changes, so there the progress of mutants and search is printed.
        is_live = output.console(err=self._err).is_terminal
        if note.kind == "model.reply" or (note.kind == "progress" and is_live):
            self._activity = f"{name}: {note.message}".removeprefix(": ")
            return
        self._activity = ""
        message = (output.one_line(note.message, 600), _STYLES.get(note.kind, ""))
        label = name + " " * (self._name_width - cell_len(name))
        output.table(("", ""), [((label, "cyan"), message)], err=self._err, indent=2)


def report_ending(ctx: AppContext, run_id: str, caller: Caller, *, interrupted: bool, as_json: bool) -> int:
    """Say where the run stands and which commands continue it. Returns the exit code."""
    run = run_view(ctx, run_id)
    say, command = partial(output.say, err=as_json), partial(_command, err=as_json)
    with ctx.db.read() as tx:
        has_other_stalls = overviews.held_up_otherwise(tx, run_id)
    ended = run.status in ("done", "partial", "cancelled")
    status: str = run.status
    if run.status == "running" or (interrupted and not ended):
        status = "not finished"
    say("\nThe run is ", output.coloured(status), f". Tasks: {task_counts(run)}.")
    if ended:
        _show_result(run, as_json)
    elif interrupted:
        say("Nothing is lost. To resume it:")
        command(_RESUME)
    else:
        _show_reviews(ctx, run, caller, as_json)
        _show_stalls(ctx, run, as_json)
        if run.status == "running":
            say("\nA rollout is under way, and needs a worker for as long as it lasts:")
            command("likewise serve")
        else:
            say("\nThen, to go on:")
            command(_RESUME)
    print_drift(run.drift, run.id, err=as_json)
    if as_json:
        output.print_json(run.model_dump())
    if run.status == "done":
        return 0
    if run.open_reviews and not (ended or interrupted or run.held or has_other_stalls):
        return ONLY_REVIEWS_REMAIN
    return 1


def _command(line: str, *, err: bool) -> None:
    output.verbatim("  ", (line, "bold"), err=err)


def _show_result(run: RunView, err: bool) -> None:
    if run.head != run.base_commit:
        output.say(f"The new code is on the branch {run.branch}. Your checkout is as it was. To read it:", err=err)
        _command(shlex.join(["git", "-C", run.repo, "diff", run.base_commit[:10], run.branch]), err=err)
    if run.status != "done":
        output.say("To see what is left:", err=err)
        _command(f"likewise status {run.id}", err=err)


def _show_reviews(ctx: AppContext, run: RunView, caller: Caller, err: bool) -> None:
    for review in list_reviews(ctx, Filters(status="open", run=run.id), limit=_REVIEWS_SHOWN).items:
        output.say("\n", (review.title, "bold"), " (", output.coloured(review.tier), " risk)", err=err)
        _command(f"likewise show {review.id}", err=err)
        print_commands(review_page(ctx, review.id, caller), err=err)
    if run.open_reviews > _REVIEWS_SHOWN:
        output.say(f"\nFor all {run.open_reviews:,} open reviews:", err=err)
        _command(f"likewise reviews --run {run.id}", err=err)


def _show_stalls(ctx: AppContext, run: RunView, err: bool) -> None:
    for group in stall_groups(ctx, run.id):
        if group.cause not in _WAITS_ON_REVIEWS:
            output.say("\n", (group.summary, "bold"), f" ({group.count:,}). {group.advice}", err=err)
            _command(group.next_action, err=err)
