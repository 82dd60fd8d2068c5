"""What a chaos run works on: a repository, a flaky model, flaky hooks, and a Postgres that notes stale writes."""

import random
import time
from collections import Counter
from dataclasses import dataclass

from tests.support.engine import RIGHT, capable, project, writes, wrong
from tests.support.model_server import Answer, failure
from tests.support.production import Entry

LEASE_S = 5
APPROVALS = 2

# Tasks that cannot finish, with the cause that `stalled` must give for each.
DOOMED = {"hopeless": "escalated", "behind": "dependency", "refused": "provider_refused", "poison": "crash_loop"}

# One call in twelve fails, half of them after taking effect. A task under sick/ has errors in its first release.
_HOOK = """\
state=$1 hook=$2 percent=${3:--} task=$LIKEWISE_TASK release=${LIKEWISE_KEY%%-*}
echo "$(date +%s.%N) $task $hook $percent $release" >> "$state/calls"
luck=$( (cat "$state/seed"; echo "$task"; grep -c " $task " "$state/calls") | cksum | cut -d' ' -f1)
log() { echo "$(date +%s.%N) $1 $task $percent $$" >> "$state/log"; }
case $hook in deploy|set) log "$hook" ;; esac
[ $((luck % 24)) = 0 ] && exit 1
case $hook in
  deploy) sleep 0.2; log deploy-done ;;
  set) echo "$percent" > "$state/next.$$"; log set-done; mv "$state/next.$$" "$state/percent/$task" ;;
  get) cat "$state/percent/$task" ;;
  health) errors=0
          if [ -e "$state/sick/$task" ]; then
            [ -s "$state/sick/$task" ] || echo "$release" > "$state/sick/$task"
            grep -qx "$release" "$state/sick/$task" && errors=250
          fi
          echo "{\\"samples\\": 500, \\"errors\\": $errors, \\"mismatches\\": 0}" ;;
esac
[ $((luck % 24)) != 1 ]
"""

# Postgres itself notes each write by a worker that does not hold the thread, without asking Likewise's own fencing.
WITNESS = """
    CREATE TABLE lease_holders (token bigint PRIMARY KEY, worker text);
    CREATE FUNCTION note_holder() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO lease_holders VALUES (NEW.token, current_setting('chaos.worker', true));
        RETURN NULL;
    END $$;
    CREATE TRIGGER note_holder AFTER INSERT ON leases FOR EACH ROW EXECUTE FUNCTION note_holder();

    CREATE TABLE stale_writes (worker text, thread_id text, place text);
    CREATE FUNCTION note_stale_write() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        writer text := current_setting('chaos.worker', true);
        thread text := coalesce(to_jsonb(NEW) ->> 'thread_id', to_jsonb(NEW) ->> 'task_id');
    BEGIN
        IF NOT EXISTS (
            SELECT 1 FROM leases JOIN lease_holders holder USING (token)
            WHERE thread_id = thread AND holder.worker = writer
        ) THEN
            INSERT INTO stale_writes VALUES (writer, thread, TG_TABLE_NAME);
        END IF;
        RETURN NULL;
    END $$;
""" + "".join(
    f"CREATE TRIGGER witness AFTER INSERT OR UPDATE ON {table} FOR EACH ROW {only} EXECUTE FUNCTION note_stale_write();"
    for table, only in {
        **dict.fromkeys(["checkpoints", "checkpoint_writes", "model_calls", "tool_results", "specs", "attempts"], ""),
        "events": "WHEN (NEW.kind IN ('baseline', 'spec', 'attempt', 'verdict', 'risk', 'landed', 'done'))",
        "audit": "WHEN (NEW.action IN ('review.applied', 'task.landed', 'rollout.promoted'))",
    }.items()
)


@dataclass(frozen=True)
class HookCall:
    at: float
    task: str
    hook: str
    percent: str
    release: str


class Flags:
    """The flag system that the hooks talk to."""

    def __init__(self, folder, names, seed):
        self.folder = folder
        for part in ("percent", "sick"):
            (folder / part).mkdir(parents=True)
        (folder / "seed").write_text(str(seed))
        (folder / "calls").touch()
        (folder / "log").touch()
        for name in names:
            (folder / "percent" / name).write_text("0")
        for name in names[1::20]:
            (folder / "sick" / name).touch()

    def rollout(self):
        hook = f"sh ops/hook {self.folder}"
        commands = {"set": f"{hook} set {{percent}}", "get": f"{hook} get", "health": f"{hook} health"}
        return {**commands, "deploy": f"{hook} deploy {{commit}}", "steps": [10, 100], "hold_s": 0}

    def calls(self):
        lines = (self.folder / "calls").read_text().splitlines()
        return [HookCall(float(at), *rest) for at, *rest in map(str.split, lines)]

    def log(self):
        """Of `deploy` and `set`, as the release line's checker reads it."""
        lines = (self.folder / "log").read_text().splitlines()
        return [Entry(float(at), *rest) for at, *rest in map(str.split, lines)]

    def percent(self, name):
        return int((self.folder / "percent" / name).read_text())


def dependencies(names):
    """Every tenth task waits for the one before it."""
    return {name: names[place - 1] for place, name in enumerate(names) if place % 10 == 3} | {"behind": "hopeless"}


def files(names, flags):
    after = dependencies(names)
    return project(
        names,
        {"ops/hook": _HOOK},
        plan={"each": None},
        source=["legacy/{task}.py"],
        task=[{"name": name, "after": [after[name]] if name in after else []} for name in names],
        review={"approvals": {"low": APPROVALS, "medium": APPROVALS, "high": APPROVALS}},
        limits={"retries": 2, "replans": 2},
        rollout=flags.rollout(),
    )


@dataclass(frozen=True)
class ModelCall:
    at: float
    worker: str
    step: tuple


class FlakyModel:
    """A script for ModelServer. One call in ten fails, and one first attempt in ten is wrong."""

    def __init__(self, seed, kill):
        self.calls = []
        self._seed = seed
        self._kill = kill
        self._tries = Counter()
        self._answer = capable(coder=self._code)

    def __call__(self, asked):
        step = (asked.task, asked.role, asked.round, asked.step)
        worker = asked.headers["Authorization"].removeprefix("Bearer ")
        self.calls.append(ModelCall(time.time(), worker, step))
        if asked.task == "poison":
            self._kill(worker)
            return Answer(hang_up=True)
        if asked.task == "refused":
            return failure(401, "Incorrect API key")
        self._tries[step] += 1
        luck = random.Random(f"{self._seed} {step} {self._tries[step]}")
        if luck.random() < 0.1:
            limited = failure(429, "Slow down", headers={"Retry-After": "1"})
            return luck.choice([limited, failure(500, "Oops"), Answer(hang_up=True)])
        return self._answer(asked).after(luck.uniform(0, 0.3))

    def _code(self, asked):
        slips = asked.round == 1 and random.Random(f"{self._seed} {asked.task}").random() < 0.1
        code = wrong(1) if slips or asked.task == "hopeless" else RIGHT
        return writes({f"port/{asked.task}.py": f"{code}# round {asked.round}\n"})
