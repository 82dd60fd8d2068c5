"""`--review`: say what to do in the console, and wait until the person has."""

import sys

from likewise.cli.story.approver import VOUCHER
from likewise.cli.story.narration import line, to_copy
from likewise.cli.story.stage import Stage
from likewise.cli.story.watch import Watch
from likewise.reviews.inbox import ReviewSummary
from likewise.reviews.review_page import ReviewPage

NAME = "newcomer"


def invite(stage: Stage, watch: Watch) -> None:
    link = stage.likewise("console", "--url", str(watch.client.http.base_url), "--as", NAME).wait_for(r"http://\S+")
    line("you", "Open this link to sign in to the console. It works once. Ctrl-C here ends the demo.")
    to_copy(link)


def lead(watch: Watch, review: ReviewSummary) -> None:
    path = f"/v1/reviews/{review.id}"
    print()
    line("you", f"{review.title}:", "bold")
    _point_to(watch, f"/reviews/{review.id}")
    _instruct(watch.client.read(ReviewPage, path))
    print()
    watch.until(lambda: all(other.id != review.id for other in watch.open_reviews()), no_timeout=True)
    status = watch.client.read(ReviewPage, path).status
    line("you", f"The {review.kind} review of {review.task_name} is {status}.", "cyan")


def recover(watch: Watch) -> None:
    print()
    line("you", "Clear the stall:", "bold")
    _point_to(watch, "/stalled")
    line(
        "", "Read the cause, and follow the task's link to see where it stands. Then retry, and say what was put right."
    )
    print()
    watch.until(lambda: not watch.expected_stalls(), no_timeout=True)
    line("you", "The stall is cleared. It cost no retry, and the work goes on where it stopped.", "cyan")


def look_around(watch: Watch) -> None:
    """The console ends with the demo, so a person gets time to see the result."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        print()
        line("you", "See the run's figures, and each task's rollout. Press Enter here to end the demo.", "bold")
        _point_to(watch, f"/runs/{watch.run_id}")
        sys.stdin.readline()


def _point_to(watch: Watch, page: str) -> None:
    to_copy(str(watch.client.http.base_url.join(page)))


def _instruct(page: ReviewPage) -> None:
    if page.questions:
        for question in page.questions:
            line("", question.text)
            line("", f'Answer "{question.options[0]}". The scripted replies go on as if you had, whatever you say.')
    elif page.kind == "spec" and page.changes:
        line("", "See which claim has changed since your last review. Then give a reason, and approve.")
    elif page.kind == "spec":
        line("", "Read each claim beside the old code that it cites. Then give a reason, and approve.")
    elif page.intended:
        line("", "One rule changes on purpose. Read its patch, and the answers before and after. Then approve.")
    elif page.tier != "high":
        line("", "See why it needs a person, and read the evidence and the diff. Then approve.")
    elif page.changes and page.changes.attempt:
        line("", "See what has changed. Run the same trial with this voucher, then give a reason and approve:")
        to_copy(VOUCHER)
    else:
        line("", "Cases and search pass, but high risk needs a trial of your own.")
        line("", 'Under "Try it yourself", set each Quantity to 1, so that freight is due. Run it with this voucher:')
        to_copy(VOUCHER)
        line("", "Old and new will differ. Give that as the reason, and reject the spec. It comes back fixed.")
        line(
            "", "Or, to see live traffic find the defect and roll it back, run it with no voucher, and approve.", "dim"
        )
