from datetime import UTC, datetime

import pytest

from likewise.cli.story.narration import sentences
from likewise.cli.story.plot import missing_beats
from likewise.operations.browsing import EventView

APPROVED = {"kind": "release", "status": "approved"}
NO_SANDBOX = "The code ran with no sandbox, so it could have read the cases or the old code."


def event(kind, /, **data):
    return EventView(id=1, run="run", task=None, kind=kind, message=f"It says {kind}.", data=data, at=datetime.now(UTC))


def story():
    return {
        "due-dates": [event("retry", kind="mismatch"), event("risk", tier="low", reasons=["ok"]), event("promoted")],
        "late-fees": [
            event("review_applied", status="answered"),
            event("replan", kind="mismatch"),
            event("review_applied", **APPROVED),
            event("promoted"),
        ],
        "pricing": [
            event("case_added", origin="search"),
            event("review_opened", kind="release", tier="high"),
            event("review_applied", **APPROVED),
            event("rolled_back", by="likewise"),
            event("replan", kind="rollback"),
            event("review_applied", **APPROVED),
            event("promoted"),
        ],
        "run": [event("run_finished", status="done")],
    }


def test_the_whole_story_misses_nothing():
    assert missing_beats(story()) == []


def test_any_event_left_out_is_noticed():
    for task, events in story().items():
        for place in range(len(events)):
            [missing] = missing_beats(story() | {task: events[:place] + events[place + 1 :]})
            assert missing.endswith(f"({task})")


def test_events_out_of_order_are_not_the_story():
    assert missing_beats(story() | {"pricing": story()["pricing"][::-1]}) == ["a high-risk pause (pricing)"]


@pytest.mark.parametrize(
    ("reasons", "missing"), [([NO_SANDBOX], []), ([NO_SANDBOX, "A mutant survived."], ["low risk (due-dates)"])]
)
def test_only_a_missing_sandbox_excuses_the_low_risk_task(reasons, missing):
    events = story()
    events["due-dates"][1] = event("risk", tier="medium", reasons=reasons)
    assert missing_beats(events) == missing


def test_a_fault_is_told_and_a_model_call_is_not():
    assert sentences(event("fault")) == [("It says fault.", "")]
    assert sentences(event("model.reply")) == []
