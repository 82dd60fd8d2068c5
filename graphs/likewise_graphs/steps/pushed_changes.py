"""Changes on a run's branch that no task's approval covers. They are deployed only once people have approved them."""

from dataclasses import dataclass

from likewise.base.text import first_few, shorten
from likewise.base.values import digest
from likewise.infra.postgres.database import Tx
from likewise.project.plan import TaskPlan
from likewise.reviews import reviews
from likewise.reviews.review import Review, Subject
from likewise.rollouts.line import history
from likewise.rollouts.rollout import Rollout
from likewise.verifier import risk
from likewise.verifier.hazards import hazards
from likewise.verifier.risk import Concern, Risk
from likewise.verifier.source.source_file import read_source
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.asking import ReviewRequest, ask

_NO_TASK = TaskPlan(name="pushed", goal="", source=[], write=[], cases="")


@dataclass(frozen=True)
class PushedChanges:
    commit: str
    digest: str  # of the changes alone, so that an approval survives other tasks' landing
    risk: Risk


def describe_pushed(ctx: NodeContext, since: str, commit: str) -> PushedChanges | None:
    ctx.tree(commit)  # rebuilds the branch's commits, if the repository has lost them
    found = history.unapproved(ctx.db, ctx.mirror, ctx.run, since, commit)
    if not found.before:
        return None
    whole = ctx.mirror.tree(commit)
    without = whole.with_entries(found.before)
    patch = without.diff(whole)
    prefix = f"{ctx.run.folder}/" if ctx.run.folder else ""
    code = {
        path: dict(enumerate(read_source(whole, path, ctx.config.encoding).code_lines, 1))
        for path in found.before
        if path in whole.files()
    }
    concerns = [
        *risk.configured(ctx.config.review, _NO_TASK, [path.removeprefix(prefix) for path in found.before]),
        *hazards("A pushed file", code),
        Concern(
            "medium",
            f"No task's approval covers the changes to {first_few(sorted(found.before), 20)}, "
            f"in {first_few([each[:10] for each in found.commits], 20)} on {ctx.run.branch}:\n"
            f"{shorten(patch.decode(errors='replace'), 20_000)}",
        ),
    ]
    return PushedChanges(commit, digest(ctx.run.id, patch, ctx.config.review), risk.weigh(concerns, ""))


def review_of(tx: Tx, run_id: str, pushed: PushedChanges) -> Review | None:
    """One review serves all of the run's tasks."""
    row = tx.execute(
        "SELECT id FROM reviews WHERE run_id = %s AND digest = %s AND status IN ('open', 'approved', 'rejected')"
        " ORDER BY seq DESC LIMIT 1",
        (run_id, pushed.digest),
    ).fetchone()
    if row is None:
        return None
    return reviews.get(tx, row["id"])


def ask_about(ctx: NodeContext, state: State, rollout: Rollout, pushed: PushedChanges) -> None:
    """Open a review, and pause. It takes a turn below 0, since one turn of the graph may need several."""
    subject = Subject(
        title=f"Deploy changes that were pushed to {ctx.run.branch}",
        effect=(
            f"The changes that the reasons list are deployed with {rollout.name}, to all traffic and with no canary. "
            "If you reject them, nothing that holds them is deployed: revert them on the branch."
        ),
        reasons=pushed.risk.reasons,
        spec_version=state["spec_version"],
        attempt=rollout.attempt,
        commit=pushed.commit,
    )
    needs = max(1, ctx.config.review.approvals.needed(pushed.risk.tier))
    request = ReviewRequest("release", pushed.risk.tier, pushed.digest, subject, needs)
    with ctx.db.read() as tx:
        turn = min([0, *_turns_asked(tx, ctx.thread.id)]) - 1
    ask(ctx, {**state, "turn": turn}, lambda _: request)


def await_answer(ctx: NodeContext, state: State) -> None:
    """Pause while this thread's review of pushed changes is open, and record that its answer is acted on."""
    with ctx.db.read() as tx:
        turn = min([0, *_turns_asked(tx, ctx.thread.id)])
        review = reviews.at_turn(tx, ctx.thread.id, turn)
    if turn < 0 and review and review.status != "void" and not review.applied_at:
        request = ReviewRequest(review.kind, review.tier, review.digest, review.subject, review.needs)
        ask(ctx, {**state, "turn": turn}, lambda _: request)


def _turns_asked(tx: Tx, thread_id: str) -> list[int]:
    return [row["turn"] for row in tx.execute("SELECT turn FROM reviews WHERE thread_id = %s", (thread_id,))]
