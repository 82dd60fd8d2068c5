"""What each button does. It uses all that was entered, or it refuses and nothing is done."""

from typing import Literal

from likewise.access.people import same_person
from likewise.base.errors import BadInput, Conflict
from likewise.reviews import answering, deciding
from likewise.reviews.policy import NotReady
from likewise.reviews.replies import is_blank
from likewise.reviews.review import ReviewAnswer
from likewise.reviews.review_page import ReviewPage
from likewise.runs.drift.acknowledging import acknowledge
from likewise.web.console.review.entries import in_words, read_reply
from likewise.web.console.review.lines import requirement_line
from likewise.web.console.review.offers import final_rejection, may_ever_approve
from likewise.web.console.trials.section import has_unrun_input
from likewise.web.console.visits import Visit


def act(visit: Visit, review: ReviewPage) -> bool:
    """Whether this person is finished with the review."""
    action = visit.typed("action")
    if action == "acknowledge":
        acknowledge(visit.ctx, review.run, review.task, visit.caller.name, visit.typed("drift"), visit.typed("reason"))
        return False
    reply = read_reply(visit)
    _check_not_late(visit, review)
    _check_trials_left(visit, review)
    try:
        return _decide(visit, review, action, reply)
    except NotReady as error:
        steps = [requirement_line(missing).text for missing in error.missing]
        raise BadInput("\n".join(["This cannot be approved yet.", *steps])) from None
    except Conflict:
        raise _too_late() from None


def _decide(visit: Visit, review: ReviewPage, action: str, reply: ReviewAnswer) -> bool:
    match action:
        case "approve":
            _approve(visit, review, reply)
        case "reject_code":
            _reject(visit, review, reply, "code")
        case "reject_spec":
            _reject(visit, review, reply, "spec")
        case "try_again":
            _try_again(visit, review, reply)
        case "raise_budget":
            if not reply.budget:
                raise BadInput("Enter a higher limit. Without one, the work would stop again at once.")
            _answer(visit, review, reply)
        case "answer":
            return _answer(visit, review, reply)
        case _:
            raise BadInput("Use one of the page's buttons.")
    return True


def _check_not_late(visit: Visit, review: ReviewPage) -> None:
    """A decision that is sent again succeeds and changes nothing, so new words that come with it would be lost."""
    own = [each for each in review.decisions if same_person(each.actor, visit.caller.name)]
    reason = visit.typed("reason")
    is_new = bool(reason) and all(each.reason != reason for each in own)
    if is_new and review.status != "open":
        raise _too_late()
    if is_new and visit.typed("action") == "approve" and any(each.action == "approve" for each in own):
        raise BadInput("You have approved this already, so your new reason was not recorded.")


def _check_trials_left(visit: Visit, review: ReviewPage) -> None:
    if review.status != "open":
        return
    if has_unrun_input(visit, review.id):
        raise BadInput("You have entered a trial and not run it. Under “Try it yourself”, run it or press Reset.")
    if any(name.startswith("trial_reason:") and visit.typed(name) for name in visit.form):
        raise BadInput("You wrote why you withdraw a trial. Press “Withdraw the trial” first, or clear that box.")


def _too_late() -> Conflict:
    return Conflict("Nothing was done: this review was decided or replaced before your answer arrived.")


def _approve(visit: Visit, review: ReviewPage, reply: ReviewAnswer) -> None:
    if reply.ends_review:
        raise BadInput(
            f"You have entered {in_words(reply)}. That changes the work, so it cannot go with an approval. "
            "Send it first, or clear it to approve."
        )
    if not may_ever_approve(review.missing):
        raise BadInput(requirement_line(review.missing[0]).text)
    person, digest = visit.caller.name, visit.typed("digest")
    if reply.rulings:
        answering.answer(visit.ctx, review.id, person, digest, reply)
    confirmed, consent = visit.form.getlist("confirmed"), bool(visit.typed("land_live_inputs"))
    reason = visit.typed("reason")
    deciding.approve(visit.ctx, review.id, person, digest, reason, confirmed, land_live_inputs=consent, own_trial=True)


def _reject(visit: Visit, review: ReviewPage, reply: ReviewAnswer, target: Literal["code", "spec"]) -> None:
    final = final_rejection(review)
    if final and reply.ends_review:
        raise BadInput(
            f"You have entered {in_words(reply)}, which nothing would use after “{final}”. Clear it first, "
            "or send it with the other button."
        )
    reason = visit.typed("reason") or reply.guidance
    if is_blank(reason):
        why = "It goes on record." if final else "The next attempt goes by it."
        raise BadInput(f"Write a reason first. {why}")
    person, digest = visit.caller.name, visit.typed("digest")
    if reply == ReviewAnswer():
        deciding.reject(visit.ctx, review.id, person, digest, reason, target)
    else:
        answering.reject_with(visit.ctx, review.id, person, digest, reply, reason, target)


def _try_again(visit: Visit, review: ReviewPage, reply: ReviewAnswer) -> None:
    """With nothing to send this is an approval, whose reason the model takes as guidance."""
    reason = visit.typed("reason")
    if reply.ends_review:
        _answer(visit, review, reply)
    elif may_ever_approve(review.missing):
        _approve(visit, review, reply)
    elif not is_blank(reason):
        _answer(visit, review, reply.model_copy(update={"guidance": reason}))
    else:
        raise BadInput("This is your own run, so give the next try something new to go on, such as guidance.")


def _answer(visit: Visit, review: ReviewPage, reply: ReviewAnswer) -> bool:
    if reply == ReviewAnswer():
        if review.questions:
            raise BadInput("Answer at least one of the questions first.")
        raise BadInput("There is nothing to send yet. Write guidance, or rule on something on this page.")
    digest, reason = visit.typed("digest"), visit.typed("reason")
    return answering.answer(visit.ctx, review.id, visit.caller.name, digest, reply, reason).status != "open"
