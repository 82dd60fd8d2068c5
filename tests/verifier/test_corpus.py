"""A quick part of the corpus of wrong ports, through `likewise verify` as shipped."""

import pytest

from benchmarks.corpus.pairs import read_pairs
from benchmarks.wrong_ports import verified
from tests.support.old_code import require

QUICK = ("instalments", "push_title", "delivery_fee", "reserved_stock", "late_fee", "revenue")
PAIRS = {pair.name: pair for pair in read_pairs("seen")}


@pytest.mark.slow
@pytest.mark.parametrize("name", QUICK)
def test_a_mistake_that_the_cases_miss_fails_and_the_right_twin_passes(tmp_path, name):
    pair = PAIRS[name]
    for language in pair.languages:
        require(language)
    assert [verified(pair, port, tmp_path)["verdict"] for port in ("wrong", "right")] == ["fail", "pass"]
