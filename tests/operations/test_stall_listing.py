"""Order, groups and pages of `stalled`. Each cause is really produced in tests/acceptance/test_stall_causes.py."""

from typing import get_args

import pytest

from likewise.base.errors import BadInput, Fault, FaultCause, NotFound
from likewise.operations.stall_causes import MOST_COUNTED, REMEDIES, Cause
from likewise.operations.stall_listing import stalled, stalls_of
from likewise.runs import runs
from likewise.threads import threads
from tests.support.stored_runs import open_review, store_run


def park(tx, thread, cause="provider_refused"):
    threads.note_fault(tx, thread, Fault(cause, "It said 401."))


def test_every_fault_has_a_cause_and_every_cause_a_remedy():
    assert list(REMEDIES) == list(get_args(Cause))
    assert {cause for cause, remedy in REMEDIES.items() if remedy.retryable} == set(get_args(FaultCause))


def test_many_tasks_with_one_cause_are_one_group_with_one_command(ctx):
    with ctx.db.transaction() as tx:
        run, ids = store_run(tx, "a", "b", "c", "d", owners={"d": "payments"})
        for name in "abc":
            park(tx, ids[name])
        review = open_review(tx, ids["d"])
        park(tx, store_run(tx, "elsewhere")[1]["elsewhere"])

    refused, waiting = stalled(ctx, run_id=run).groups

    assert (refused.cause, refused.count, refused.owner) == ("provider_refused", 3, "oncall")
    assert refused.next_action.startswith(f"likewise retry --cause provider_refused --run {run} --reason")
    assert (waiting.count, waiting.owner, waiting.next_action) == (1, "payments", f"likewise show {review}")


def test_waiting_is_a_stall_only_behind_a_stalled_task(ctx):
    after = {"child": ["stuck", "moving"], "grandchild": ["child"], "fine": ["moving"], "also_fine": ["fine"]}
    with ctx.db.transaction() as tx:
        _, ids = store_run(tx, "stuck", "moving", *after, after=after)
        park(tx, ids["stuck"], "harness_fault")

    root, *blocked = stalled(ctx).items

    assert [(stall.name, stall.cause) for stall in blocked] == [("child", "dependency"), ("grandchild", "dependency")]
    assert {(stall.blocked_by, stall.next_action) for stall in blocked} == {(ids["stuck"], root.next_action)}
    assert stalled(ctx).groups[1].next_action == root.next_action
    assert stalls_of(ctx, ids["grandchild"]) == blocked[1:]
    assert stalls_of(ctx, ids["also_fine"]) == []


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_pages_give_each_stall_once_with_the_most_urgent_first(ctx, limit):
    with ctx.db.transaction() as tx:
        run, ids = store_run(tx, *"abcdefgh", after={"f": ["a"], "g": ["f"], "h": ["g"]})
        for name, age in (("a", 10), ("b", 30), ("c", 20)):
            open_review(tx, ids[name], age_s=age)
        for name in "de":  # at the very same moment
            park(tx, ids[name])
        runs.hold(tx, run, "Month end")

    found, after = [], None
    while True:
        page = stalled(ctx, after=after, limit=limit)
        found += page.items
        if not (after := page.next):
            break

    assert found == stalled(ctx).items
    assert sorted(stall.name for stall in found[:2]) == ["d", "e"]
    assert [stall.name for stall in found[2:]] == [None, *"bcafgh"]
    assert [stall.cause for stall in stalls_of(ctx, ids["a"])] == ["run_paused", "review"]


def test_counting_stops_but_listing_does_not(ctx):
    names = [f"t{number}" for number in range(MOST_COUNTED + 100)]
    with ctx.db.transaction() as tx:
        _, ids = store_run(tx, "root", *names, after={name: ["root"] for name in names})
        park(tx, ids["root"])

    first = stalled(ctx, cause="dependency", limit=1000)
    rest = stalled(ctx, cause="dependency", limit=1000, after=first.next)

    assert [(group.count, group.more) for group in first.groups] == [(MOST_COUNTED, True)]
    assert [stall.name for stall in first.items + rest.items] == names


def test_a_wrong_cursor_or_run_is_refused(ctx):
    for after in ("7", "review.x.y", "nonsense.1.task_1", f"review.{'9' * 30}.task_1"):
        with pytest.raises(BadInput, match="cursor"):
            stalled(ctx, after=after)
    with pytest.raises(NotFound):
        stalled(ctx, run_id="run_none")
