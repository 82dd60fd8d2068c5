"""The buttons and boxes that one person gets on one review. None of them can only fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from likewise.base.json_text import parse_json
from likewise.compare.evidence import Mismatch, MismatchGroup
from likewise.reviews.policy import MissingRequirement
from likewise.reviews.review_kinds import KINDS
from likewise.reviews.review_page import ReviewPage
from likewise.web.console.review.lines import Line, requirement_line

_NEVER_APPROVES = {"role", "own_work"}
# These are put right elsewhere on the page first. The others can be sent along with the approval.
_NOT_YET = {"drift", "trial", "trial_running", "trial_differs"}


@dataclass(frozen=True)
class Button:
    action: str
    label: str
    disabled: bool = False
    confirm: str = ""  # asked before what cannot be undone


@dataclass(frozen=True)
class Offers:
    main: Button | None = None
    rejections: list[Button] = field(default_factory=list)
    send: bool = False  # a button of its own for what is neither a yes nor a no
    reason_label: str = ""
    guidance: bool = False
    rulings: bool = False  # on claims
    inputs: bool = False  # rulings on made-up inputs
    waivers: bool = False
    cases: bool = False
    hint: str = ""  # how the buttons differ

    def may_waive(self, mismatch: Mismatch) -> bool:
        return self.waivers and not _is_crash(mismatch)

    def may_waive_group(self, group: MismatchGroup) -> bool:
        return any(map(self.may_waive, group.examples))


def is_of_pushed_changes(review: ReviewPage) -> bool:
    """Such a review sits on a task's thread, but sends none of that task's work back."""
    return bool(review.task and review.commit)


def is_of_tasks_work(review: ReviewPage) -> bool:
    """Otherwise the task's spec and code are settled, and shown only as background."""
    return bool(review.task) and review.trouble != "canary_no_data" and not is_of_pushed_changes(review)


def final_rejection(review: ReviewPage) -> str:
    """The label of a rejection that no other attempt follows. Empty if one does."""
    if review.trouble == "canary_no_data":
        return "Roll back"
    if is_of_pushed_changes(review):
        return "Refuse the changes"
    if review.task:
        return KINDS[review.kind].final_rejection_of_task
    return KINDS[review.kind].final_rejection_of_run


def may_ever_approve(missing: Sequence[MissingRequirement]) -> bool:
    return not any(each.code in _NEVER_APPROVES for each in missing)


def hindrances(offers: Offers, missing: Sequence[MissingRequirement]) -> list[Line]:
    """Why the button that approves is absent or disabled, or would be refused for something far up the page."""
    if offers.main and offers.main.action != "approve":
        return []
    if not may_ever_approve(missing):
        return [requirement_line(missing[0])]
    return [requirement_line(each) for each in missing if each.code in {*_NOT_YET, "inferred_claims"}]


def offers_for(
    review: ReviewPage, missing: Sequence[MissingRequirement], *, has_approved: bool, budget_was_raised: bool
) -> Offers:
    """For an approver, on an open review."""
    # No model is asked again after these two. A plan's rejection is its guidance.
    reaches_model = review.trouble != "rolled_back" and not is_of_pushed_changes(review)
    guidance = "guidance" in review.takes and reaches_model and review.kind != "plan"
    waivers = "waivers" in review.takes and any(not _is_crash(each) for each in _differences(review))
    rulings = is_of_tasks_work(review) or any(each.code == "inferred_claims" for each in missing)
    main = _main_button(review, missing, has_approved, guidance)
    if budget_was_raised:
        main = Button("try_again", "Go on")
    main_sends = main is not None and main.action != "approve"
    send = not main_sends and (guidance or waivers or rulings)
    return Offers(
        main=main,
        rejections=_rejections(review),
        send=send,
        reason_label=_reason_label(review, main),
        guidance=guidance,
        rulings=rulings,
        inputs="can_occur" in review.takes and reaches_model,
        waivers=waivers,
        cases="cases" in review.takes and reaches_model,
        hint=_hint(review) if send else "",
    )


def _main_button(
    review: ReviewPage, missing: Sequence[MissingRequirement], has_approved: bool, takes_guidance: bool
) -> Button | None:
    rules = KINDS[review.kind]
    if review.questions:
        return Button("answer", "Send answers")
    if review.trouble == "budget":
        return Button("raise_budget", "Raise the budget")
    if rules.asks_for_help and takes_guidance:
        return Button("try_again", rules.approve_label)
    if has_approved or not may_ever_approve(missing):
        return None
    if review.trouble == "canary_no_data":
        return Button("approve", "Keep waiting")
    return Button("approve", rules.approve_label, disabled=any(each.code in _NOT_YET for each in missing))


def _rejections(review: ReviewPage) -> list[Button]:
    if label := final_rejection(review):
        return [Button("reject_code", label, confirm=f"{label}? {_what_is_lost(review)} This cannot be undone.")]
    if review.kind == "spec":
        return [Button("reject_spec", "Reject")]
    if not KINDS[review.kind].releases_code:
        return [Button("reject_code", "Reject")]
    if review.claims:
        return [Button("reject_code", "Reject code"), Button("reject_spec", "Reject spec")]
    return [Button("reject_code", "Reject code")]


def _what_is_lost(review: ReviewPage) -> str:
    if review.trouble == "canary_no_data":
        return f"All live traffic of {review.task_name or 'this run'} goes back to the old code."
    if is_of_pushed_changes(review):
        return "Nothing that holds them is deployed."
    if review.task:
        return f"The task {review.task_name} is cancelled."
    if review.kind == "pilot":
        return "The tasks that have not started are cancelled."
    return "The run ends, and none of it goes live."


def _reason_label(review: ReviewPage, main: Button | None) -> str:
    if review.tier == "high" and main and main.action == "approve":
        return "Reason"
    return f"Reason, needed to {(final_rejection(review) or 'reject').lower()}"


def _hint(review: ReviewPage) -> str:
    if final_rejection(review):
        return "Send passes on what you entered, and then you are asked again."
    hint = "Send passes on what you entered, with no rejection on record. Rejecting passes it on too."
    if review.kind == "release" and review.claims:
        return f"Reject the spec if a claim is wrong, and otherwise the code. {hint}"
    return hint


def _differences(review: ReviewPage) -> list[Mismatch]:
    in_cases = [each for group in review.mismatches for each in group.examples]
    return in_cases + [each for trial in review.differing_trials for each in trial.differences]


def _is_crash(mismatch: Mismatch) -> bool:
    """The new code gave no answer, and no waiver covers that."""
    if mismatch.path or mismatch.new is None:
        return False
    answer = parse_json(mismatch.new)
    return isinstance(answer, dict) and list(answer) == ["fault"]
