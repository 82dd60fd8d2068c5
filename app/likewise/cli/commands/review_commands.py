"""`likewise reviews`, `approve`, `reject`, `answer` and `trial`."""

import sys
import time
from enum import StrEnum
from typing import Annotated, Any

import typer

from likewise.base.errors import BadInput, Conflict, Unavailable
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import ApiRefused, Client, Document, open_client, segment
from likewise.cli.output import AsJson, coloured, say
from likewise.cli.review_hints import print_commands
from likewise.cli.review_screen import print_trial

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
    with open_client() as client:
        wanted = None if status == "all" else status
        page = client.get("/v1/reviews", run=run, status=wanted, tier=tier, kind=kind, mine=mine, limit=limit)
    if as_json:
        output.print_json(page)
    elif not page["items"]:
        say("No such review." if run or tier or kind or mine or status != "open" else "No review is waiting.")
    else:
        rows = [
            (
                each["id"],
                coloured(each["tier"]),
                each["kind"],
                output.age(each["created_at"]),
                _standing(each),
                each["title"],
            )
            for each in page["items"]
        ]
        output.table(("Review", "Risk", "Kind", "Age", "Status", "About"), rows)
        more = "There are more: narrow the list, or raise --limit. " if page["next"] else ""
        say("\n", (f"{more}To read one: likewise show {page['items'][0]['id']}", "dim"))


@app.command()
def approve(
    ids: Annotated[list[str], typer.Argument(metavar="REVIEW...", help="Several, if none is high risk.")],
    reason: Annotated[str, typer.Option(help="Why. High risk needs one.")] = "",
    confirm: Annotated[list[int] | None, _repeated("--confirm", "N", "You have done manual step N.")] = None,
    digest: Digest = None,
    as_json: AsJson = False,
) -> None:
    """Approve a review, or several in a batch."""
    if digest and len(ids) > 1:
        raise BadInput("--digest goes with one review. Leave it out for a batch: a review's digest never changes.")
    with open_client() as client:
        pages = [_read(client, name, digest) for name in ids]
        items = [{"digest": page["digest"], "confirmed": _steps(page, confirm or [])} for page in pages]
        if len(pages) > 1:
            named = [{"id": page["id"], **item} for page, item in zip(pages, items, strict=True)]
            _report_batch(client, client.post("/v1/reviews/approve", {"reviews": named, "reason": reason}), as_json)
            return
        try:
            _report(
                client, client.post(f"/v1/reviews/{segment(ids[0])}/approve", {**items[0], "reason": reason}), as_json
            )
        except ApiRefused as refusal:
            say("This cannot be approved yet.", err=True)
            output.table(("", ""), [("•", lack["message"]) for lack in refusal.problem["missing"]], err=True, indent=2)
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
        body = {"digest": _read(client, review, digest)["digest"], "reason": reason, "target": target.value}
        _report(client, client.post(f"/v1/reviews/{segment(review)}/reject", body), as_json)


@app.command()
def answer(
    review: ReviewId,
    answers: Annotated[list[str] | None, _repeated("--answer", "QUESTION=TEXT", "Settle a question.")] = None,
    confirm: Annotated[list[str] | None, _repeated("--confirm", "CLAIM", "This claim is true.")] = None,
    correct: Annotated[list[str] | None, _repeated("--correct", "CLAIM=TEXT", "What it should say.")] = None,
    drop: Annotated[list[str] | None, _repeated("--drop", "CLAIM", "This claim is false.")] = None,
    waive: Annotated[list[str] | None, _repeated("--waive", "CASE", "Accept a difference in this case.")] = None,
    paths: Annotated[list[str] | None, _repeated("--path", "PATH", "Where it may differ; '' is all of it.")] = None,
    reason: Annotated[str, typer.Option(help="Why. A waiver needs one.")] = "",
    guidance: Annotated[str, typer.Option(help="What the next attempt should know.")] = "",
    cases: Annotated[list[str] | None, _repeated("--case", "JSON", "One more input.")] = None,
    tokens: Annotated[int | None, typer.Option(help="The task's new token limit.")] = None,
    usd: Annotated[float | None, typer.Option(help="The task's new limit in dollars.")] = None,
    run_tokens: Annotated[int | None, typer.Option(help="The run's new token limit.")] = None,
    run_usd: Annotated[float | None, typer.Option(help="The run's new limit in dollars.")] = None,
    digest: Digest = None,
    as_json: AsJson = False,
) -> None:
    """Answer questions, rule on claims, waive a difference, guide, add cases or raise a budget."""
    if (waive or paths) and not (waive and paths and reason.strip()):
        raise BadInput("A waiver needs all of --waive CASE, --path PATH and --reason. The path '' is the whole answer.")
    limits = {"tokens": tokens, "usd": usd, "run_tokens": run_tokens, "run_usd": run_usd}
    body = {
        "answers": dict(_pairs("--answer QUESTION=TEXT", answers)),
        "rulings": [
            *({"claim": claim, "action": "confirm"} for claim in confirm or ()),
            *(
                {"claim": one, "action": "correct", "text": text}
                for one, text in _pairs("--correct CLAIM=TEXT", correct)
            ),
            *({"claim": claim, "action": "drop"} for claim in drop or ()),
        ],
        "waivers": [{"cases": waive, "paths": paths, "reason": reason}] if waive else [],
        "guidance": guidance,
        "cases": [_json_value(text) for text in cases or ()],
        "budget": {name: amount for name, amount in limits.items() if amount is not None} or None,
        "reason": reason,
    }
    with open_client() as client:
        body["digest"] = _read(client, review, digest)["digest"]
        _report(client, client.post(f"/v1/reviews/{segment(review)}/answer", body), as_json, answered=True)


@app.command()
def trial(
    review: ReviewId,
    given: Annotated[str, typer.Argument(metavar="INPUT", help="One JSON value, or - to read it from stdin.")],
    as_json: AsJson = False,
) -> None:
    """Run one input on the old and the new code. Exits 1 if they differ, or if it could not run."""
    value = _json_value(sys.stdin.buffer.read().decode("utf-8-sig", "replace") if given == "-" else given)
    with open_client() as client:
        done = _finished(client, client.post(f"/v1/reviews/{segment(review)}/trials", {"input": value}))
    if as_json:
        output.print_json(done)
    else:
        print_trial(done)
        if done["result"] == "mismatch":
            say(f"\nIt is now the permanent case {done['case']}, and blocks approval until it is fixed or waived.")
    raise typer.Exit(1 if done["result"] in ("mismatch", "fault") else 0)


def _finished(client: Client, started: Document) -> Document:
    deadline = time.monotonic() + _TRIAL_WAIT_S
    while (found := client.get(f"/v1/trials/{started['id']}"))["status"] != "done":
        if client.ctx and client.lacks_worker():
            from likewise.reviews.trial_jobs import run_trial_job

            run_trial_job(client.ctx.db, client.ctx.settings, started["id"])
        elif time.monotonic() > deadline:
            raise Unavailable(f"No worker has finished the trial yet. Look later with `likewise show {started['id']}`.")
        else:
            time.sleep(0.2)
    return found


def _read(client: Client, review: str, digest: str | None) -> Document:
    page = client.get(f"/v1/reviews/{segment(review)}")
    if digest is not None and digest != page["digest"]:
        raise Conflict(f"That digest is not this review's. Read it again: likewise show {page['id']}", code="stale")
    return page


def _steps(review: Document, numbers: list[int]) -> list[str]:
    steps = dict(enumerate(review["manual"], 1))
    if unknown := [number for number in numbers if number not in steps]:
        raise BadInput(f"{review['id']} has no manual step {unknown[0]}. `likewise show {review['id']}` numbers them.")
    return [steps[number] for number in numbers]


def _pairs(form: str, given: list[str] | None) -> list[tuple[str, str]]:
    if any("=" not in text for text in given or ()):
        raise BadInput(f"Write {form}, with the id from `likewise show` before the `=`.")
    return [(name.strip(), value) for name, _, value in (text.partition("=") for text in given or ())]


def _json_value(text: str) -> object:
    from likewise.base.exact_json import load_exact
    from likewise.base.json_text import canonical_json

    return load_exact(canonical_json(text))


def _standing(review: Document) -> output.Piece:
    partly = review["status"] == "open" and review["needs"] > 1
    return f"{len(review['approved_by'])} of {review['needs']}" if partly else review["status"]


def _told(review: Document, answered: bool = False) -> list[output.Piece]:
    if review["status"] != "open":
        return [(review["title"], "bold"), ": ", coloured(review["status"]), "."]
    short = counted(review["needs"] - len(review["approved_by"]), "more approval")
    return [(review["title"], "bold"), ": recorded. ", "The review stays open." if answered else f"It needs {short}."]


def _report(client: Client, review: Document, as_json: bool, *, answered: bool = False) -> None:
    if as_json:
        output.print_json(review)
    else:
        say(*_told(review, answered))
    if review["status"] != "open" and not review["applied_at"]:
        client.say_if_no_worker()


def _report_batch(client: Client, page: Document, as_json: bool) -> None:
    if as_json:
        output.print_json(page)
    else:
        for item in page["items"]:
            told = _told(item["review"]) if item["review"] else [("refused. ", "red"), item["problem"]["detail"]]
            say(f"{item['id']}  ", *told)
    if any(item["review"] and item["review"]["status"] != "open" for item in page["items"]):
        client.say_if_no_worker()
    raise typer.Exit(1 if any(item["problem"] for item in page["items"]) else 0)
