"""Everything of one chaos run, set up, watched and read back."""

import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import psycopg

from likewise.base.settings import Settings
from likewise.infra.postgres.embedded import Server
from likewise.operations.stall_listing import stalled
from likewise.runs import tasks
from likewise.runs.starting import StartRequest, start_run
from likewise.threads import audit, threads
from likewise.wiring import connect
from tests.chaos import world
from tests.chaos.checker import Record
from tests.chaos.fleet import Fleet
from tests.chaos.people import People
from tests.support.model_server import ModelServer
from tests.support.processes import Processes
from tests.support.production import Entry
from tests.support.repos import git, make_repo

_STUCK_S = 300


@contextmanager
def staged(folder, names, seed, *, workers=3, **fleet_options):
    with ExitStack() as stack:
        yield Stage(stack, folder, names, seed, workers, fleet_options)


class Stage:
    def __init__(self, stack, folder, names, seed, workers, fleet_options):
        (folder / "postgres").mkdir()
        postgres = Server(folder / "postgres")
        postgres.start("-c fsync=off")  # processes die here, the machine does not
        stack.callback(postgres.stop, "immediate")
        self._after = world.dependencies(names)
        self.flags = world.Flags(folder / "flags", names, seed)
        self.repo = make_repo(folder / "repo", world.files(names, self.flags))
        self.script = world.FlakyModel(seed, kill=lambda name: self.fleet.kill(name))
        self.model = stack.enter_context(ModelServer(self.script))
        processes = stack.enter_context(Processes(folder, LIKEWISE_DATABASE_URL=postgres.url))
        self.fleet = Fleet(processes, postgres, workers, **fleet_options)
        given = {"database_url": postgres.url, "home": folder / "home", "repos": [str(folder)], **self.model.settings}
        self.ctx = stack.enter_context(connect(Settings(**given, lease_s=world.LEASE_S)))
        with self.ctx.db.transaction() as tx:
            tx.execute(world.WITNESS)
        self.run = start_run(self.ctx, StartRequest(repo=str(self.repo)), "starter")
        self.people = stack.enter_context(People(self.ctx, self.fleet.url, seed))

    def rows(self, query):
        with self.ctx.db.read() as tx:
            return [tuple(row.values()) for row in tx.execute(query)]

    def busy_workers(self):
        return self.fleet.awake({int(name.rpartition(":")[2]) for (name,) in self.rows("SELECT worker FROM leases")})

    def progress(self):
        """The share of tasks that have a spec, a commit and an ending, taken together."""
        [(steps, total)] = self.rows(
            "SELECT count(DISTINCT (thread_id, kind)), (SELECT 3 * count(*) FROM tasks) FROM events"
            " WHERE kind IN ('spec', 'landed', 'done')"
        )
        return steps / max(total, 1)

    def play(self, until, each_beat=lambda: None):
        """Keep the processes alive until `until()`, or until nothing has moved for a long time."""
        seen, since = None, time.monotonic()
        while time.monotonic() - since < _STUCK_S:
            self.fleet.tend(self.model.env)
            time.sleep(0.2)
            try:
                each_beat()
                if until():
                    return
                if (progress := self.progress()) != seen:
                    seen, since = progress, time.monotonic()
            except psycopg.OperationalError:  # our own connections end with Postgres too
                continue

    def is_settled(self):
        with self.ctx.db.read() as tx:
            working = threads.has_work(tx, count_resting=True)
        if working or self.fleet.any_frozen:
            return False
        return not self.rows(
            "SELECT 1 FROM reviews WHERE status = 'open' AND kind = 'release'"
            " UNION SELECT 1 FROM threads WHERE wake_at IS NOT NULL UNION SELECT 1 FROM leases"
        )

    def traffic_agrees(self):
        """A frozen worker's last hook call may land late, and is put right at the next routine check."""
        done = self.rows("SELECT name FROM tasks WHERE status = 'done'")
        return all(self.flags.percent(name) == 100 for (name,) in done)

    def record(self):
        with self.ctx.db.read() as tx:
            entries, listed = audit.page(tx, limit=10**6), tasks.of_run(tx, self.run.id)
        span = f"{self.run.base_commit}..{self.run.branch}"
        log = (
            git(self.repo, "log", "-z", "--format=%H %B", span) if git(self.repo, "branch", "-l", "likewise/*") else ""
        )
        stored = self.rows("SELECT task, role, round, step, extract(epoch FROM created_at)::float FROM model_calls")
        return Record(
            audit=entries,
            acknowledged=set(self.people.acknowledged),
            server_errors=self.people.server_errors,
            repo=self.repo,
            line_log=self._line_log(entries),
            hook_calls=self.flags.calls(),
            percents={task.name: self.flags.percent(task.name) for task in listed},
            released=dict(self.rows("SELECT id, commit FROM rollouts")),
            model_calls=self.script.calls,
            stored_at={row[:4]: row[4] for row in stored},
            freezes=self.fleet.freezes,
            stale_writes=self.rows("SELECT * FROM stale_writes"),
            commits=dict(commit.split(" ", 1) for commit in log.split("\0") if commit),
            tasks=listed,
            stalls={stall.name: stall for stall in stalled(self.ctx, limit=1000).items},
            leases_lost=Counter(
                task for (task,) in self.rows("SELECT thread_id FROM events WHERE kind = 'lease_lost'")
            ),
        )

    def _line_log(self, audited):
        """A task has started when the model first hears of it, and the branch has at least what was deployed."""
        log = [Entry(0, "after", task, other, "-") for task, other in self._after.items()]
        log += [*self.flags.log(), *self.people.approvals()]
        log += [Entry(each.at, "head", "-", each.value, "-") for each in self.flags.log() if each.what == "deploy"]
        log += [Entry(call.at, "status", call.step[0], "running", "-") for call in self.script.calls]
        log.sort(key=lambda entry: entry.at)
        ending = [("landed", entry.detail["commit"]) for entry in audited if entry.action == "task.landed"]
        if ending:
            ending.append(("head", git(self.repo, "rev-parse", self.run.branch)))
        return log + [Entry(time.time(), what, "-", value, "-") for what, value in [*ending, ("calm", "-")]]
