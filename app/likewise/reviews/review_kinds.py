"""What differs from one kind of review to another. The policy, the inbox and the console read it here."""

from dataclasses import dataclass
from typing import Literal

ReviewKind = Literal["plan", "spec", "release", "pilot", "escalation"]


@dataclass(frozen=True)
class KindRules:
    # At high risk, a person must rule on each inferred claim before approving.
    needs_rulings: bool = False
    # Approval lets code out. So trials and manual steps apply, and whoever handed the code in may not approve.
    # The console offers batch approval, and a choice between rejecting the code and rejecting the spec.
    releases_code: bool = False
    # The thread is stuck, and wants an answer more than an approval. So it also waits for whoever started the run.
    asks_for_help: bool = False
    takes_budget: bool = False
    takes_answer_for_run: bool = True  # when the review is of the whole run, and not of one task

    # The console's wording. An empty text stands for the usual one.
    approve_label: str = "Approve"
    reasons_heading: str = ""
    # The button's label, where a rejection ends the task or the run and no other attempt follows.
    final_rejection_of_task: str = ""
    final_rejection_of_run: str = ""


KINDS: dict[ReviewKind, KindRules] = {
    "plan": KindRules(reasons_heading="What code checked"),
    "spec": KindRules(needs_rulings=True),
    "release": KindRules(
        needs_rulings=True,
        releases_code=True,
        takes_answer_for_run=False,
        final_rejection_of_run="Reject the run",
    ),
    "pilot": KindRules(reasons_heading="The pilot's figures", final_rejection_of_run="Cancel the rest"),
    "escalation": KindRules(
        asks_for_help=True,
        takes_budget=True,
        approve_label="Try again",
        reasons_heading="Why it stopped",
        final_rejection_of_task="Give up",
        final_rejection_of_run="Give up",
    ),
}
