"""The review page. It is one form, so that no button loses what was typed elsewhere on it."""

import json

from fastapi import Response
from pydantic import ValidationError

from likewise.access.people import same_person
from likewise.base.errors import BadInput, LikewiseError
from likewise.base.json_text import canonical_json
from likewise.reviews import deciding
from likewise.reviews.answering import answer
from likewise.reviews.review import NewBudget, ReviewAnswer
from likewise.reviews.review_page import review_page
from likewise.reviews.trials.starting_trials import start_trial
from likewise.rollouts.controlling import list_rollouts
from likewise.runs.drift.acknowledging import acknowledge
from likewise.web.console.visits import TheVisit, Visit, page_router, redirect

router = page_router()


@router.get("/reviews/{id}")
def show_review(id: str, visit: TheVisit) -> Response:
    return _page(visit, id)


@router.post("/reviews/{id}")
def act_on_review(id: str, visit: TheVisit) -> Response:
    visit.caller.require("approver")
    try:
        closed = _act(visit, id)
    except LikewiseError as error:
        return _page(visit, id, error)
    if closed:
        return redirect(f"/reviews/{id}")
    return _page(visit, id)


def _page(visit: Visit, review_id: str, error: LikewiseError | None = None) -> Response:
    review = review_page(visit.ctx, review_id, visit.caller)
    rollouts = []
    if review.trouble == "canary_no_data":
        rollouts = list_rollouts(visit.ctx, thread_id=review.task or review.run)[-1:]
    return visit.page(
        "review.html",
        error=error,
        review=review,
        approved=any(same_person(visit.caller.name, name) for name in review.approved_by),
        rollouts=rollouts,
    )


def _act(visit: Visit, review_id: str) -> bool:
    """Whether this person is finished with the review."""
    ctx, person = visit.ctx, visit.caller.name
    action, digest, reason = (visit.typed(name) for name in ("action", "digest", "reason"))
    if action == "trial":
        start_trial(ctx, review_id, person, visit.typed("input"))
        return False
    if action == "acknowledge":
        review = review_page(ctx, review_id, visit.caller)
        acknowledge(ctx, review.run, review.task, person, visit.typed("drift"), reason)
        return False
    if action in ("reject_code", "reject_spec"):
        deciding.reject(ctx, review_id, person, digest, reason, "code" if action == "reject_code" else "spec")
        return True
    reply = _reply(visit)
    if action == "answer":
        return answer(ctx, review_id, person, digest, reply, reason).status != "open"
    if action != "approve":
        raise BadInput("Use one of the page's buttons.")
    if reply.ends_review:
        raise BadInput("You have entered something that changes this work. Send it first, or clear it to approve.")
    if reply.rulings:
        answer(ctx, review_id, person, digest, reply)
    confirmed, consent = visit.form.getlist("confirmed"), bool(visit.typed("land_live_inputs"))
    deciding.approve(ctx, review_id, person, digest, reason, confirmed, land_live_inputs=consent)
    return True


def _reply(visit: Visit) -> ReviewAnswer:
    def named(prefix: str) -> dict[str, str]:
        return {
            key.removeprefix(prefix): visit.typed(key)
            for key in visit.form
            if key.startswith(prefix) and visit.typed(key)
        }

    chosen, written, corrections = named("option:"), named("answer:"), named("correction:")
    occurs = named("occurs:")
    budget = {name: text.replace(",", "").replace("_", "") for name, text in named("budget:").items()}
    try:
        return ReviewAnswer.model_validate(
            {
                "answers": {id: ": ".join(filter(None, [chosen.get(id), written.get(id)])) for id in chosen | written},
                "rulings": [
                    {"claim": id, "action": action, "text": corrections.get(id, "") if action == "correct" else ""}
                    for id, action in named("ruling:").items()
                ],
                "waivers": _waivers(visit),
                "guidance": visit.typed("guidance"),
                "cases": [canonical_json(line) for line in visit.typed("cases").split("\n") if line.strip()],
                "can_occur": [id for id, said in occurs.items() if said == "can"],
                "cannot_occur": [id for id, said in occurs.items() if said == "cannot"],
                "budget": NewBudget.model_validate(budget) if budget else None,
            }
        )
    except ValidationError as error:
        [first, *_] = error.errors()
        raise BadInput(f"`{first['loc'][-1]}`: {first['msg']}.") from None
    except (ValueError, TypeError, RecursionError):
        raise BadInput("The form is damaged. Reload the page and send it again.") from None


def _waivers(visit: Visit) -> list[dict[str, object]]:
    reason = visit.typed("waiver_reason")
    waivers: list[dict[str, object]] = []
    for case, path in map(json.loads, dict.fromkeys(visit.form.getlist("waive"))):
        waivers.append({"cases": [case], "paths": [path], "reason": reason})
    for path in map(json.loads, dict.fromkeys(visit.form.getlist("waive_group"))):
        waivers.append({"cases": [], "group": True, "paths": [path], "reason": reason})
    return waivers
