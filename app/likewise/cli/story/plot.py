"""What the unattended demo promises to show, checked against the events that really came."""

from collections.abc import Mapping, Sequence

from likewise.operations.browsing import EventView

# An event that must happen: its name in an error message, its kind, and some of its data.
Beat = tuple[str, str, Mapping[str, object]]

_RELEASE_APPROVED = {"kind": "release", "status": "approved"}
_PLOT: dict[str, list[Beat]] = {
    "due-dates": [
        ("a retry", "retry", {"kind": "mismatch"}),
        ("low risk", "risk", {"tier": "low"}),
        ("promotion", "promoted", {}),
    ],
    "late-fees": [
        ("an answered question", "review_applied", {"status": "answered"}),
        ("a replan", "replan", {"kind": "mismatch"}),
        ("approval", "review_applied", _RELEASE_APPROVED),
        ("promotion", "promoted", {}),
    ],
    "pricing": [
        ("a difference that search finds", "case_added", {"origin": "search"}),
        ("a high-risk pause", "review_opened", {"kind": "release", "tier": "high"}),
        ("approval", "review_applied", _RELEASE_APPROVED),
        ("a rollback", "rolled_back", {"by": "likewise"}),
        ("a replan after the rollback", "replan", {"kind": "rollback"}),
        ("a second approval", "review_applied", _RELEASE_APPROVED),
        ("promotion", "promoted", {}),
    ],
    "run": [("a finished run", "run_finished", {"status": "done"})],
}


def missing_beats(events: Mapping[str, Sequence[EventView]]) -> list[str]:
    """For each task, the first expected event that is absent or out of order."""
    missing = []
    for task, beats in _PLOT.items():
        rest = iter(events.get(task, ()))
        for name, kind, data in beats:
            if not any(event.kind == kind and _shows(event, data) for event in rest):
                missing.append(f"{name} ({task})")
                break
    return missing


def lacks_only_a_sandbox(event: EventView) -> bool:
    """Without bubblewrap nothing is low risk, and the demo says so instead of failing."""
    return event.kind == "risk" and all("no sandbox" in reason for reason in event.data["reasons"])


def _shows(event: EventView, data: Mapping[str, object]) -> bool:
    return data.items() <= event.data.items() or (data == {"tier": "low"} and lacks_only_a_sandbox(event))
