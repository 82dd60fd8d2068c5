"""A review in the terminal, in the order in which it should be read, and the commands that decide it."""

from textwrap import dedent

from likewise.base.text import counted, first_few
from likewise.cli import output
from likewise.cli.drift_screen import print_drift
from likewise.cli.output import coloured, heading, one_line, say, verbatim
from likewise.cli.review_parts.evidence import print_case_strength, print_cases, print_search
from likewise.cli.review_parts.history import print_decision, print_history, print_what_changed
from likewise.cli.review_parts.next_commands import commands_for
from likewise.cli.review_parts.pieces import MOST_LISTED, difference_text, place_of, print_diff, print_lines, print_list
from likewise.compare.evidence import ChangeEffect, Waiver
from likewise.compare.wording import alters, pinned_values
from likewise.project.plan import TaskPlan
from likewise.reviews.page.wording import waived_cases
from likewise.reviews.page_parts import ClaimView
from likewise.reviews.review_page import ReviewPage
from likewise.reviews.trials.trial import Trial
from likewise.spec.claims import Question

_TRIAL_RESULTS = {
    "exact": ("old and new agree", "green"),
    "tolerated": ("old and new agree, within the rules", "green"),
    "waived": ("old and new differ, and that is waived", "yellow"),
    "empty": ("both answers are empty, which shows little", "yellow"),
    "both_error": ("both refuse the input in the same way", "yellow"),
    "mismatch": ("old and new differ", "red"),
    "fault": ("it could not run", "red"),
}


def print_review(review: ReviewPage) -> None:
    say((review.title, "bold"))
    say(f"{review.id} · {review.kind} · ", coloured(review.tier), " risk · ", coloured(review.status))
    if review.replayed:
        say(("The model's replies in this run are replayed from a file.", "dim"))
    if review.next_review:
        say((f"A later review has opened: likewise show {review.next_review}", "yellow"))
    print_drift(review.drift, review.run, review.task)
    print_history(review)
    evidence = (print_cases, print_search, print_case_strength)
    for section in (_effect_and_risk, _open_points, *evidence, _claims, _code, _acceptance, _next_steps):
        section(review)


def print_trial(trial: Trial, indent: int = 0) -> None:
    outcome = trial.result or trial.status
    say(f"{trial.id} by {trial.by}: ", _TRIAL_RESULTS.get(outcome, outcome), indent=indent)
    sides = {"input": trial.input, "old": trial.old, "new": trial.new}
    output.facts([(name, one_line(text, 2000)) for name, text in sides.items() if text is not None], indent=indent + 2)
    for difference in trial.differences:
        say(difference_text(difference), indent=indent + 2)
    if trial.withdrawn:
        say((f"Withdrawn, so it neither counts nor blocks: {trial.withdrawn.reason}", "yellow"), indent=indent + 2)
    elif trial.problem:
        say(trial.problem, indent=indent + 2)


def print_commands(review: ReviewPage, *, err: bool = False) -> None:
    for command in commands_for(review):
        style = "dim" if command.startswith("#") else "bold"
        verbatim("  ", (command, style), err=err)


def _effect_and_risk(review: ReviewPage) -> None:
    heading("What a decision does")
    say(review.effect, indent=2)
    if review.kind == "release" and review.restores_data is not None:
        restores = "and restores data" if review.restores_data else "but does not restore data"
        say(f"A rollback moves traffic back, {restores}.", indent=2)
    titles = {"escalation": "Why it came to you", "pilot": "The pilot's figures"}
    print_list(titles.get(review.kind, f"Why the risk is {review.tier}"), review.reasons, limit=1000)
    print_list("What was tried", review.tried, limit=1000)
    if review.plan:
        heading("The plan")
    for task in review.plan:
        _planned_task(task)


def _planned_task(task: TaskPlan) -> None:
    say((task.name, "bold"), f"  {task.goal}", indent=2)
    cases = f"all in {task.cases}"
    if task.case_ids is not None:
        cases = f"{len(task.case_ids):,}: {first_few(task.case_ids, MOST_LISTED)}".removesuffix(": ")
    facts = {
        "old code": ", ".join(map(place_of, task.lines)) or f"all of {', '.join(task.source)}",
        "cases": cases,
        "writes": ", ".join(task.write),
        "after": ", ".join(task.after),
        "reads state": ", ".join(task.reads_state),
        "writes state": ", ".join(task.writes_state),
    }
    output.facts(facts.items(), indent=4)


def _open_points(review: ReviewPage) -> None:
    """What no check can settle, so that a person must."""
    if review.questions:
        heading("Questions")
    for question in review.questions:
        _question(question)
    texts = {claim.id: f"{claim.id}: {claim.text}" for claim in review.claims}
    print_list("Inferred claims, which no code bears out", [texts[name] for name in review.inferred], limit=1000)
    print_list("Old bugs that are kept", [texts[name] for name in review.kept_bugs], limit=1000)
    for change in review.intended:
        _intended_change(change)
    for waiver in review.waivers:
        _waiver(waiver)
    if review.live_inputs:
        heading("Inputs from live traffic")
        say(
            f"{counted(review.live_inputs, 'case')} came from live requests, which may hold personal data. "
            "They are committed with the code only if you approve with --land-live-inputs.",
            indent=2,
        )


def _intended_change(change: ChangeEffect) -> None:
    heading(f"The intended change {change.name} {alters(change)}")
    say(change.why, indent=2)
    print_diff(change.diff)
    for example in change.examples:
        say((example.id, "bold"), indent=2)
        sides = {"input": example.input, "before": example.old, "after": example.new}
        facts = [(name, one_line(text, 400)) for name, text in sides.items()]
        # A long answer is cut, perhaps at the very place that changes.
        facts += [
            ("differs", difference_text(each, "before", "after")) for each in example.differences[:3] if each.path
        ]
        output.facts(facts, indent=4)


def _question(question: Question) -> None:
    title = [(question.id, "bold")]
    if question.suspected_bug:
        title.append((" (a suspected bug)", "yellow"))
    say(*title, indent=2)
    say(question.text, indent=4)
    if question.options:
        say(("Options: ", "dim"), " | ".join(question.options), indent=4)
    for citation in question.citations:
        place = f":{citation.first}" if citation.first else " (not found there)"
        say((f"{citation.path}{place}  ", "dim"), one_line(citation.quote), indent=4)


def _waiver(waiver: Waiver) -> None:
    paths = ", ".join(path or "the whole answer" for path in waiver.paths)
    values = [pinned_values(pin) for pin in waiver.pins] or [f"{case} at {paths}: any value" for case in waiver.cases]
    print_list(f"Waived by {waiver.by}: {waiver.reason}", values)


def _claims(review: ReviewPage) -> None:
    if review.claims:
        heading(f"Claims, in version {review.spec_version} of the spec")
        say(review.summary, indent=2)
    for claim in review.claims:
        _claim(claim, waived_cases(review.waivers))


def _claim(claim: ClaimView, waived: set[str]) -> None:
    title: list[output.Piece] = [(claim.id, "bold")]
    for status in claim.statuses:
        title += [" ", coloured(status)]
    say("\n", *title, indent=2)
    say(claim.text, indent=4)
    if claim.given or claim.when or claim.then:
        output.facts([("given", claim.given), ("when", claim.when), ("then", claim.then)], indent=4)
    for code in claim.code:
        say((place_of(code), "dim"), indent=4)
        print_lines(dedent(code.text).split("\n"), 6)
    if claim.example:
        sides = {"input": claim.example.input, "old": claim.example.old, "new": claim.example.new}
        shortened = [(name, one_line(text, 240)) for name, text in sides.items()]
        mark = " (differs, and that is waived)" if claim.example.id in waived else ""
        output.facts([("case", claim.example.id + mark), *shortened], indent=4)


def _code(review: ReviewPage) -> None:
    if review.diff:
        title = "The change"
        if review.author:
            title += f", handed in by {review.author}"
        heading(title)
        print_diff(review.diff)
    print_what_changed(review)


def _acceptance(review: ReviewPage) -> None:
    files = [f"{file.case}, {file.side}: {file.name}  /v1/attachments/{file.sha256}" for file in review.attachments]
    print_list("Attachments", files)
    if review.manual:
        heading("Steps to do by hand")
        output.table(("", ""), [(f"{number}.", step) for number, step in enumerate(review.manual, 1)], indent=2)
    if review.trials:
        heading("Trials")
    for trial in review.trials:
        print_trial(trial, indent=2)
    if review.decisions:
        heading("Decisions")
    for decision in review.decisions:
        print_decision(decision, indent=2)
    if review.reproduce:
        heading("To reproduce")
        verbatim("  ", review.reproduce)


def _next_steps(review: ReviewPage) -> None:
    if review.status != "open":
        return
    if not review.questions:
        print_list("Before you can approve", [requirement.message for requirement in review.missing])
    title = "To decide"
    if review.needs > 1:
        title += f" ({len(review.approved_by)} of {review.needs} approvals)"
    heading(title)
    print_commands(review)
