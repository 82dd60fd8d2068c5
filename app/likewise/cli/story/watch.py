"""Follow the run over REST, telling each event as it appears."""

import time
from collections.abc import Callable
from typing import TypeVar

from likewise.cli.client import Client
from likewise.cli.story import narration
from likewise.cli.story.stage import OffScript, Stage
from likewise.operations.browsing import EventView, RunView, TaskDetail
from likewise.operations.stall_causes import Stall
from likewise.reviews.inbox import ReviewSummary

T = TypeVar("T")

_POLL_S = 0.3
_SILENCE_LIMIT_S = 300  # with no event at all
# Threads commit concurrently, so an event can become visible after those with higher ids.
_IDS_REREAD = 30


class Watch:
    def __init__(self, stage: Stage, client: Client, run_id: str) -> None:
        self.client = client
        self.events: dict[str, list[EventView]] = {}  # by the task's name; the run's own are under "run"
        self._stage = stage
        self._seen: set[int] = set()
        self._names: dict[str | None, str] = {None: "run"}
        self.run_id = run_id
        self.expected_cause: str | None = None  # a stall that is part of the story

    def run(self) -> RunView:
        return self.client.read(RunView, f"/v1/runs/{self.run_id}")

    def open_reviews(self) -> list[ReviewSummary]:
        return list(self.client.items(ReviewSummary, "/v1/reviews", status="open", run=self.run_id))

    def expected_stalls(self) -> list[Stall]:
        return list(self.client.items(Stall, "/v1/stalled", run=self.run_id, cause=self.expected_cause))

    def has(self, task: str, kind: str) -> bool:
        return any(event.kind == kind for event in self.events.get(task, []))

    def until(self, found: Callable[[], T | None], *, no_timeout: bool = False) -> T:
        """Poll until `found` returns a true value, and print every event up to that moment."""
        deadline = time.monotonic() + _SILENCE_LIMIT_S
        while True:
            self._stage.check()
            result = found()
            if self._catch_up():
                deadline = time.monotonic() + _SILENCE_LIMIT_S
            if result:
                return result
            if time.monotonic() > deadline and not no_timeout:
                raise OffScript(f"Nothing has happened for {_SILENCE_LIMIT_S} seconds.")
            time.sleep(_POLL_S)

    def _catch_up(self) -> bool:
        after = max(0, max(self._seen, default=0) - _IDS_REREAD)
        events = self.client.items(EventView, f"/v1/runs/{self.run_id}/events", after=after or None)
        fresh = [event for event in events if event.id not in self._seen]
        for event in fresh:
            if event.task not in self._names:
                self._names[event.task] = self.client.read(TaskDetail, f"/v1/tasks/{event.task}").name
            name = self._names[event.task]
            self._seen.add(event.id)
            self.events.setdefault(name, []).append(event)
            if not (self.expected_cause and event.data.get("cause") == self.expected_cause):
                _fail_if_off_script(event, name)
            narration.tell(event, name)
        return bool(fresh)


def _fail_if_off_script(event: EventView, name: str) -> None:
    if event.data.get("cause") == "replay_missing":
        raise OffScript(f"{name} took a turn for which no reply is scripted. A real model would go on from here.")
    if event.kind in ("stalled", "cancelled") or event.data.get("kind") == "escalation":
        raise OffScript(f"{name} stopped, which is not part of the story. {event.message}")
