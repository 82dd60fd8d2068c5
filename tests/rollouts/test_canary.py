import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.canary import simulate
from likewise.compare.rules import scope_of
from likewise.project.rollout_config import RolloutPolicy
from likewise.project.verify_config import Rule
from likewise.rollouts.canary import decide
from likewise.rollouts.flags import Flag
from likewise.rollouts.health import HookError, Tally, read_health, read_percent
from likewise.rollouts.observation import Observation, summarise
from likewise.rollouts.sequential import bucket_of, median_interval, rate_interval

seeded = settings(derandomize=True, deadline=None, max_examples=150)
LONG = 10**9


def action(samples, errors=0, *, step=0, earlier=None, held_s=LONG, policy=None, **more):
    tally = Tally(samples=samples, errors=errors, **more)
    return decide(RolloutPolicy(**policy or {}), step, tally, earlier or Tally(), held_s).action


@pytest.mark.parametrize(
    ("samples", "errors", "expected"),
    [
        (0, 0, "hold"),
        (199, 0, "hold"),
        (200, 0, "advance"),
        (200, 2, "advance"),
        (200, 3, "hold"),
        (200, 10, "roll_back"),
        (1, 1, "hold"),
        (10, 5, "roll_back"),
        (1000, 10, "advance"),
        (1000, 20, "roll_back"),
        (10**9, 10**7, "advance"),
        (10**9, 10**7 + 1, "roll_back"),
    ],
)
def test_default_limits_decide_as_a_person_would_expect(samples, errors, expected):
    assert action(samples, errors) == expected


def test_healthy_release_is_seldom_rolled_back_and_a_bad_or_silent_one_is_not_promoted():
    assert simulate(0.1, 10_000)[0]["rolled back"] < 100
    assert simulate(5, 10_000)[0]["promoted"] < 10
    assert simulate(None, 10)[0] == {"asked": 10}


def test_hold_delays_an_advance_but_no_rollback():
    assert action(5000, held_s=599) == "hold"
    assert action(5000, 500, held_s=0) == "roll_back"
    assert action(1, mismatches=1, held_s=0) == "roll_back"


def test_low_min_samples_is_honoured_only_for_a_spotless_record():
    policy = {"min_samples": 10, "steps": [100]}
    assert action(10, policy=policy) == "advance"
    assert action(100, 1, policy=policy) == "hold"
    assert action(210, 1, policy=policy) == "advance"


def test_evidence_adds_up_over_the_steps_but_cannot_hide_a_bad_one():
    clean = Tally(samples=100_000)
    assert action(200, 2, step=2) == "hold"
    assert action(200, 2, step=2, earlier=Tally(samples=400, errors=4)) == "advance"
    assert action(200, 20, step=2, earlier=clean) == "roll_back"
    assert action(0, step=2, earlier=clean) == "hold"


def test_limit_of_zero_allows_no_error():
    assert action(10**6, 1, policy={"max_error_rate": 0}) == "roll_back"
    assert action(200, policy={"max_error_rate": 0}) == "advance"


def test_errors_that_the_old_code_makes_too_are_allowed_for():
    old = {"old_samples": 20_000, "old_errors": 1000}
    assert action(1000, 50) == "roll_back"
    assert action(1000, 50, **old) == "advance"
    assert action(1000, 150, **old) == "roll_back"
    assert action(1000, 50, old_samples=20, old_errors=1) == "hold"
    assert action(1000, 50, old_samples=20, old_errors=0) == "roll_back"


def test_unreadable_health_holds_whatever_was_read_before():
    assert action(5000, unreadable="`health` exited with 1.") == "hold"


def timings(median_ms, count, seed=0):
    chance = random.Random(seed)
    return Counter(bucket_of(median_ms * chance.lognormvariate(0, 0.5)) for _ in range(count))


def test_slowdown_is_judged_by_medians_once_both_sides_have_reported():
    def at(new_ms, count=500, old_count=500):
        both = {"timings": timings(new_ms, count), "old_timings": timings(10, old_count, 1)}
        return action(500, policy={"max_slowdown": 1.5}, **both)

    assert [at(12), at(30), at(30, count=5), at(12, old_count=0), at(16)] == ["advance", "roll_back", *["hold"] * 3]


@seeded
@given(st.dictionaries(st.integers(-50, 200), st.integers(1, 500), min_size=1, max_size=30))
def test_median_lies_in_its_interval(buckets):
    least, likeliest, greatest = median_interval(buckets)
    assert least <= likeliest <= greatest
    assert likeliest < float("inf")


def test_intervals_seldom_leave_out_the_truth_however_often_they_are_read():
    chance, missed = random.Random(7), Counter()
    for _ in range(100):
        hits, durations, misses = 0, Counter(), set()
        for trials in range(1, 201):
            hits += chance.random() < 0.2
            durations[bucket_of(8 * chance.lognormvariate(0, 1))] += 1
            if trials % 10 == 0:
                (low, high), (least, _, greatest) = rate_interval(hits, trials), median_interval(durations)
                misses |= {
                    name
                    for name, held in (("rate", low <= 0.2 <= high), ("median", least <= 8 <= greatest))
                    if not held
                }
        missed.update(misses)
        assert high - low < 0.3
        assert greatest / least < 3
    assert max(missed.values(), default=0) <= 3


@seeded
@given(st.data())
def test_nothing_advances_without_samples_or_with_a_mismatch(data):
    def tally():
        samples, old = data.draw(st.integers(0, 10**12)), data.draw(st.integers(0, 10**12))
        counts = {"errors": data.draw(st.integers(0, samples)), "old_errors": data.draw(st.integers(0, old))}
        return Tally(samples=samples, old_samples=old, **counts)

    policy = RolloutPolicy(
        max_error_rate=data.draw(st.floats(0, 1, exclude_max=True)), min_samples=data.draw(st.integers(1, 999))
    )
    now, earlier = tally(), tally()
    if decide(policy, 1, now, earlier, LONG).action == "advance":
        assert now.samples >= policy.min_samples
    assert decide(policy, 1, now + Tally(mismatches=1), earlier, 0).action == "roll_back"


@pytest.mark.parametrize(
    "output",
    [
        "",
        "ok",
        "[]",
        "{}",
        '{"samples": 500}',
        '{"samples": NaN, "errors": 0, "mismatches": 0}',
        '{"samples": 1e999, "errors": 0, "mismatches": 0}',
        '{"samples": 500, "errors": -1, "mismatches": 0}',
        '{"samples": 500, "errors": null, "mismatches": 0}',
        '{"samples": 500, "errors": false, "mismatches": 0}',
        '{"samples": "500", "errors": 0, "mismatches": 0}',
        '{"samples": 5, "errors": 6, "mismatches": 0}',
        '{"samples": 500, "errors": 0, "mismatch": 3}',
    ],
)
def test_nonsense_from_health_is_no_reading(output):
    with pytest.raises(HookError, match="must print"):
        read_health(output)


def test_health_may_log_first_or_print_fractions():
    assert read_health('asking\n{"samples": 200.9, "errors": 0.1, "mismatches": 0}\n')[0] == Tally(
        samples=200, errors=1
    )
    assert read_health('{\n "samples": 3,\n "errors": 0\n}')[0] == Tally(samples=3)


def test_mismatch_counts_in_an_otherwise_broken_report():
    tally, [failure] = read_health('{"samples": -1, "mismatches": 2, "inputs": [{"b": 1.10, "a": 2}]}')
    assert (tally.mismatches, failure.input) == (2, '{"a":2,"b":1.10}')


def test_percentage_is_read_strictly():
    assert [read_percent(text) for text in ("25\n", "25.0", "log\n25%", "0", "0.4")] == [25, 25, 25, 0, 1]
    for text in ("", "nan", "-1", "101", "off"):
        with pytest.raises(HookError):
            read_percent(text)


def counted(waived=(), **fields):
    scope = scope_of([Rule(path="id", ignore=True)])
    tally, failures = summarise([Observation(**{"variant": "new", **fields})], lambda _: (scope, waived))
    return tally.model_dump(exclude_defaults=True), [failure.kind for failure in failures]


def test_live_answers_are_compared_under_rules_and_waivers():
    old = '{"output": {"id": 1, "total": 5}}'
    assert counted(old=old, new='{"output": {"id": 2, "total": 5.0}}') == ({"samples": 1}, [])
    assert counted(old=old, new='{"output": {"total": 6}}') == ({"samples": 1, "mismatches": 1}, ["mismatch"])
    assert counted(["total"], old=old, new='{"output": {"total": 6}}') == ({"samples": 1}, [])
    assert counted(variant="old", old=old, new='{"output": 1}') == ({"old_samples": 1, "mismatches": 1}, ["mismatch"])


def test_twin_errors_empty_answers_and_a_missing_old_side_are_no_samples():
    refusal = '{"error": {"kind": "bad"}}'
    assert counted(old=refusal, new=refusal, error=True) == ({}, [])
    assert counted(old='{"output": []}', new='{"output": []}') == ({}, [])
    assert counted(old='{"fault": "down"}', new='{"output": 1}') == ({}, [])
    assert counted(old='{"output": 1}', new='{"fault": "down"}') == ({"samples": 1, "errors": 1}, ["error"])


def test_keys_split_within_a_point_and_stay_on_the_new_code():
    users, before = [f"user-{number}" for number in range(100_000)], set()
    for percent in (0, 5, 25, 50, 100):
        flag = Flag(key="pricing", rollout=f"rollout_{percent}", percent=percent, shadow=False)
        on_new = {user for user in users if flag.variant_for(user) == "new"}
        assert abs(len(on_new) / 1000 - percent) < (1 if flag.splits else 1e-9)
        assert before <= on_new
        before = on_new
