"""`make bench`: each figure of docs/figures.md beside its target. Exits 1 if one is missed."""

import argparse
import sys

from benchmarks import load, paused, repository_size, resuming, rollouts, runs, takeover

BENCHMARKS = {
    "resuming": resuming.main,
    "paused": paused.main,
    "takeover": takeover.main,
    "growth": runs.growth,
    "repository-size": repository_size.main,
    "rollouts": rollouts.main,
    "slow-model": runs.slow_model,
    "load": load.main,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Only these: {', '.join(BENCHMARKS)}.")
    chosen = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(chosen).difference(BENCHMARKS):
        parser.error(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    met = [BENCHMARKS[name]() for name in chosen]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
