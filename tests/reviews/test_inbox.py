"""The inbox lists a review for a person exactly when the policy lets them act on it."""

from typing import get_args

import pytest

from likewise.base.errors import Forbidden
from likewise.reviews import deciding, policy, review_context
from likewise.reviews.inbox import Filters, list_reviews
from likewise.reviews.review import Decision
from likewise.reviews.review_kinds import KINDS, ReviewKind
from likewise.spec.claims import Question
from tests.support.api import Scene

SPELLINGS = [("STRASSE", "straße"), ("\uff21\uff44\uff41", "ada"), ("Ada  King", "ada king"), ("Zoe\u0308", "ZOË")]


def inbox_of(ctx, person):
    """Two at a time, so that pages end in the middle of each kind of review."""
    found, after = [], None
    while True:
        page = list_reviews(ctx, Filters(waiting_for=person), after, limit=2)
        found += [review.id for review in page.items]
        after = page.next
        if not after:
            return found


def policy_lets_act(scene, review, person):
    context = scene.read(review_context.load, review, person)
    approval = Decision(actor=person, action="approve", digest=review.digest)
    if policy.is_repeat(context, approval):
        return False
    if review.subject.questions or review.kind == "escalation":
        return True
    try:
        policy.outcome(context, approval)
    except Forbidden:
        return False
    return True


@pytest.mark.parametrize(("stored", "typed"), SPELLINGS)
def test_the_inbox_and_the_policy_agree_however_a_name_is_spelt(ctx, tmp_path, stored, typed):
    names = ("main", "other")
    started = Scene(ctx, tmp_path / "started", names)
    started.rows("UPDATE runs SET started_by = %s WHERE id = %s RETURNING id", stored, started.run.id)
    behalf = Scene(ctx, tmp_path / "behalf", names, on_behalf_of=stored)
    allowed = Scene(ctx, tmp_path / "allowed", names, on_behalf_of=stored, review={"allow_self": True})
    foreign = Scene(ctx, tmp_path / "foreign", names)
    opened = []
    for scene in (started, behalf, allowed, foreign):
        scene.attempt(author=stored)
        opened += [scene.review(kind, name=name) for kind in KINDS for name in (*names, None)]
        opened += [scene.review(kind, questions=[Question(id="q", text="Why?")]) for kind in ("spec", "escalation")]
    quorum = foreign.release(name="other", needs=2)
    deciding.approve(ctx, quorum.id, stored, quorum.digest)
    opened.append(quorum)

    for person in (stored, typed, "Starter", "bob"):
        assert inbox_of(ctx, person) == [each.id for each in opened if policy_lets_act(foreign, each, person)]
    # All 17 where self-approval is allowed, 5 in each of their own two runs, and all but 2 releases in the last.
    assert (len(inbox_of(ctx, typed)), len(inbox_of(ctx, "bob"))) == (17 + 2 * 5 + 15, len(opened))


def test_whoever_started_every_run_is_shown_only_what_wants_an_answer(ctx, tmp_path):
    scene = Scene(ctx, tmp_path)
    scene.release()
    escalation = scene.review("escalation")

    assert inbox_of(ctx, "STARTER") == [escalation.id]


def test_every_kind_of_review_has_its_rules():
    assert tuple(KINDS) == get_args(ReviewKind)
