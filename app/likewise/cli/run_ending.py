"""How `likewise run` ends: where things stand, the exact commands to go on, and the exit code."""

import shlex
from functools import partial

from likewise.access.people import Caller
from likewise.cli import output
from likewise.cli.commands.status_commands import task_counts
from likewise.cli.review_hints import print_commands
from likewise.infra.app_context import AppContext
from likewise.operations import overviews
from likewise.operations.browsing import RunView, run_view
from likewise.operations.stall_listing import stall_groups
from likewise.reviews.inbox import Filters, list_reviews
from likewise.reviews.review_page import review_page

ONLY_REVIEWS_REMAIN = 5

_REVIEWS_SHOWN = 3
_RESUME = "likewise worker --until-idle"
_WAITS_ON_REVIEWS = ("review", "escalated", "budget", "dependency", "no_worker")


def report_ending(ctx: AppContext, run_id: str, caller: Caller, *, interrupted: bool, as_json: bool) -> int:
    run = run_view(ctx, run_id)
    say, command = partial(output.say, err=as_json), partial(_command, err=as_json)
    with ctx.db.read() as tx:
        otherwise = overviews.held_up_otherwise(tx, run_id)
    ended = run.status in ("done", "partial", "cancelled")
    status = "not finished" if run.status == "running" or (interrupted and not ended) else run.status
    say("\nThe run is ", output.coloured(status), f". Tasks: {task_counts(run.model_dump())}.")
    if ended:
        _show_result(run, as_json)
    elif interrupted:
        say("Nothing is lost. To resume it:")
        command(_RESUME)
    else:
        _show_reviews(ctx, run, caller, as_json)
        _show_stalls(ctx, run, as_json)
        if run.status == "running":
            say("\nA rollout is under way, and needs a worker for as long as it lasts:")
            command("likewise serve")
        else:
            say("\nThen, to go on:")
            command(_RESUME)
    if as_json:
        output.print_json(run.model_dump())
    if run.status == "done":
        return 0
    return ONLY_REVIEWS_REMAIN if run.open_reviews and not (ended or interrupted or run.held or otherwise) else 1


def _command(line: str, *, err: bool) -> None:
    output.verbatim("  ", (line, "bold"), err=err)


def _show_result(run: RunView, err: bool) -> None:
    if run.head != run.base_commit:
        output.say(f"The new code is on the branch {run.branch}. Your checkout is as it was. To read it:", err=err)
        _command(shlex.join(["git", "-C", run.repo, "diff", run.base_commit[:10], run.branch]), err=err)
    if run.status != "done":
        output.say("To see what is left:", err=err)
        _command(f"likewise status {run.id}", err=err)


def _show_reviews(ctx: AppContext, run: RunView, caller: Caller, err: bool) -> None:
    for review in list_reviews(ctx, Filters(status="open", run=run.id), limit=_REVIEWS_SHOWN).items:
        output.say("\n", (review.title, "bold"), " (", output.coloured(review.tier), " risk)", err=err)
        _command(f"likewise show {review.id}", err=err)
        print_commands(review_page(ctx, review.id, caller).model_dump(), err=err)
    if run.open_reviews > _REVIEWS_SHOWN:
        output.say(f"\nFor all {run.open_reviews:,} open reviews:", err=err)
        _command(f"likewise reviews --run {run.id}", err=err)


def _show_stalls(ctx: AppContext, run: RunView, err: bool) -> None:
    for group in stall_groups(ctx, run.id):
        if group.cause not in _WAITS_ON_REVIEWS:
            output.say("\n", (group.summary, "bold"), f" ({group.count:,}). {group.advice}", err=err)
            _command(group.next_action, err=err)
