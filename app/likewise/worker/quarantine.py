"""Run a thread alone when its workers keep dying, so that it cannot take others into a crash loop with it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Quarantine:
    def __init__(self) -> None:
        self._admission = threading.Lock()  # a quarantined thread holds it while it runs
        self._changed = threading.Condition()
        self._running = 0

    @contextmanager
    def admit(self, *, alone: bool) -> Iterator[None]:
        if alone:
            with self._admission:
                with self._changed:
                    self._changed.wait_for(lambda: self._running == 0)
                yield
            return
        with self._admission, self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
