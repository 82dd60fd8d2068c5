"""The state machine, briefly. `python -m tests.rollouts.line` is the long run."""

import pytest

from tests.rollouts.line.machine import Tally, explore

pytestmark = pytest.mark.slow


def test_random_sequences_keep_the_ten_invariants(stage):
    tally = Tally()
    explore(stage, 1, 6, tally)

    assert tally.sequences and tally.outcomes["deploy-done"] and tally.outcomes["landed"]
