"""What can go wrong. Every message names the cause and what to do next."""

from typing import Literal

FaultCause = Literal[
    "provider_outage",
    "provider_refused",  # a bad key, an empty quota, an unknown model, or no model set
    "replay_missing",
    "harness_fault",
    "git_fault",
    "disk_fault",
    "hook_fault",
    "crash_loop",
    "unknown_graph_version",
    "internal_error",
]


class LikewiseError(Exception):
    """An error to show as it is, with no traceback. `code` is stable and public."""

    code = "error"
    field: str | None = None  # the part of a request that is at fault, for a form to show the message beside it

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class BadInput(LikewiseError):
    code = "bad_input"


class NotFound(LikewiseError):
    code = "not_found"


class Forbidden(LikewiseError):
    code = "forbidden"


class Conflict(LikewiseError):
    code = "conflict"


class Unavailable(LikewiseError):
    code = "unavailable"


class Fault(LikewiseError):
    """Broken infrastructure, which spends neither a retry nor a replan.

    The thread backs off and tries again if the fault is `passing`, and otherwise waits for `likewise retry`.
    """

    def __init__(
        self, cause: FaultCause, message: str, *, passing: bool = False, retry_after_s: float | None = None
    ) -> None:
        super().__init__(message, code=cause)
        self.cause = cause
        self.passing = passing
        self.retry_after_s = retry_after_s


class BudgetReached(LikewiseError):
    """The next model call would not fit the task's or the run's budget."""

    code = "budget"


class ModelStuck(LikewiseError):
    """The model gave nothing usable within its step and repair limits."""

    code = "model_stuck"


class Superseded(Exception):
    """This worker no longer holds the thread's lease, and must drop its work without writing."""


class Suspend(Exception):
    """Give the worker back, and run this node again after `seconds` (None: only when woken).

    `resting` says that nothing is expected to change soon, so `worker --until-idle` need not stay for it.
    """

    def __init__(self, seconds: float | None, *, resting: bool = False) -> None:
        super().__init__(seconds)
        self.seconds = seconds
        self.resting = resting
