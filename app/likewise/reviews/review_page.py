"""All that one person needs to decide one review honestly. The API, the terminal and the console show the same."""

import shlex
from pathlib import PurePosixPath

from pydantic import Field

from likewise.access.people import Caller, same_person
from likewise.base.values import Value
from likewise.compare.evidence import (
    Attachment,
    ChangeEffect,
    CheckResult,
    Counterexample,
    Counts,
    Evidence,
    Example,
    MismatchGroup,
    Mutant,
    Search,
    Verdict,
    Waiver,
)
from likewise.compare.input_rulings import InputRuling
from likewise.infra.app_context import AppContext
from likewise.project.plan import TaskPlan
from likewise.reviews import inbox, made_up_inputs, policy, review_context, reviews
from likewise.reviews.inbox import ReviewSummary
from likewise.reviews.made_up_inputs import MadeUpInputs
from likewise.reviews.page import history
from likewise.reviews.page.claim_views import claim_views
from likewise.reviews.page.work import Work, changes_between, last_seen, work_of
from likewise.reviews.page_parts import Changes, ClaimView, Code, PastReview
from likewise.reviews.policy import MissingRequirement, ReviewContext
from likewise.reviews.replies import parts_taken
from likewise.reviews.review import Decision, Trouble
from likewise.reviews.review_code import Repository, diff_text
from likewise.reviews.spec_approval import spec_is_approved
from likewise.reviews.trials.trial import Trial
from likewise.runs import findings, runs, tasks
from likewise.runs.drift import watches
from likewise.runs.drift.drift import Drift
from likewise.runs.drift.watching import look_for_reader
from likewise.runs.runs import Run
from likewise.runs.search_words import search_summary
from likewise.runs.specs import SpecVersion
from likewise.spec.brief import Judgement
from likewise.spec.claim_statuses import unsettled
from likewise.spec.claims import Answer, Question, Ruling

_MOST_SPANS = 200


class Mutants(Value):
    total: int
    killed: int


class ReviewPage(ReviewSummary):
    """The fields stand in the order in which they should be read."""

    effect: str = Field(description="What approval triggers.")
    reasons: list[str] = Field(description="Why this tier, or why it escalated.")
    drift: Drift | None = Field(None, description="How the old code has changed since the run started.")
    history: list[PastReview] = Field([], description="What people decided before this review, newest first.")
    next_review: str | None = Field(None, description="The latest review of the same task or run, if it is not this.")
    replayed: bool
    trouble: Trouble | None
    tried: list[str]
    plan: list[TaskPlan]
    commit: str | None
    spec_version: int | None
    attempt: int | None

    questions: list[Question]
    inferred: list[str] = Field(description="Ids of claims that no code bears out, and that nobody has ruled on.")
    kept_bugs: list[str] = Field(description="Ids of claims that keep a fault of the old code.")
    answers: list[Answer] = Field(description="What people have settled in this run.")
    waivers: list[Waiver]
    intended: list[ChangeEffect] = Field([], description="Patches to the old code, with answers before and after.")
    live_inputs: int = Field(0, description="Cases from live traffic. They land only with `land_live_inputs`.")

    verdict: Verdict | None
    counts: Counts | None
    problems: list[str] = Field(description="Why the verdict is no pass.")
    mismatches: list[MismatchGroup]
    checks: list[CheckResult]
    warnings: list[str]
    log: str
    judgement: Judgement | None

    search: Search | None = Field(None, description="Null if none ran.")
    search_summary: str = Field("", description="What search tried, found and left out, in words.")
    unusual: list[Counterexample] = Field([], description="Differences on input that may not occur. They fail nothing.")
    found: list[Counterexample] = Field([], description="Cases that search made up, with the answers that it found.")
    ruled_out: list[InputRuling] = Field([], description="Input that people have said cannot occur, in any run.")
    unexercised: list[Mutant] = Field([], description="Faults planted in the new code that no input notices.")

    mutants: Mutants
    survivors: list[Mutant]
    uncovered: list[str] = Field(description="Ids of claims in whose lines no case noticed a planted fault.")
    uncited: list[Code] = Field(description="Old logic that no claim cites.")
    summary: str
    claims: list[ClaimView]
    examples: list[Example]

    files: list[str]
    author: str | None = Field(description="Who handed the code in, if a person did.")
    diff: str | None
    changes: Changes | None = Field(description="Since the last review of this task that the caller decided on.")
    attachments: list[Attachment]
    manual: list[str] = Field(description="Steps that the approver must do, and repeat in `confirmed`.")
    trials: list[Trial]
    decisions: list[Decision]
    restores_data: bool | None = Field(description="Whether a rollback restores data. Null: there is no rollout.")
    reproduce: str | None

    takes: list[str] = Field(description="The fields that an answer to this review may have.")
    takes_trials: bool
    missing: list[MissingRequirement] = Field(
        description="What the caller has yet to do or give before their approval counts."
    )

    @property
    def differing_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.blocks]


def review_page(ctx: AppContext, review_id: str, caller: Caller) -> ReviewPage:
    with ctx.db.read() as tx:
        review = reviews.get(tx, review_id)
    if review.status == "open":
        look_for_reader(ctx.db, ctx.settings, review.run_id)
    with ctx.db.read() as tx:
        context = review_context.load(tx, review, caller.name)
        run, work, earlier = runs.get(tx, review.run_id), work_of(tx, review), last_seen(tx, review, caller.name)
        rulings, waivers = findings.rulings(tx, review.thread_id), findings.waivers(tx, review.thread_id)
        answers, trials = findings.answers(tx, run.id), review_context.trials_as_they_stand(tx, review)
        made_up = made_up_inputs.load(tx, review)
        past, next_review = history.load(tx, review), history.next_review(tx, review)
        drift = watches.read(tx, run, review.task_id)
        spec_approved, plan = False, None
        if review.task_id:
            task = tasks.get(tx, review.task_id)
            spec_approved, plan = spec_is_approved(tx, run, task, work.entry.spec), task.plan
        # A spec that holds a draft was written before that was in force.
        drafts = {draft.name for draft in work.entry.spec.drafts}
        approved = [change for change in findings.changes(tx, review.thread_id) if change.name not in drafts]
    repository = Repository(ctx.settings, run, plan, approved)
    claims = claim_views(work, rulings, spec_approved, repository)
    rollout = run.project.config.rollout
    fields = {
        **dict(inbox.summary(review, context.task_name, context.approvers)),
        **dict(review.subject),
        **_spec_fields(work.entry, claims, rulings, repository),
        **_code_fields(work, earlier, repository),
        "history": history.describe(past, work, repository),
        "next_review": next_review,
        **_evidence_fields(work.evidence, repository.problem),
        **_caller_fields(context, caller, made_up),
        "unusual": made_up.unusual,
        "found": made_up.found,
        "ruled_out": made_up.ruled_out,
        "drift": drift,
        "replayed": run.replayed,
        "answers": answers,
        "waivers": waivers,
        "intended": work.intended,
        "trials": trials,
        "restores_data": rollout.restores_data if rollout else None,
        "reproduce": _reproduce(run, work, context.task_name),
    }
    return ReviewPage.model_validate(fields)


def _spec_fields(
    entry: SpecVersion, claims: list[ClaimView], rulings: list[Ruling], repository: Repository
) -> dict[str, object]:
    uncited = [repository.code(span) for span in entry.uncited[:_MOST_SPANS]]
    uncited += [Code(**dict(span), text="") for span in entry.uncited[_MOST_SPANS:]]
    return {
        "summary": entry.spec.summary,
        "claims": claims,
        "inferred": [claim.id for claim in unsettled(entry.spec, rulings)],
        "kept_bugs": [claim.id for claim in claims if claim.kept_bug],
        "uncovered": [claim.id for claim in claims if "covered" not in claim.statuses],
        "mutants": Mutants(total=len(entry.strength.mutants), killed=entry.strength.killed),
        "survivors": entry.strength.survivors,
        "uncited": uncited,
    }


def _code_fields(work: Work, earlier: Work | None, repository: Repository) -> dict[str, object]:
    attempt, commit = work.attempt, work.review.subject.commit
    fields: dict[str, object] = {"files": [], "author": None, "judgement": None, "diff": None, "changes": None}
    if attempt:
        diff = diff_text(attempt.patch, repository.encoding)
        fields.update(files=attempt.files, author=attempt.author, judgement=attempt.judgement, diff=diff)
    elif commit:
        fields["diff"] = repository.since_base(commit)
    if earlier:
        fields["changes"] = changes_between(earlier, work, repository)
    return fields


def _evidence_fields(evidence: Evidence | None, problem: str | None) -> dict[str, object]:
    found = evidence or Evidence(verdict="fault")
    warnings = list(found.warnings)
    if problem:
        warnings.append(problem)
    return {
        "verdict": evidence.verdict if evidence else None,
        "counts": evidence.counts if evidence else None,
        "problems": found.reasons,
        "mismatches": found.groups,
        "checks": found.checks,
        "warnings": warnings,
        "log": found.log,
        "search": found.search,
        "search_summary": search_summary(evidence) if evidence else "",
        "unexercised": found.unexercised,
        "examples": found.examples,
        "attachments": found.attachments,
    }


def _caller_fields(context: ReviewContext, caller: Caller, made_up: MadeUpInputs) -> dict[str, object]:
    review = context.review
    is_open = review.status == "open"
    if not is_open or any(same_person(caller.name, name) for name in context.approvers):
        missing: list[MissingRequirement] = []
    elif not caller.has("approver"):
        missing = [MissingRequirement(code="role", message="Deciding needs a token with the role approver.")]
    else:
        missing = policy.missing_requirements(context, caller.name)
        if own := policy.own_work(context.authorship, caller.name):
            missing.insert(0, own)
    return {
        "manual": context.manual_steps,
        "decisions": context.decisions,
        "takes": parts_taken(review, made_up.by_id()) if is_open else [],
        "takes_trials": is_open and bool(review.task_id and review.subject.attempt),
        "missing": missing,
    }


def _reproduce(run: Run, work: Work, task_name: str | None) -> str | None:
    review = work.review
    if not (work.attempt and task_name):
        return None
    checkout = ["likewise", "checkout", review.thread_id, review.id, "--attempt", str(work.attempt.number)]
    config = str(PurePosixPath(review.id, run.config_path))
    verify = ["likewise", "verify", config, "--task", task_name, "--base", run.base_commit[:12]]
    return f"{shlex.join(checkout)} && {shlex.join(verify)}"
