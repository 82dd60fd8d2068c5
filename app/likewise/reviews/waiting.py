"""Which open reviews wait for one person: those that they may approve, and those that want an answer.

SQL never compares two names or rules on self-approval. The policy does, and the query is given the ids that follow.
The cost grows with the number of approvers, of runs with open reviews and of hand-ins, but not of reviews.
"""

from dataclasses import dataclass, replace

from likewise.access.identities import person_called
from likewise.access.people import Person, same_person
from likewise.infra.postgres.database import Tx
from likewise.reviews.policy import Authorship, own_work
from likewise.reviews.review_kinds import KINDS


def _distinct(column: str, rows: str) -> str:
    """A loose index scan: one look-up for each distinct value, where SELECT DISTINCT would read every row."""
    return f"""
        WITH RECURSIVE found(value) AS (
            SELECT min({column}) FROM {rows}
            UNION ALL
            SELECT (SELECT min({column}) FROM {rows} AND {column} > value) FROM found WHERE value IS NOT NULL
        ) SELECT value FROM found WHERE value IS NOT NULL
    """


_APPROVERS = _distinct("actor", "decisions WHERE action = 'approve'")
_RUNS_WITH_OPEN_REVIEWS = f"""
    SELECT started_by, on_behalf_of, coalesce(project #> '{{config,review,allow_self}}' = 'true', false) AS allow_self,
        array_agg(id) AS ids
    FROM runs WHERE id = ANY(ARRAY({_distinct("run_id", "reviews WHERE status = 'open'")})) GROUP BY 1, 2, 3
"""
_HAND_INS = "SELECT run_id, task_id, author FROM attempts JOIN tasks ON id = task_id WHERE author IS NOT NULL"

# OFFSET 0 keeps this a look-up for each review on the page. As a join it could read every decision.
_NOT_YET_APPROVED = """status = 'open' AND (needs < 2 OR NOT EXISTS (
    SELECT 1 FROM decisions WHERE review_id = reviews.id AND action = 'approve' AND actor = ANY(%(spellings)s) OFFSET 0
))"""
_NOT_HANDED_IN = "NOT (kind = ANY(%(code_kinds)s) AND thread_id = ANY(%(own_threads)s))"
_WANTS_AN_ANSWER = [
    "has_questions",
    *(f"kind = '{kind}'" for kind, rules in KINDS.items() if rules.asks_for_help),
]


@dataclass(frozen=True)
class AnyOf:
    """A review must meet one of these SQL conditions. They are not joined by OR, so that each can use its index."""

    conditions: list[str]
    values: dict[str, object]


def waiting_for(tx: Tx, name: str) -> AnyOf:
    person = person_called(tx, name)
    spellings = [row["value"] for row in tx.execute(_APPROVERS) if same_person(name, person.respelled(row["value"]))]
    others_runs: dict[str, Authorship] = {}
    has_own_runs = False
    for row in tx.execute(_RUNS_WITH_OPEN_REVIEWS):
        authorship = Authorship(row["allow_self"], row["started_by"], row["on_behalf_of"])
        if own_work(authorship.seen_by(person), name):
            has_own_runs = True
        else:
            others_runs |= dict.fromkeys(row["ids"], authorship)
    own_threads = _handed_in_by(tx, person, others_runs)

    may_approve = _NOT_HANDED_IN
    if has_own_runs:
        # Naming the runs to read, and not those to skip, lets the planner go straight to them when they are few.
        may_approve += " AND run_id = ANY(%(others_runs)s)"
    conditions = [may_approve]
    if has_own_runs or own_threads:
        conditions += _WANTS_AN_ANSWER
    return AnyOf(
        [f"{condition} AND {_NOT_YET_APPROVED}" for condition in conditions],
        {
            "spellings": spellings,
            "others_runs": list(others_runs),
            "own_threads": list(own_threads),
            "code_kinds": [kind for kind, rules in KINDS.items() if rules.releases_code],
        },
    )


def _handed_in_by(tx: Tx, person: Person, runs: dict[str, Authorship]) -> set[str]:
    """The threads whose release `person` may not approve: the task's, and its run's, which releases every task."""
    threads: set[str] = set()
    for row in tx.execute(_HAND_INS):
        authorship = runs.get(row["run_id"])
        if authorship and own_work(replace(authorship, authors=[row["author"]]).seen_by(person), person.name):
            threads |= {row["task_id"], row["run_id"]}
    return threads
