"""How often the canary's decision is wrong, and how many samples it needs: `python benchmarks/canary.py`.

Each rollout is seeded and uses the default settings. The decision is asked after every few samples from the first
on, as if `hold_s` were over, which gives chance the most room.
"""

import argparse
import math
import random
import statistics
from collections import Counter
from functools import cache

from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts.canary import decide
from likewise.rollouts.health import Tally

POLICY = RolloutPolicy()
BATCH = 10
MOST_AT_A_STEP = 20_000  # then a person is asked, as after max_hold_s


@cache
def _action(step: int, samples: int, errors: int, earlier_samples: int, earlier_errors: int) -> str:
    now, earlier = Tally(samples=samples, errors=errors), Tally(samples=earlier_samples, errors=earlier_errors)
    return decide(POLICY, step, now, earlier, POLICY.max_hold_s).action


def roll_out(error_rate: float | None, chance: random.Random) -> tuple[str, int]:
    """How one rollout ends, and after how many samples. A rate of None stands for no traffic."""
    earlier_samples = earlier_errors = 0
    for step in range(len(POLICY.steps)):
        samples = errors = 0
        for _ in range(MOST_AT_A_STEP // BATCH):
            if error_rate is not None:
                samples += BATCH
                errors += sum(chance.random() < error_rate for _ in range(BATCH))
            if (action := _action(step, samples, errors, earlier_samples, earlier_errors)) != "hold":
                break
        earlier_samples, earlier_errors = earlier_samples + samples, earlier_errors + errors
        if action != "advance":
            return "rolled back" if action == "roll_back" else "asked", earlier_samples
    return "promoted", earlier_samples


def simulate(times_the_limit: float | None, rollouts: int) -> tuple[Counter[str], list[int]]:
    chance = random.Random(f"canary {times_the_limit}")
    rate = None if times_the_limit is None else times_the_limit * POLICY.max_error_rate
    ends = [roll_out(rate, chance) for _ in range(rollouts)]
    return Counter(end for end, _ in ends), sorted(samples for _, samples in ends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=10_000)
    rollouts = parser.parse_args().rollouts
    print(
        "| True error rate | Promoted | Rolled back | Person asked | Samples, median | p95 |\n|---|---|---|---|---|---|"
    )
    for times in (0, 0.1, 0.5, 2, 5, 50, None):
        ends, samples = simulate(times, rollouts)
        rate = "No traffic" if times is None else f"{times * POLICY.max_error_rate:.1%}"
        figures = [ends["promoted"], ends["rolled back"], ends["asked"]]
        figures += [round(statistics.median(samples)), samples[math.ceil(0.95 * rollouts) - 1]]
        print(f"| {rate} | {' | '.join(f'{figure:,}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
