"""The scripted approver. It makes the same API calls that a person's client would."""

from likewise.base.json_text import load_exact
from likewise.cli.story.narration import line
from likewise.cli.story.stage import OffScript
from likewise.cli.story.watch import Watch
from likewise.reviews.inbox import ReviewSummary
from likewise.reviews.review_page import ReviewPage
from likewise.reviews.trials.trial import Trial
from likewise.spec.claims import Question

NAME = "demo-script"
PLAIN_ORDER = {"segment": "trade", "state": "TX", "lines": [{"sku": "DOOR-90", "quantity": 55, "unit_cents": 24999}]}
VOUCHER = "4821-7730-01"
VOUCHER_ORDER = {
    "segment": "retail",
    "state": "NY",
    "voucher": VOUCHER,
    "lines": [{"sku": "NUT-M8", "quantity": 6, "unit_cents": 38}],
}


def decide(watch: Watch, review: ReviewSummary) -> None:
    page = watch.client.read(ReviewPage, f"/v1/reviews/{review.id}")
    if page.questions:
        answer(watch, review, page.questions)
        return
    for change in page.intended:
        first = change.examples[0].differences[0]
        example = f"In the case {first.id}, `{first.path}` goes from {first.old} to {first.new}."
        line("approver", f"Read the intended change. {change.why}. {example}", "cyan")
    if review.kind == "release" and review.tier == "high":
        run_trial(watch, review)
    approve(watch, review)


def answer(watch: Watch, review: ReviewSummary, questions: list[Question]) -> None:
    answers = {question.id: question.options[0] for question in questions}
    watch.client.submit(ReviewSummary, f"/v1/reviews/{review.id}/answer", {"digest": review.digest, "answers": answers})
    for question in questions:
        line(review.task_name or "run", question.text)
        line("approver", f'Answered: "{answers[question.id]}".', "cyan")


def run_trial(watch: Watch, review: ReviewSummary) -> None:
    """Try a plain order or, after a rollback, the kind of order that caused it."""
    what, order = "a large trade order", PLAIN_ORDER
    if watch.has(review.task_name or "run", "rolled_back"):
        what, order = "an order with a voucher", VOUCHER_ORDER
    started = watch.client.submit(Trial, f"/v1/reviews/{review.id}/trials", {"input": order})

    def finished() -> Trial | None:
        trial = watch.client.read(Trial, f"/v1/trials/{started.id}")
        if trial.status != "done":
            return None
        return trial

    trial = watch.until(finished)
    if trial.result != "exact" or trial.old is None or trial.new is None:
        raise OffScript(f"The trial of {what} gave `{trial.result}`: old {trial.old}, new {trial.new}.")
    old, new = (load_exact(side)["output"]["total_cents"] / 100 for side in (trial.old, trial.new))
    line("approver", f"Ran a trial of {what}: old ${old:,.2f}, new ${new:,.2f}.", "cyan")


def approve(watch: Watch, review: ReviewSummary) -> None:
    reason = "Scripted for the demo: nobody has read this."
    watch.client.submit(ReviewSummary, f"/v1/reviews/{review.id}/approve", {"digest": review.digest, "reason": reason})
    line("approver", f"Approved the {review.kind} of {review.task_name} over HTTP.", "cyan")
