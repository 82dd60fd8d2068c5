"""The state machine, briefly, and the sequences that have shown a fault. `python -m tests.rollouts.line` runs long."""

import pytest

from tests.rollouts.line.guards import GUARDS
from tests.rollouts.line.machine import Tally, explore
from tests.rollouts.line.world import playing

pytestmark = pytest.mark.slow


def played(stage, sequence):
    """What was seen. Each step checks the invariants."""
    with playing(stage, sequence) as world:
        world.play_all(sequence)
    return world.seen


def test_random_sequences_keep_the_ten_invariants(stage):
    tally = Tally()
    explore(stage, 1, 12, tally)

    assert {"task", "run"} <= tally.scopes.keys()
    assert tally.outcomes["deploy-done"] and tally.outcomes["landed"]


@pytest.mark.parametrize("name", GUARDS)
def test_checker_names_the_invariant_of_a_guard_that_is_taken_out(stage, name):
    assert GUARDS[name].breach(stage).startswith(f"{GUARDS[name].invariant}:")


def test_revert_does_not_bring_back_a_task_that_was_cancelled_before(stage):
    seen = played(stage, GUARDS["revert-revives-nothing"].sequence)
    assert (seen.statuses["a1"], seen.statuses["b1"]) == ("cancelled", "cancelled")


def test_push_that_a_revert_brings_back_is_deployed_only_after_a_review(stage):
    seen = played(stage, GUARDS["review-of-revived-pushes"].sequence)
    assert "+# top push" in "".join(seen.reviews["b1"].subject.reasons)


@pytest.mark.parametrize("name", ["deploy-has-revert", "revert-during-checks"])
def test_deploy_after_a_cancel_leaves_the_cancelled_code_out(stage, name):
    assert played(stage, GUARDS[name].sequence).percents["a"]


@pytest.mark.parametrize(
    "sequence",
    [
        GUARDS["inputs-of-other-runs"].sequence,
        "task_canary; start run1; restart a2 latent; approve a2; mismatch a; wait 35",
    ],
    ids=["run", "task"],
)
def test_approved_code_goes_back_for_an_input_that_another_run_has_since_failed_on(stage, sequence):
    seen = played(stage, sequence)
    assert (any(seen.percents.values()), seen.reviews["a2"].kind) == (False, "release")


def test_task_waits_for_a_dependency_whose_rollback_hangs(stage):
    seen = played(stage, GUARDS["dependants-see-rollback"].sequence + "; mend")
    assert (seen.statuses["b1"], seen.statuses["c1"], seen.reviews["a1"].kind) == ("done", "waiting", "release")


def test_run_wide_release_goes_on_after_its_branch_is_lost_during_the_review(stage):
    assert played(stage, "run_release; lose_branches; approve run1; calm").percents["run"]


def test_hand_in_whose_commit_is_lost_while_it_waits_is_refused_and_the_task_goes_on(stage):
    seen = played(stage, "task_canary; busy; hand_in b1; lose_branches; calm")
    assert seen.reviews["b1"].kind == "release"


def test_approval_in_one_run_does_not_outlast_a_rollback_of_that_code_in_another(stage):
    seen = played(stage, GUARDS["rollback-in-another-run"].sequence)
    assert (seen.percents["b"], seen.reviews["b1"].kind) == (0, "release")


def test_push_that_was_deleted_before_any_worker_saw_it_is_not_owed_to_the_coder(stage):
    seen = played(stage, "task_reviews; busy; push run1 wrong a; restart a1 top; lose_branches; calm")

    assert [entry.value for entry in seen.log if (entry.what, entry.task) == ("coded", "a")] == ["notes/*"] * 2


def test_copy_of_a_task_does_not_stand_in_for_newer_code_of_its_original(stage):
    seen = played(stage, GUARDS["copy-is-of-the-live-code"].sequence + "; wait 35; wait 35")
    assert (seen.percents["a"], seen.percents.get("b", 0)) == (100, 0)


def test_hand_in_that_forks_from_before_the_tasks_own_landing_is_rated_with_that_landing(stage):
    seen = played(
        stage, "task_live; batch; interrupt dies before.push; approve b1; fail get a; hand_in b1; roll_back a1 top"
    )
    assert seen.reviews["b1"].tier == "high"


def test_landing_that_is_deleted_before_it_is_on_record_lands_again(stage):
    seen = played(
        stage,
        "none_landed; interrupt dies after.push; approve b1; busy; pause run1; interrupt freezes after.commit 20;"
        " lose_branches; wait 35; wait 35; resume run1...; free...; wait 6; calm",
    )
    assert seen.statuses["b1"] == "done"


@pytest.mark.parametrize(
    "sequence",
    [
        "task_canary; freeze; approve b1; busy; free; hang set a; interrupt dies after.hook.set...; wait 35;"
        " cancel_run run1...; wait 35",
        "run_release; approve run1; wait 35; hang set run; restart b1 latent...; fail get run...;"
        " interrupt dies before.hook.deploy; wait 35...; push run1 notes...; wait 35...; wait 35",
    ],
    ids=["task", "run"],
)
def test_rollback_that_hangs_is_late_counting_from_the_order_and_not_from_a_workers_first_look(stage, sequence):
    assert any(entry.what == "stalled" for entry in played(stage, sequence).log)


def test_rollback_whose_hook_was_killed_for_hanging_stays_listed_until_it_is_tried_again(stage):
    seen = played(stage, "task_canary; wait 35; hang set a; roll_back a1 right; wait 35; wait 35; mend; wait 6")
    assert seen.percents["a"] == 0
