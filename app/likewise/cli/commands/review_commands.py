"""`likewise reviews`, `approve`, `reject`, `answer`, `trial` and `withdraw`."""

import sys
import time
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from likewise.base.errors import BadInput, Conflict, Unavailable
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import ApiRefused, Client, open_client, segment
from likewise.cli.output import AsJson, coloured, say

if TYPE_CHECKING:
    from likewise.reviews.inbox import ReviewSummary
    from likewise.reviews.review_page import ReviewPage
    from likewise.reviews.trials.trial import Trial

app = typer.Typer()

_TRIAL_WAIT_S = 900

ReviewId = Annotated[str, typer.Argument(metavar="REVIEW", help="The review's id.")]
Digest = Annotated[str | None, typer.Option(help="Go ahead only if this is the review's digest.")]


class Target(StrEnum):
    code = "code"
    spec = "spec"


def _repeated(name: str, metavar: str, about: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{about} May repeat.", show_default=False)


@app.command()
def reviews(
    run: Annotated[str | None, typer.Option(help="Only this run's.")] = None,
    status: Annotated[str, typer.Option(help="open, approved, rejected, answered, void or all.")] = "open",
    tier: Annotated[str | None, typer.Option(help="low, medium or high.")] = None,
    kind: Annotated[str | None, typer.Option(help="plan, spec, release, pilot or escalation.")] = None,
    mine: Annotated[bool, typer.Option("--mine", help="Only those that you could still decide.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List the reviews that wait, by tier and age."""
    from likewise.base.paging import Page
    from likewise.reviews.inbox import ReviewSummary

    wanted = None if status == "all" else status
    filters = {"run": run, "status": wanted, "tier": tier, "kind": kind, "mine": mine}
    with open_client() as client:
        page = client.read(Page[ReviewSummary], "/v1/reviews", **filters, limit=limit)
    if as_json:
        output.print_reply(page)
    elif page.items:
        _print_list(page.items, has_more=bool(page.next))
    elif run or tier or kind or mine or status != "open":
        say("No such review.")
    else:
        say("No review is waiting.")


@app.command()
def approve(
    ids: Annotated[list[str], typer.Argument(metavar="REVIEW...", help="Several, if none is high risk.")],
    reason: Annotated[str, typer.Option(help="Why. High risk needs one.")] = "",
    confirm: Annotated[list[int] | None, _repeated("--confirm", "N", "You have done manual step N.")] = None,
    land_live_inputs: Annotated[
        bool, typer.Option("--land-live-inputs", help="Cases from live traffic may be committed with the code.")
    ] = False,
    digest: Digest = None,
    as_json: AsJson = False,
) -> None:
    """Approve a review, or several in a batch."""
    from likewise.cli.review_screen import print_commands

    if digest and len(ids) > 1:
        raise BadInput("--digest goes with one review. Leave it out for a batch: a review's digest never changes.")
    if land_live_inputs and len(ids) > 1:
        raise BadInput("--land-live-inputs goes with one review. Approve that one alone.")
    with open_client() as client:
        pages = [_read(client, name, digest) for name in ids]
        approvals = [{"digest": page.digest, "confirmed": _manual_steps(page, confirm or [])} for page in pages]
        if len(pages) > 1:
            batch = [{"id": page.id, **approval} for page, approval in zip(pages, approvals, strict=True)]
            _approve_batch(client, {"reviews": batch, "reason": reason}, as_json)
            return
        body: dict[str, object] = {**approvals[0], "reason": reason}
        if land_live_inputs:  # an older server refuses fields that it does not know
            body["land_live_inputs"] = True
        try:
            _decide(client, ids[0], "approve", body, as_json)
        except ApiRefused as refusal:
            say("This cannot be approved yet.", err=True)
            output.table(("", ""), [("•", requirement.message) for requirement in refusal.missing], err=True, indent=2)
            output.heading("To go on", err=True)
            print_commands(pages[0], err=True)
            raise typer.Exit(1) from None


@app.command()
def reject(
    review: ReviewId,
    reason: Annotated[str, typer.Option(help="What is wrong. The next attempt starts from this.")],
    target: Annotated[Target, typer.Option(help="What is to be done again.")] = Target.code,
    digest: Digest = None,
    as_json: AsJson = False,
) -> None:
    """Reject a review. One rejection ends it."""
    with open_client() as client:
        body = {"digest": _read(client, review, digest).digest, "reason": reason, "target": target.value}
        _decide(client, review, "reject", body, as_json)


@app.command()
def answer(
    review: ReviewId,
    answers: Annotated[list[str] | None, _repeated("--answer", "QUESTION=TEXT", "Settle a question.")] = None,
    confirm: Annotated[list[str] | None, _repeated("--confirm", "CLAIM", "This claim is true.")] = None,
    correct: Annotated[list[str] | None, _repeated("--correct", "CLAIM=TEXT", "What it should say.")] = None,
    drop: Annotated[list[str] | None, _repeated("--drop", "CLAIM", "This claim is false.")] = None,
    waive: Annotated[list[str] | None, _repeated("--waive", "CASE", "Accept a difference in this case.")] = None,
    paths: Annotated[list[str] | None, _repeated("--path", "PATH", "Where it may differ; '' is all of it.")] = None,
    groups: Annotated[
        list[str] | None, _repeated("--waive-group", "PATH", "Accept every difference in the group at this path.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why. A waiver needs one.")] = "",
    guidance: Annotated[str, typer.Option(help="What the next attempt should know.")] = "",
    cases: Annotated[list[str] | None, _repeated("--case", "JSON", "One more input.")] = None,
    can_occur: Annotated[list[str] | None, _repeated("--can-occur", "ID", "Make this made-up input a case.")] = None,
    cannot_occur: Annotated[list[str] | None, _repeated("--cannot-occur", "ID", "Rule it out, for good.")] = None,
    tokens: Annotated[int | None, typer.Option(help="The task's new token limit.")] = None,
    usd: Annotated[float | None, typer.Option(help="The task's new limit in dollars.")] = None,
    run_tokens: Annotated[int | None, typer.Option(help="The run's new token limit.")] = None,
    run_usd: Annotated[float | None, typer.Option(help="The run's new limit in dollars.")] = None,
    digest: Digest = None,
    as_json: AsJson = False,
) -> None:
    """Answer questions, rule on claims and made-up inputs, waive a difference, guide, add cases or raise a budget."""
    if (waive or paths) and not (waive and paths and reason.strip()):
        raise BadInput("A waiver needs all of --waive CASE, --path PATH and --reason. The path '' is the whole answer.")
    limits = {"tokens": tokens, "usd": usd, "run_tokens": run_tokens, "run_usd": run_usd}
    answered = dict(_pairs("--answer QUESTION=TEXT", answers))
    rulings = [{"claim": claim, "action": "confirm"} for claim in confirm or ()]
    for claim, text in _pairs("--correct CLAIM=TEXT", correct):
        rulings.append({"claim": claim, "action": "correct", "text": text})
    rulings += [{"claim": claim, "action": "drop"} for claim in drop or ()]
    waivers: list[dict[str, object]] = []
    if groups:
        waivers.append({"group": True, "paths": groups, "reason": reason})
    if waive:
        waivers.append({"cases": waive, "paths": paths, "reason": reason})
    body: dict[str, object] = {
        "answers": answered,
        "rulings": rulings,
        "waivers": waivers,
        "guidance": guidance,
        "cases": [_json_value(text) for text in cases or ()],
        "budget": {name: amount for name, amount in limits.items() if amount is not None} or None,
        "reason": reason,
    }
    # Sent only when given, because an older server refuses fields that it does not know.
    body |= {name: ids for name, ids in {"can_occur": can_occur, "cannot_occur": cannot_occur}.items() if ids}
    with open_client() as client:
        body["digest"] = _read(client, review, digest).digest
        _decide(client, review, "answer", body, as_json)


@app.command()
def trial(
    review: ReviewId,
    given: Annotated[str, typer.Argument(metavar="INPUT", help="One JSON value, or - to read it from stdin.")],
    as_json: AsJson = False,
) -> None:
    """Run one input on the old and the new code. Exits 1 if they differ, or if it could not run."""
    from likewise.cli.review_screen import print_trial

    if given == "-":
        given = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    value = _json_value(given)
    with open_client() as client:
        done = _run_trial(client, review, value)
    if as_json:
        output.print_reply(done)
    else:
        print_trial(done)
        if done.result == "mismatch":
            say(f"\nIt is now the permanent case {done.case}, and blocks approval until it is fixed or waived.")
            say(f"If it was mistyped: likewise withdraw {done.id} --reason '...'")
    if done.result in ("mismatch", "fault"):
        raise typer.Exit(1)


@app.command()
def withdraw(
    trial_id: Annotated[str, typer.Argument(metavar="TRIAL", help="The id of a trial of your own.")],
    reason: Annotated[str, typer.Option(help="Why it was a mistake. This goes on record.")],
    as_json: AsJson = False,
) -> None:
    """Take back a mistaken trial, and the case that it added."""
    from likewise.reviews.trials.trial import Trial

    with open_client() as client:
        withdrawn = client.submit(Trial, f"/v1/trials/{segment(trial_id)}/withdraw", {"reason": reason})
    if as_json:
        output.print_reply(withdrawn)
    else:
        say(f"{withdrawn.id} is withdrawn. It neither counts nor blocks.")


def _run_trial(client: Client, review: str, value: object) -> "Trial":
    """Wait for a worker to run the trial. If the API is in this process and no worker is running, run it here."""
    from likewise.reviews.trials.trial import Trial

    started = client.submit(Trial, f"/v1/reviews/{segment(review)}/trials", {"input": value})
    deadline = time.monotonic() + _TRIAL_WAIT_S
    while True:
        current = client.read(Trial, f"/v1/trials/{started.id}")
        if current.status == "done":
            return current
        if client.ctx and client.lacks_worker():
            from likewise.reviews.trials.trial_jobs import run_trial_job

            run_trial_job(client.ctx.db, client.ctx.settings, started.id)
        elif time.monotonic() > deadline:
            raise Unavailable(f"No worker has finished the trial yet. Look later with `likewise show {started.id}`.")
        else:
            time.sleep(0.2)


def _read(client: Client, review: str, digest: str | None) -> "ReviewPage":
    from likewise.reviews.review_page import ReviewPage

    page = client.read(ReviewPage, f"/v1/reviews/{segment(review)}")
    if digest is not None and digest != page.digest:
        raise Conflict(f"That digest is not this review's. Read it again: likewise show {page.id}", code="stale")
    return page


def _manual_steps(review: "ReviewPage", numbers: list[int]) -> list[str]:
    steps = dict(enumerate(review.manual, 1))
    for number in numbers:
        if number not in steps:
            raise BadInput(f"{review.id} has no manual step {number}. `likewise show {review.id}` numbers them.")
    return [steps[number] for number in numbers]


def _pairs(form: str, given: list[str] | None) -> list[tuple[str, str]]:
    pairs = []
    for text in given or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise BadInput(f"Write {form}, with the id from `likewise show` before the `=`.")
        pairs.append((name.strip(), value))
    return pairs


def _json_value(text: str) -> object:
    from likewise.base.json_text import canonical_json, load_exact

    return load_exact(canonical_json(text))


def _print_list(listed: list["ReviewSummary"], *, has_more: bool) -> None:
    rows = []
    for review in listed:
        status: str = review.status
        if review.status == "open" and review.needs > 1:
            status = f"{len(review.approved_by)} of {review.needs}"
        rows.append(
            (review.id, coloured(review.tier), review.kind, output.age(review.created_at), status, review.title)
        )
    output.table(("Review", "Risk", "Kind", "Age", "Status", "About"), rows)
    hint = f"To read one: likewise show {listed[0].id}"
    if has_more:
        hint = f"There are more: narrow the list, or raise --limit. {hint}"
    say("\n", (hint, "dim"))


def _outcome(review: "ReviewSummary", action: str) -> list[output.Piece]:
    title = (review.title, "bold")
    if review.status != "open":
        return [title, ": ", coloured(review.status), "."]
    if action == "answer":
        return [title, ": recorded. The review stays open."]
    remaining = counted(review.needs - len(review.approved_by), "more approval")
    return [title, f": recorded. It needs {remaining}."]


def _decide(client: Client, review_id: str, action: str, body: Mapping[str, object], as_json: bool) -> None:
    from likewise.reviews.inbox import ReviewSummary

    review = client.submit(ReviewSummary, f"/v1/reviews/{segment(review_id)}/{action}", body)
    if as_json:
        output.print_reply(review)
    else:
        say(*_outcome(review, action))
    if review.status != "open" and not review.applied_at:
        client.say_if_no_worker()


def _approve_batch(client: Client, body: Mapping[str, object], as_json: bool) -> None:
    from likewise.base.paging import Page
    from likewise.web.api.review_routes import BatchResult

    page = client.submit(Page[BatchResult], "/v1/reviews/approve", body)
    if as_json:
        output.print_reply(page)
    else:
        for result in page.items:
            if result.review:
                say(f"{result.id}  ", *_outcome(result.review, "approve"))
            elif result.problem:
                say(f"{result.id}  ", ("refused. ", "red"), result.problem.detail)
    if any(result.review and result.review.status != "open" for result in page.items):
        client.say_if_no_worker()
    if any(result.problem for result in page.items):
        raise typer.Exit(1)
