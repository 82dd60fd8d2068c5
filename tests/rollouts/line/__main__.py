"""The long run of the release line's state machine: `python -m tests.rollouts.line --help`."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from likewise.infra.postgres.embedded import Server
from tests.rollouts.line.guards import GUARDS
from tests.rollouts.line.machine import Breach, Tally, explore
from tests.rollouts.line.stage import staged
from tests.rollouts.line.world import STARTS, begin, playing

_PER_SEED = 25


def main():
    parser = argparse.ArgumentParser(description="Play random sequences, and check the ten invariants at each step.")
    parser.add_argument("--seed", type=int, default=1, help=f"The first. Each gives up to {_PER_SEED} sequences.")
    parser.add_argument("--sequences", type=int, default=2000)
    parser.add_argument("--keep-going", action="store_true", help="After a breach, go on with the next seed.")
    parser.add_argument("--play", metavar="SEQUENCE", help="Play one that a breach printed, and show its log.")
    parser.add_argument("--without", choices=GUARDS, metavar="GUARD", help="Take one of guards.py out.")
    parser.add_argument(
        "--guards", action="store_true", help="Take each out in turn, and play a sequence that needs it."
    )
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _stage() as stage:
        if options.guards:
            return _remove_each_guard(stage)
        with ExitStack() as stack:
            if options.without:
                for start in STARTS:  # made with the guard in place
                    begin(stage, start)
                stack.enter_context(GUARDS[options.without].removed())
            if options.play:
                return _show(stage, options.play)
            return _explore(stage, options)


@contextmanager
def _stage():
    with tempfile.TemporaryDirectory(prefix="likewise-line-") as name:
        folder = Path(name)
        (folder / "postgres").mkdir()
        postgres = Server(folder / "postgres")
        postgres.start("-c fsync=off")
        try:
            with staged(postgres.url, folder) as stage:
                yield stage
        finally:
            postgres.stop("immediate")


def _show(stage, sequence):
    with playing(stage, sequence) as world:
        try:
            world.play_all(sequence)
        finally:
            for entry in world.seen.log:
                print(entry.at, entry.run, entry.what, entry.task, entry.value)
    return 0


def _remove_each_guard(stage):
    unnoticed = 0
    for name, guard in GUARDS.items():
        found = guard.breach(stage)
        unnoticed += not found.startswith(f"{guard.invariant}:")
        print(f"Without {name}: {found or 'NOTHING WAS NOTICED'}", flush=True)
    return int(bool(unnoticed))


def _explore(stage, options):
    tally, breaches = Tally(), 0
    for seed in count(options.seed):
        try:
            explore(stage, seed, _PER_SEED, tally)
        except KeyboardInterrupt:
            break
        except Breach as breach:
            breaches += 1
            print(f"Seed {seed}: {breach}", flush=True)
        cpu_s = sum(os.times()[:4])
        print(f"Up to seed {seed}: {len(tally.sequences)} clean, {breaches} breaches, {cpu_s:.0f} CPU s.", flush=True)
        if len(tally.sequences) >= options.sequences or (breaches and not options.keep_going):
            break
    print(f"Steps: {tally.steps}. Scopes: {dict(tally.scopes)}. Seen: {dict(tally.outcomes)}.")
    for action, effects in sorted(tally.effects.items()):
        print(f"{action}: took effect {effects} times of {tally.tried[action] or effects}")
    print(f"To go on: --seed {seed + 1}")
    return int(bool(breaches))


if __name__ == "__main__":
    sys.exit(main())
