"""Ask before an action, and carry out a yes once, and only for what was shown."""

from dataclasses import dataclass

from likewise.base.errors import BadInput, Conflict, LikewiseError
from likewise.base.text import clean
from likewise.base.values import digest
from likewise.infra.app_context import AppContext
from likewise.operations.actions import confirmations
from likewise.operations.actions.confirmations import Confirmation
from likewise.operations.actions.consequences import Consequences
from likewise.operations.actions.table import ACTIONS, Intent
from likewise.operations.actions.target import Target
from likewise.reviews.replies import is_blank
from likewise.threads import jobs

_CHANGED = "Things have changed since you were asked, so nothing was done. Read what would happen now."


@dataclass(frozen=True)
class Question:
    consequences: Consequences
    project: str | None
    has_worker: bool
    last: Confirmation | None  # the action on the same subject before this one
    number: int
    digest: str  # of the action, its number, and what it would do

    @property
    def delayed(self) -> bool:
        """Whether the traffic that it is to move would have to wait for a worker to be started."""
        then = self.consequences
        return bool(then.lowered or then.raised) and then.needs_worker and not self.has_worker


def ask(ctx: AppContext, intent: Intent) -> Question:
    """Raises Conflict where the action does not apply."""
    action = ACTIONS[intent.action]
    with ctx.db.snapshot() as tx:
        target = Target.find(ctx, tx, intent.on, intent.cause)
        if target.named_task and action.aim != "thread":
            raise BadInput("This action is not for one task. Press its button on the page of the run.")
        if target.named_run and action.aim == "all":
            raise BadInput("A freeze is for every run at once. To hold one run, pause it on its page.")
        consequences = action.foresee(target)
        last = confirmations.latest(tx, _subject(intent))
        has_worker = jobs.live_workers(tx, ctx.settings.lease_s) > 0
    number = last.number + 1 if last else 1
    shown = digest(intent.action, intent.on, intent.cause, number, consequences.facts)
    return Question(consequences, target.project, has_worker, last, number, shown)


def carry_out(ctx: AppContext, intent: Intent, number: int, shown: str, actor: str, reason: str) -> Confirmation:
    """`number` and `shown` are the question's. The same yes sent again does nothing, and gives the same answer."""
    try:
        confirmation = _claim(ctx, intent, number, shown, actor, reason)
    except Conflict:
        with ctx.db.read() as tx:
            earlier = confirmations.numbered(tx, _subject(intent), number)
        if earlier and (earlier.actor, earlier.digest) == (actor, shown):
            return earlier
        raise
    try:
        ACTIONS[intent.action].perform(ctx, intent, actor, reason)
    except LikewiseError as error:
        _settle(ctx, confirmation, str(error))
        raise
    _settle(ctx, confirmation, None)
    return confirmation


def receipt(ctx: AppContext, confirmation_id: int | None) -> Confirmation | None:
    if confirmation_id is None:
        return None
    with ctx.db.read() as tx:
        return confirmations.find(tx, confirmation_id)


def _claim(ctx: AppContext, intent: Intent, number: int, shown: str, actor: str, reason: str) -> Confirmation:
    if is_blank(reason):
        raise BadInput("Give a reason, for the audit record.")
    question = ask(ctx, intent)
    if (question.number, question.digest) != (number, shown):
        if intent.action in ("cancel_run", "take_back"):
            raise Conflict(f"{_CHANGED} If the run is too busy to confirm, pause it first.")
        raise Conflict(_CHANGED)
    with ctx.db.transaction() as tx:
        claimed = confirmations.claim(tx, _subject(intent), number, shown, actor, question.consequences.title)
    if claimed is None:
        raise Conflict(_CHANGED)
    return claimed


def _settle(ctx: AppContext, confirmation: Confirmation, refusal: str | None) -> None:
    with ctx.db.transaction() as tx:
        confirmations.settle(tx, confirmation.id, refusal)


def _subject(intent: Intent) -> str:
    aim = ACTIONS[intent.action].aim
    if aim == "all":
        return ""
    if aim == "cause":
        return str(intent.cause)
    return clean(intent.on)
