"""A run's events as they happen, above one line that says how far it has come."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import psycopg
from rich.cells import cell_len
from rich.live import Live
from rich.spinner import Spinner

from likewise.cli import output
from likewise.infra.app_context import AppContext
from likewise.operations import overviews
from likewise.operations.overviews import Note
from likewise.runs import tasks

_INTERVAL_S = 0.2
# Threads commit side by side, so an event may appear after one with a higher id. Each look goes this many back.
_LOOKS_BACK = 10
_NEVER_SHOWN = ("model.prompt", "model.note", "tool.result", "coder.command", "started")
_STYLES = {
    **dict.fromkeys(("done", "landed", "promoted", "run_finished"), "green"),
    **dict.fromkeys(("review_opened", "retry", "replan", "fault", "run_paused"), "yellow"),
    **dict.fromkeys(("stalled", "rolled_back", "rollback_failed"), "red"),
}
_WIDEST_NAME = 24


class ProgressDisplay:
    def __init__(self, ctx: AppContext, run_id: str, *, err: bool) -> None:
        self._ctx = ctx
        self._run_id = run_id
        self._err = err
        self._marks = deque([0], maxlen=_LOOKS_BACK)
        self._seen: set[int] = set()
        self._doing = ""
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
                spinner.update(text=output.text((output.one_line(f"{done}  {self._doing}", screen.width - 4), "dim")))
                time.sleep(_INTERVAL_S)
        finally:
            live.stop()

    def catch_up(self) -> None:
        notes = []
        with suppress(psycopg.OperationalError), self._ctx.db.read() as tx:  # the worker reports an outage
            notes = overviews.notes(tx, self._run_id, self._marks[0], _NEVER_SHOWN)
            notes = [note for note in notes if note.id not in self._seen]
            if notes:
                self._counts = tasks.counts(tx, self._run_id)
                self._name_width = self._name_width or min(overviews.longest_name(tx, self._run_id), _WIDEST_NAME)
        self._marks.append(max([self._marks[-1], *(note.id for note in notes)]))
        self._seen = {each for each in (*self._seen, *(note.id for note in notes)) if each > self._marks[0]}
        for note in notes:
            self._show(note)

    def _show(self, note: Note) -> None:
        name = note.task_name or ""
        if note.kind == "model.reply":
            self._doing = f"{name}: {note.message}".removeprefix(": ")
            return
        self._doing = ""
        message = (output.one_line(note.message, 600), _STYLES.get(note.kind, ""))
        label = name + " " * (self._name_width - cell_len(name))
        output.table(("", ""), [((label, "cyan"), message)], err=self._err, indent=2)
