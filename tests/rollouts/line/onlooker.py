"""Puts what the hooks logged, where the branches stand and what Likewise shows its users into one log, in order."""

import re
from dataclasses import dataclass, field

from likewise.reviews import inbox, reviews
from likewise.rollouts import rollouts
from likewise.runs import runs, tasks
from likewise.threads import events
from tests.support.production import Entry

_TRACED = ("steered", "attempt", "order_refused", "landed", "fault", "stalled", "run_finished")
_EXPECTED_FAULTS = ("hook_fault", "git_fault", "crash_loop")


@dataclass
class Seen:
    """A name is a task's with its run's number, such as a1, or run1 for the run itself."""

    log: list = field(default_factory=list)
    ids: dict = field(default_factory=dict)  # by name
    statuses: dict = field(default_factory=dict)  # by name
    heads: dict = field(default_factory=dict)  # by the run's number
    reviews: dict = field(default_factory=dict)  # the open ones, by name
    percents: dict = field(default_factory=dict)  # by flag
    last_event: int = 0


class Onlooker:
    def __init__(self, stage, seen):
        self._stage = stage
        self.seen = seen
        self.raced = set()  # runs that were pushed to while a job may have been past its last look at the branch

    def note(self, what, task="-", value="-", run="-"):
        self.seen.log.append(Entry(self._stage.seconds, what, task, value, "-", run))

    def add_run(self, run):
        number = str(len(self.seen.heads) + 1)
        self.seen.ids[f"run{number}"], self.seen.heads[number] = run.id, run.base_commit
        with self._stage.ctx.db.read() as tx:
            self.seen.ids |= {task.name + number: task.id for task in tasks.of_run(tx, run.id)}
        self.note("base", value=run.base_commit, run=number)

    def name_of(self, thread_id):
        return next(name for name, each in self.seen.ids.items() if each == thread_id)

    def branch(self, number):
        return self._stage.folder / "repo/refs/heads/likewise" / self.seen.ids[f"run{number}"]

    def follow(self, job):
        """A hook is not told its run, but only one job runs at a time."""
        path = self._stage.folder / "state/log"
        if path.stat().st_size:
            number = self._run_of(job)
            for _, what, task, value, process in map(str.split, path.read_text().splitlines()):
                self.seen.log.append(Entry(self._stage.seconds, what, task, value, process, number))
                if what == "set-done":
                    self.seen.percents[task] = int(value)
            path.write_text("")
        self.look_at_branches()
        if job.ended or job.interrupted or job.hangs_on or self.seen.statuses.get(self._name_for(job)) == "waiting":
            self.look_at_tasks()

    def look_at_branches(self):
        for number, known in self.seen.heads.items():
            branch = self.branch(number)
            if branch.exists() and (head := branch.read_text().strip()) != known:
                self.seen.heads[number] = head
                self.note("head", value=head, run=number)

    def look_at_tasks(self):
        with self._stage.ctx.db.read() as tx:
            for number in self.seen.heads:
                for task in tasks.of_run(tx, self.seen.ids[f"run{number}"]):
                    if self.seen.statuses.get(task.name + number) != task.status:
                        self.seen.statuses[task.name + number] = task.status
                        self.note("status", task.name, task.status, number)

    def look_at_the_rest(self):
        known = {review.id for review in self.seen.reviews.values()}
        with self._stage.ctx.db.read() as tx:
            listed = [reviews.get(tx, each.id) for each in inbox.page(tx, inbox.Filters(status="open"))]
            traced = []
            for number in self.seen.heads:
                run = runs.get(tx, self.seen.ids[f"run{number}"])
                self.seen.statuses[f"run{number}"] = run.outcome or ("paused" if run.held else "running")
                traced += events.of_run(tx, run.id, after=self.seen.last_event, kinds=_TRACED)
        self.seen.reviews = {self.name_of(review.thread_id): review for review in listed}
        for name, review in self.seen.reviews.items():
            if review.id not in known and review.kind == "release" and not review.subject.commit:
                self.note("rated", name[:-1], review.tier, name[-1])
        for event in traced:
            self.seen.last_event = max(self.seen.last_event, event.id)
            self._read_event(event)

    def _read_event(self, event):
        name = self.name_of(event.thread_id)
        task, number = name[:-1], name[-1]
        if event.kind == "landed":
            self.note("landed", task, event.data["commit"], number)
        elif event.kind in ("fault", "stalled"):
            assert event.data["cause"] in _EXPECTED_FAULTS, f"{name}: {event.message}"
        elif event.kind == "run_finished":
            if event.data["status"] == "done" and number not in self.raced:
                self.note("finished", run=number)
        else:
            for reason in re.findall(r"order-\d+", f"{event.message} {event.data}"):
                self.note("refused" if event.kind == "order_refused" else "taken-up", task, reason, number)

    def _name_for(self, job):
        return next((name for name, each in self.seen.ids.items() if each == job.key), None)

    def _run_of(self, job):
        if name := self._name_for(job):
            return name[-1]
        if "rollout_" not in job.key:
            return "-"
        with self._stage.ctx.db.read() as tx:
            return self.name_of(rollouts.get(tx, job.key.split()[-1]).run_id)[-1]
