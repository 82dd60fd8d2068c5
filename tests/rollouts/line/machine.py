"""Hypothesis's state machine over a World. It chooses among the actions that people would see some point in."""

from collections import Counter
from dataclasses import dataclass, field

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tests.rollouts.line import shop
from tests.rollouts.line.world import LONG_S, SHORT_S, STARTS, begin

STEPS = 20
_MOST_RUNS = 3
_LEAST_ACTIONS = 5  # kinds of them that took effect, for a sequence to count
_PLANS = ["right", "top", "bottom", "latent", "risky", "breaks"]
_POINTS = [f"{when}.{what}" for what in ("push", "hook.deploy", "hook.set") for when in ("before", "after")]
_OUTCOMES = ("deploy-done", "deploy-failed", "set-done", "set-failed", "hung", "landed", "refused", "stalled")
# Hypothesis's own choices lean towards the first of a list, and these should not.
_DICE = st.randoms(use_true_random=True)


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


def play(stage, sequence):
    """`sequence` is a start and its steps, with semicolons between them. Gives the world as they leave it."""
    start, *steps = (part.strip() for part in sequence.split(";"))
    world = begin(stage, start)
    try:
        for step in steps:
            world.play(step)
    finally:
        world.close()
    return world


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
    run_state_machine_as_test(seed(number)(lambda: ReleaseLine(stage, tally, breaches)), settings=options)
    if breaches:
        raise breaches[0]


def _action(offers, weight=1):
    """A rule that plays one of the steps which `offers` gives for the world as it is."""

    def rules():
        for _ in range(weight):

            @precondition(lambda self: self.world and offers(self.world))
            @rule(dice=_DICE)
            def act(self, dice):
                self.play(dice.choice(offers(self.world)) + dice.choice(["", "", "", "..."]))

            yield act

    return list(rules())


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


def _hooks(world):
    return [f"{hook} {flag}" for hook in ("deploy", "deploy", "set", "set", "get") for flag in _flags(world)]


def _interruptions(world):
    if world.workers.interruption:
        return []
    points = [*_POINTS[: 6 if world.scope else 2] * 5, *(f"after.commit {skips}" for skips in range(30))]
    return [f"interrupt {how} {point}" for how in ("slow", "slow", "dies", "dies", "freezes") for point in points]


def _pushes(world):
    changes = ["notes", "top", "bonus", "undo", "undo", "wrong a", "wrong b"]
    return [f"push {run} {change}" for run in _runs(world, "running", "paused") for change in changes]


def _later_runs(world):
    if len(world.seen.heads) == _MOST_RUNS:
        return []
    return [f"start run{len(world.seen.heads)} {base}" for base in ("same", "same", "merged")]


def _reliefs(world):
    """Whatever is in the way is soon taken away, or most steps would change nothing."""
    steps = [f"resume {run}" for run in sorted(world.paused)]
    steps += ["unfreeze"] * world.frozen + ["free"] * world.workers.busy + ["mend"] * bool(world.troubled)
    return steps


def _mishaps(world):
    steps = ["kill"] * 3 * bool(world.workers.jobs) + ["retry"] * bool(world.troubled)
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


_ACTIONS = {
    "approve": _action(lambda world: [f"approve {name}" for name in world.seen.reviews], 7),
    "reject": _action(lambda world: [f"reject {name} {plan}" for name in world.seen.reviews for plan in _PLANS]),
    "wait": _action(lambda world: [f"wait {seconds}" for seconds in (SHORT_S, LONG_S, LONG_S) if world.scope], 3),
    "cancel": _action(_cancellations),
    "restart": _action(_restarts),
    "hand_in": _action(lambda world: [f"hand_in {name}" for name in _tasks(world, "waiting")]),
    "roll_back": _action(lambda world: [f"roll_back {name} {plan}" for name in _served(world) for plan in _PLANS], 2),
    "mismatch": _action(lambda world: [f"mismatch {name[0]}" for name in _served(world) if len(name) == 2]),
    "push": _action(_pushes, 2),
    "start": _action(_later_runs),
    "hooks": _action(lambda world: [f"{how} {hook}" for how in ("fail", "hang") for hook in _hooks(world)], 2),
    "interrupt": _action(_interruptions, 3),
    "mishap": _action(_mishaps, 2),
    "relief": _action(_reliefs, 3),
}


class ReleaseLine(RuleBasedStateMachine):
    """A breach is kept, and not raised: Hypothesis would play it again, and the sequence's words say more."""

    def __init__(self, stage, tally, breaches):
        super().__init__()
        self._stage, self._tally, self._breaches = stage, tally, breaches
        self.world = None

    @initialize(dice=_DICE)
    def begin(self, dice):
        if not self._breaches:
            self._start = dice.choice([*STARTS, *(start for start in STARTS if start.startswith("task"))])
            self.world = begin(self._stage, self._start)
            self._known = len(self.world.seen.log)

    @rule()
    def pass_time(self):
        self.play(f"wait {SHORT_S}")

    def play(self, step):
        if self.world is None:
            return
        try:
            self.world.play(step)
        except Exception as error:
            breach = Breach(f"{str(error) or repr(error)}\n{'; '.join([self._start, *self.world.steps])}")
            breach.__cause__ = error
            self._breaches.append(breach)
            self._close()

    def teardown(self):
        self.play("calm")
        if self.world:
            self._tally.add(self._start, self.world, self._known)
            self._close()

    def _close(self):
        self.world.close()
        self.world = None


for _name, _rules in _ACTIONS.items():
    for _number, _rule in enumerate(_rules):
        setattr(ReleaseLine, f"{_name}_{_number}", _rule)
