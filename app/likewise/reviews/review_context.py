"""What a decision on a review depends on, read in as few round trips as its tier allows."""

from likewise.access.identities import NAMES_OF_PERSON
from likewise.access.people import Person, folded
from likewise.base.text import clean
from likewise.compare.comparison import compare_answers
from likewise.infra.postgres.database import Tx
from likewise.project.config import ReviewPolicy
from likewise.reviews import reviews
from likewise.reviews.policy import Authorship, ReviewContext
from likewise.reviews.review import Decision, NewBudget, Review
from likewise.reviews.trials import trials
from likewise.reviews.trials.trial import Trial, TrialMark
from likewise.runs import findings, runs, specs, tasks
from likewise.runs.drift import watches
from likewise.spec.claim_statuses import unsettled

_FACTS = f"""
    SELECT started_by, on_behalf_of, project #> '{{config,review}}' AS policy,
        ARRAY({NAMES_OF_PERSON}) AS actors_names,
        (SELECT name FROM tasks WHERE id = %(task)s) AS task_name,
        ARRAY(SELECT to_jsonb(decisions) FROM decisions WHERE review_id = %(review)s ORDER BY id) AS decisions,
        ARRAY(SELECT author FROM attempts WHERE author IS NOT NULL AND task_id = %(task)s) AS authors,
        ARRAY(
            SELECT jsonb_build_object(
                'id', id, 'by', actor, 'case', case_id, 'status', status, 'result', result,
                'repeats_case', repeats_case, 'withdrawn', withdrawn
            ) FROM trials WHERE task_id = %(task)s AND attempt = %(attempt)s ORDER BY seq
        ) AS trials
    FROM runs WHERE id = %(run)s
"""


def lock_review(tx: Tx, review_id: str) -> Review:
    """Lock the review if it is open; one that is closed never opens again.

    Its thread is locked first, as `orders.give` does, so that a decision and a cancellation cannot deadlock.
    """
    row = tx.execute(
        """
        SELECT * FROM reviews WHERE id = %(id)s AND status = 'open' AND thread_id = (
            SELECT id FROM threads WHERE id = (SELECT thread_id FROM reviews WHERE id = %(id)s AND status = 'open')
            FOR NO KEY UPDATE
        ) FOR NO KEY UPDATE
        """,
        {"id": clean(review_id)},
    ).fetchone()
    if row is None:
        return reviews.get(tx, review_id)
    return Review.model_validate(row)


def lock_answers(tx: Tx, review_id: str) -> None:
    """One answer at a time in a run, because each may close the others' reviews. Taken before any row lock."""
    tx.execute(
        "SELECT pg_advisory_xact_lock(hashtext('answers'), hashtext(run_id)) FROM reviews WHERE id = %s",
        (clean(review_id),),
    )


def asking(tx: Tx, run_id: str) -> list[Review]:
    """The run's open spec reviews that hold questions."""
    rows = tx.execute(
        "SELECT * FROM reviews WHERE run_id = %s AND status = 'open' AND kind = 'spec'"
        " AND has_questions ORDER BY thread_id",
        (run_id,),
    )
    return [Review.model_validate(row) for row in rows]


def limits_in_force(tx: Tx, review: Review) -> NewBudget:
    """The config's limits, or those that a person has put in their place."""
    config = runs.get(tx, review.run_id).project.config
    limits = config.limits.model_dump(include=set(NewBudget.model_fields))
    rows = tx.execute(
        "SELECT thread_id, tokens, usd FROM budgets WHERE run_id = %s AND thread_id IN ('', %s)",
        (review.run_id, review.thread_id),
    )
    for row in rows:
        prefix = "" if row["thread_id"] else "run_"
        limits |= {prefix + name: row[name] for name in ("tokens", "usd") if row[name] is not None}
    return NewBudget(**limits)


def load(tx: Tx, review: Review, actor: str) -> ReviewContext:
    """As it stands for `actor`. A statement after the lock's, so that it sees what the lock's last holder wrote."""
    names = {"review": review.id, "run": review.run_id, "task": review.task_id, "attempt": review.subject.attempt}
    row = tx.execute(_FACTS, {**names, "folded": folded(actor)}).fetchone()
    assert row
    marks = [TrialMark.model_validate(mark) for mark in row["trials"]]
    if any(mark.blocks for mark in marks):
        marks = list(trials_as_they_stand(tx, review))
    authors: list[str] = []
    if review.rules.releases_code:
        authors = row["authors"] if review.task_id else _authors_in_run(tx, review.run_id)
    policy = ReviewPolicy.model_validate(row["policy"])
    drifted = []
    if policy.acknowledge_drift and not review.rules.asks_for_help:
        drifted = watches.unacknowledged(tx, review.run_id, review.task_id)
    context = ReviewContext(
        drifted=drifted,
        review=review,
        policy=policy,
        authorship=Authorship(policy.allow_self, row["started_by"], row["on_behalf_of"], authors),
        task_name=row["task_name"],
        decisions=[Decision.model_validate(decision) for decision in row["decisions"]],
        unsettled=_unsettled(tx, review),
        trials=marks,
    )
    return context.seen_by(Person(actor, frozenset(row["actors_names"])))


def trials_as_they_stand(tx: Tx, review: Review) -> list[Trial]:
    """The trials of the review's attempt, where a difference that has been waived since counts as waived."""
    if review.task_id is None or review.subject.attempt is None:
        return []
    found = trials.of_attempt(tx, review.task_id, review.subject.attempt)
    if not found:
        return []
    waivers = findings.waivers(tx, review.task_id)
    if not waivers:
        return found
    rules = runs.get(tx, review.run_id).project.config.rules_for(tasks.get(tx, review.task_id).name)

    def waived(trial: Trial) -> bool:
        if not trial.blocks or trial.old is None or trial.new is None:
            return False
        named = any(trial.case in waiver.cases for waiver in waivers)
        return named and not compare_answers(trial.case, trial.old, trial.new, rules, waivers).differences

    return [trial.model_copy(update={"result": "waived"}) if waived(trial) else trial for trial in found]


def _unsettled(tx: Tx, review: Review) -> list[str]:
    """Only at high risk do they hold an approval back, so only then are they read."""
    if review.tier != "high" or not review.task_id:
        return []
    entry = specs.find(tx, review.task_id, review.subject.spec_version)
    if entry is None or all(claim.observed for claim in entry.spec.claims):
        return []
    return [claim.id for claim in unsettled(entry.spec, findings.rulings(tx, review.thread_id))]


def _authors_in_run(tx: Tx, run_id: str) -> list[str]:
    rows = tx.execute(
        "SELECT DISTINCT author FROM attempts JOIN tasks ON id = task_id WHERE author IS NOT NULL AND run_id = %s",
        (run_id,),
    )
    return [row["author"] for row in rows]
