"""Hypothesis's state machine over a World. It chooses among the actions that people would see some point in."""

import random
from collections import Counter
from dataclasses import dataclass, field

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.rollouts.line import shop
from tests.rollouts.line.world import LONG_S, SHORT_S, STARTS, begin

STEPS = 16
_MOST_RUNS = 3
_LEAST_ACTIONS = 4  # kinds of them that took effect, for a sequence to count
_PLANS = ["right", "top", "bottom", "latent", "risky", "breaks"]
_POINTS = [f"{when}.{what}" for what in ("push", "hook.deploy", "hook.set") for when in ("before", "after")]
_OUTCOMES = ("deploy-done", "deploy-failed", "set-done", "set-failed", "hung", "landed", "refused", "stalled")


class Breach(AssertionError):
    """Its last line is the sequence, as `--play` takes it."""


@dataclass
class Tally:
    """Of the clean sequences, leaving out any that repeats another or in which little took effect."""

    sequences: set = field(default_factory=set)
    steps: int = 0
    scopes: Counter = field(default_factory=Counter)
    tried: Counter = field(default_factory=Counter)
    effects: Counter = field(default_factory=Counter)
    outcomes: Counter = field(default_factory=Counter)

    def add(self, start, world, known):
        sequence = (start, *world.steps)
        if sequence in self.sequences or len(+world.effects) < _LEAST_ACTIONS:
            return
        self.sequences.add(sequence)
        self.steps += len(world.steps)
        self.scopes[str(world.scope)] += 1
        self.tried.update(step.removesuffix("...").split()[0] for step in world.steps)
        self.effects.update(world.effects)
        self.outcomes.update(entry.what for entry in world.seen.log[known:] if entry.what in _OUTCOMES)


def explore(stage, number, count, tally):
    """Play `count` sequences from the seed `number`. Raises Breach."""
    breaches = []
    options = settings(
        max_examples=count,
        stateful_step_count=STEPS,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    # Hypothesis orders the rules. Its own draws repeat earlier ones on purpose, so dice choose within a rule.
    dice = random.Random(number)
    run_state_machine_as_test(seed(number)(lambda: ReleaseLine(stage, tally, breaches, dice)), settings=options)
    if breaches:
        raise breaches[0]


def _tasks(world, *but):
    statuses = world.seen.statuses
    return [name for name in statuses if not name.startswith("run") and statuses[name] not in ("cancelled", *but)]


def _runs(world, *statuses):
    return [name for name, status in world.seen.statuses.items() if name.startswith("run") and status in statuses]


def _flags(world):
    return {"task": list(shop.TASKS), "run": ["run"], None: []}[world.scope]


def _served(world):
    if world.seen.percents.get("run"):
        return [*_tasks(world), *_runs(world, "running", "paused", "done")]
    return [name for name in _tasks(world, "waiting") if world.seen.percents.get(name[:-1])]


def _interruptions(world):
    if world.workers.interruption:
        return []
    points = [*_POINTS[: 6 if world.scope else 2] * 5, *(f"after.commit {skips}" for skips in range(30))]
    return [f"interrupt {how} {point}" for how in ("slow", "slow", "dies", "dies", "freezes") for point in points]


def _pushes(world):
    changes = ["notes", "top", "bonus", "undo", "undo", "right a", "wrong a", "wrong b"]
    return [f"push {run} {change}" for run in _runs(world, "running", "paused") for change in changes]


def _later_runs(world):
    if len(world.seen.heads) == _MOST_RUNS:
        return []
    return [f"start run{len(world.seen.heads)} {base}" for base in ("same", "same", "merged")]


def _reliefs(world):
    """Whatever is in the way is soon taken away, or most steps would change nothing."""
    steps = [f"resume {run}" for run in sorted(world.paused)]
    steps += ["unfreeze"] * world.frozen + ["free"] * world.workers.busy + ["mend"] * world.is_hook_trouble_felt()
    return steps


def _mishaps(world):
    steps = ["kill"] * 8 * bool(world.workers.jobs) + ["retry"] * 2 * world.is_hook_trouble_felt()
    if world.scope and not world.frozen:
        steps += ["freeze"] * 3
    if not world.workers.busy:
        steps += ["busy"] * 3
    return [*steps, *[f"pause {run}" for run in _runs(world, "running")] * 2, "lose_branches"]


def _cancellations(world):
    of_runs = [f"cancel_run {run}{how}" for run in _runs(world, "running", "paused") for how in ("", " take-back")]
    return [f"cancel {name}" for name in _tasks(world, "done")] * 3 + of_runs


def _restarts(world):
    names = _tasks(world, "waiting")
    return [f"restart {name} {plan}{start}" for name in names for plan in _PLANS for start in ("", "", " spec")]


def _reviews(world, verb, *endings):
    return [f"{verb} {name} {ending}".strip() for name in world.seen.reviews for ending in endings or [""]]


def _hook_failures(world):
    """Of hooks that are likely to be called soon."""
    calls = []
    for flag in _flags(world):
        if world.seen.percents.get(flag):
            calls += [f"set {flag}", f"set {flag}", f"get {flag}"]
        if any(name[:-1] == flag for name in world.seen.reviews):
            calls += [f"deploy {flag}", f"deploy {flag}", f"set {flag}"]
    return [f"{how} {call}" for how in ("fail", "hang") for call in calls]


def _progress(world):
    is_under_way = bool(_tasks(world, "waiting", "paused", "done")) or world.seen.percents.get("run")
    return [
        (12, _reviews(world, "approve")),
        (4, [f"wait {seconds}" for seconds in (SHORT_S, LONG_S, LONG_S) if is_under_way]),
        (3, _reliefs(world)),
        (0.3, [f"wait {LONG_S}"]),
    ]


def _orders(world):
    return [
        (1, _reviews(world, "reject", *_PLANS)),
        (1.5, _cancellations(world)),
        (2, _restarts(world)),
        (1.5, [f"hand_in {name}" for name in _tasks(world, "waiting")]),
        (3, [f"roll_back {name} {plan}" for name in _served(world) for plan in _PLANS]),
        (2, [f"mismatch {name[0]}" for name in _served(world) if not name.startswith("run")]),
    ]


class ReleaseLine(RuleBasedStateMachine):
    """Hypothesis leaves some rules out of each sequence, so every rule may also move the work on.

    A breach is kept, and not raised: Hypothesis would play it again, and the sequence's own words say more.
    """

    def __init__(self, stage, tally, breaches, dice):
        super().__init__()
        self._stage, self._tally, self._breaches, self._dice = stage, tally, breaches, dice
        self.world = None

    @initialize()
    def begin(self):
        if not self._breaches:
            self._start = self._dice.choice([*STARTS, *(start for start in STARTS if start.startswith("task"))])
            self.world = begin(self._stage, self._start)
            self._known = len(self.world.seen.log)
            if self.world.scope == "task" and self._dice.random() < 0.3:
                self._play("batch")

    @rule()
    def give_an_order(self):
        self._act(_orders)

    @rule()
    def give_an_order_or_start_a_run(self):
        self._act(lambda world: [*_orders(world), (4, _later_runs(world))])

    @rule()
    def push_or_close_a_gate(self):
        self._act(lambda world: [(5, _pushes(world)), (6, _mishaps(world)), (2, _cancellations(world))])

    @rule()
    def break_a_hook_or_a_worker(self):
        self._act(lambda world: [(7, _hook_failures(world)), (8, _interruptions(world)), (2, _mishaps(world))])

    def teardown(self):
        self._play("calm")
        if self.world:
            self._tally.add(self._start, self.world, self._known)
            self._close()

    def _act(self, offers):
        if self.world:
            offered = [(weight, steps) for weight, steps in (*offers(self.world), *_progress(self.world)) if steps]
            weights, kinds = zip(*offered, strict=True)
            [steps] = self._dice.choices(kinds, weights)
            self._play(self._dice.choice(steps) + self._dice.choice(["", "", "", "..."]))

    def _play(self, step):
        if self.world is None:
            return
        try:
            self.world.play(step)
        except Exception as error:
            breach = Breach(f"{str(error) or repr(error)}\n{'; '.join([self._start, *self.world.steps])}")
            breach.__cause__ = error
            self._breaches.append(breach)
            self._close()

    def _close(self):
        self.world.close()
        self.world = None
