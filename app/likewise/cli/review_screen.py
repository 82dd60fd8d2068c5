"""A review in the terminal, in the order in which it should be read, and the commands that decide it."""

from collections.abc import Iterable
from shlex import quote
from textwrap import dedent

from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.drift_screen import acknowledge_command, print_drift
from likewise.cli.output import coloured, heading, one_line, say, verbatim
from likewise.compare.evidence import ChangeEffect, Counterexample, Counts, Mismatch, MismatchGroup, Mutant, Waiver
from likewise.compare.wording import alters, pinned_values
from likewise.reviews.page_parts import Changes, ClaimView, Code
from likewise.reviews.review_page import ReviewPage
from likewise.reviews.trials.trial import Trial
from likewise.spec.claims import Question

_MOST_LISTED = 20
_MOST_CLAIMS_IN_A_COMMAND = 10
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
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
    print_drift(review.drift, review.run, review.task)
    evidence = (_cases, _search, _case_strength)
    for section in (_effect_and_risk, _open_points, *evidence, _claims, _code, _acceptance, _next_steps):
        section(review)


def print_trial(trial: Trial, indent: int = 0) -> None:
    outcome = trial.result or trial.status
    say(f"{trial.id} by {trial.by}: ", _TRIAL_RESULTS.get(outcome, outcome), indent=indent)
    sides = {"input": trial.input, "old": trial.old, "new": trial.new}
    output.facts([(name, one_line(text, 2000)) for name, text in sides.items() if text is not None], indent=indent + 2)
    for difference in trial.differences:
        say(_difference(difference), indent=indent + 2)
    if trial.problem:
        say(trial.problem, indent=indent + 2)


def print_commands(review: ReviewPage, *, err: bool = False) -> None:
    for command in _commands(review):
        style = "dim" if command.startswith("#") else "bold"
        verbatim("  ", (command, style), err=err)


def _effect_and_risk(review: ReviewPage) -> None:
    heading("What a decision does")
    say(review.effect, indent=2)
    if review.kind == "release" and review.restores_data is not None:
        restores = "and restores data" if review.restores_data else "but does not restore data"
        say(f"A rollback moves traffic back, {restores}.", indent=2)
    titles = {"escalation": "Why it came to you", "pilot": "The pilot's figures"}
    _list(titles.get(review.kind, f"Why the risk is {review.tier}"), review.reasons, limit=1000)
    _list("What was tried", review.tried, limit=1000)
    if review.plan:
        heading("The plan")
        rows = [(task.name, ", ".join(task.after), ", ".join(task.write), task.goal) for task in review.plan]
        output.table(("Task", "After", "Writes", "Goal"), rows, indent=2)


def _open_points(review: ReviewPage) -> None:
    """What no check can settle, so that a person must."""
    if review.questions:
        heading("Questions")
    for question in review.questions:
        _question(question)
    texts = {claim.id: f"{claim.id}: {claim.text}" for claim in review.claims}
    _list("Inferred claims, which no code bears out", [texts[name] for name in review.inferred], limit=1000)
    _list("Old bugs that are kept", [texts[name] for name in review.kept_bugs], limit=1000)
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
    _diff(change.diff)
    for example in change.examples:
        say((example.id, "bold"), indent=2)
        sides = {"input": example.input, "before": example.old, "after": example.new}
        facts = [(name, one_line(text, 400)) for name, text in sides.items()]
        # A long answer is cut, perhaps at the very place that changes.
        facts += [("differs", _difference(each, "before", "after")) for each in example.differences[:3] if each.path]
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
    _list(f"Waived by {waiver.by}: {waiver.reason}", values)


def _cases(review: ReviewPage) -> None:
    if review.counts:
        heading("Cases")
        say("Verdict: ", coloured(str(review.verdict)), f". {_counts(review.counts)}.", indent=2)
        for problem in review.problems:
            say(problem, indent=2)
    _list("Mismatches", map(_mismatch_group, review.mismatches))
    outcomes = {True: "passed", False: "FAILED"}
    _list("Checks", [f"{outcomes[check.passed]}: {check.run}" for check in review.checks])
    _list("Warnings", review.warnings)
    if review.log:
        heading("The end of the harness's log")
        _lines(review.log.splitlines()[-_MOST_LISTED:], 2)
    if review.judgement and review.judgement.reason:
        heading("The model's reading, which proves nothing")
        say(review.judgement.reason, indent=2)


def _counts(counts: Counts) -> str:
    total = counted(counts.total, "case")
    kinds = [f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts if count and kind != "total"]
    if not kinds:
        return total
    return f"{total}: {', '.join(kinds)}"


def _mismatch_group(group: MismatchGroup) -> str:
    example = " ".join(f"{each.id} {_difference(each)}" for each in group.examples[:1])
    return f"{counted(group.count, 'case')}, such as {example}"


def _difference(mismatch: Mismatch, old: str = "old", new: str = "new") -> str:
    return f"at {mismatch.path or 'the whole answer'}: {old} {_value(mismatch.old)}, {new} {_value(mismatch.new)}"


def _value(text: str | None) -> str:
    if text is None:
        return "absent"
    return one_line(text)


def _search(review: ReviewPage) -> None:
    if not review.search_summary:
        return
    heading("Beyond the cases")
    say(review.search_summary, indent=2)
    if review.unusual:
        heading("Differences on unusual input")
        say("Say whether each can occur. Approving without a ruling accepts it for this release.", indent=2)
    for each in review.unusual:
        _counterexample(each)
    if review.found:
        heading("Cases that search made up, with the answers of the attempt that failed")
    for each in review.found:
        _counterexample(each)
    ruled_out = [f"{each.id}, by {each.by}: {each.why or one_line(each.input)}" for each in review.ruled_out]
    _list("Input that is ruled out", ruled_out)
    _list("New logic that no input exercises: these changes alter no answer", map(_mutant, review.unexercised))


def _counterexample(found: Counterexample) -> None:
    say((found.id, "bold"), f" ({counted(found.count, 'input')} like it) {found.why}", indent=2)
    facts = {"input": found.input, "old": found.old, "new": found.new}
    if found.change:
        facts = {"from": f"{found.source}: {found.change}", **facts}
    output.facts([(name, one_line(text, 400)) for name, text in facts.items()], indent=4)


def _mutant(mutant: Mutant) -> str:
    place = f"{mutant.path}:{mutant.line}"
    if mutant.column:
        place += f":{mutant.column}"
    after = one_line(mutant.after, 40) or "nothing"
    return f"{place}  {one_line(mutant.before, 40)} → {after}  in  {one_line(mutant.code, 100)}"


def _case_strength(review: ReviewPage) -> None:
    if not review.spec_version:
        return
    heading("How much the cases show")
    mutants = review.mutants
    if mutants.total:
        say(f"They notice {mutants.killed} of {counted(mutants.total, 'fault')} planted in the old code.", indent=2)
    else:
        say("No faults were planted in the old code, so their strength is unknown.", indent=2)
    _list("Planted faults that no case notices", map(_mutant, review.survivors))
    if review.uncovered:
        _list("Claims that no case covers", [", ".join(review.uncovered)])
    _list("Old logic that no claim cites", [f"{_place(code)}  {one_line(code.text, 80)}" for code in review.uncited])


def _claims(review: ReviewPage) -> None:
    if review.claims:
        heading(f"Claims, in version {review.spec_version} of the spec")
        say(review.summary, indent=2)
    for claim in review.claims:
        _claim(claim)


def _claim(claim: ClaimView) -> None:
    title: list[output.Piece] = [(claim.id, "bold")]
    for status in claim.statuses:
        title += [" ", coloured(status)]
    say("\n", *title, indent=2)
    say(claim.text, indent=4)
    if claim.given or claim.when or claim.then:
        output.facts([("given", claim.given), ("when", claim.when), ("then", claim.then)], indent=4)
    for code in claim.code:
        say((_place(code), "dim"), indent=4)
        _lines(dedent(code.text).split("\n"), 6)
    if claim.example:
        sides = {"input": claim.example.input, "old": claim.example.old, "new": claim.example.new}
        shortened = [(name, one_line(text, 240)) for name, text in sides.items()]
        output.facts([("case", claim.example.id), *shortened], indent=4)


def _code(review: ReviewPage) -> None:
    if review.diff:
        title = "The change"
        if review.author:
            title += f", handed in by {review.author}"
        heading(title)
        _diff(review.diff)
    if review.changes:
        _changes(review.changes, has_code=bool(review.attempt))


def _changes(changes: Changes, *, has_code: bool) -> None:
    heading(f"Since you decided on {changes.review}")
    claims = {"added": changes.claims_added, "changed": changes.claims_changed, "dropped": changes.claims_dropped}
    for kind, names in claims.items():
        if names:
            say(f"Claims {kind}: {', '.join(names)}", indent=2)
    if changes.diff:
        _diff(changes.diff)
    elif not has_code:
        return
    elif changes.diff is not None:
        say("The code is the same.", indent=2)
    elif changes.attempt:
        say("The code could not be compared.", indent=2)
    else:
        say("All of the code is new.", indent=2)


def _acceptance(review: ReviewPage) -> None:
    files = [f"{file.case}, {file.side}: {file.name}  /v1/attachments/{file.sha256}" for file in review.attachments]
    _list("Attachments", files)
    if review.manual:
        heading("Steps to do by hand")
        output.table(("", ""), [(f"{number}.", step) for number, step in enumerate(review.manual, 1)], indent=2)
    if review.trials:
        heading("Trials")
    for trial in review.trials:
        print_trial(trial, indent=2)
    _list("Decisions", [f"{each.actor}: {each.action}. {each.reason}".strip() for each in review.decisions])
    if review.reproduce:
        heading("To reproduce")
        verbatim("  ", review.reproduce)


def _next_steps(review: ReviewPage) -> None:
    if review.status != "open":
        return
    if not review.questions:
        _list("Before you can approve", [requirement.message for requirement in review.missing])
    title = "To decide"
    if review.needs > 1:
        title += f" ({len(review.approved_by)} of {review.needs} approvals)"
    heading(title)
    print_commands(review)


def _commands(review: ReviewPage) -> list[str]:
    """The commands that take the review forward for this reader. `...` marks what they have to write."""
    if review.questions:
        answers = [f"--answer {quote(question.id + '=...')}" for question in review.questions]
        return [f"likewise answer {review.id} {' '.join(answers)}"]
    missing = {requirement.code for requirement in review.missing}
    commands = _answer_commands(review)
    if "own_work" in missing or "role" in missing:
        commands += [
            "# Someone else must approve, with a token of their own:",
            'export LIKEWISE_TOKEN="$(likewise token create NAME --role approver)"',
        ]
    if "drift" in missing and review.drift:
        commands.append(acknowledge_command(review.drift, review.task or review.run))
    if "trial" in missing:
        short_inputs = (example.input for example in review.examples if len(example.input) <= 200)
        commands.append(f"likewise trial {review.id} {quote(next(short_inputs, '{...}'))}")
    if review.trouble != "budget":
        options = [f" --confirm {number}" for number in range(1, len(review.manual) + 1)]
        if review.tier == "high":
            options.append(" --reason '...'")
        commands.append(f"likewise approve {review.id}{''.join(options)}")
    commands.append(f"likewise reject {review.id} --reason '...'")
    return commands


def _answer_commands(review: ReviewPage) -> list[str]:
    answer = f"likewise answer {review.id}"
    missing = {requirement.code: requirement.items for requirement in review.missing}
    commands = []
    if review.trouble == "budget":
        commands.append(f"{answer} --tokens ...   # or --usd, --run-tokens, --run-usd")
    elif review.trouble == "inconclusive" and "cases" in review.takes:
        commands.append(f"{answer} --case '{{...}}'")
    elif review.kind == "escalation" and "guidance" in review.takes:
        commands.append(f"{answer} --guidance '...'")
    if "waivers" in review.takes:
        commands += [f"{answer} --waive-group {quote(group.path)} --reason '...'" for group in review.mismatches[:3]]
    if "can_occur" in review.takes:
        commands += [f"{answer} --can-occur {each.id}   # or --cannot-occur" for each in review.unusual]
        failing = {example.id for group in review.mismatches for example in group.examples}
        commands += [f"{answer} --cannot-occur {each.id}" for each in review.found if each.id in failing]
    if "inferred_claims" in missing:
        claims = missing["inferred_claims"][:_MOST_CLAIMS_IN_A_COMMAND]
        confirmed = " ".join(f"--confirm {quote(claim)}" for claim in claims)
        commands.append(f"{answer} {confirmed}   # or --correct CLAIM=TEXT, --drop CLAIM")
    if "trial_differs" in missing:
        cases = missing["trial_differs"]
        trials = [trial for trial in review.trials if trial.case in cases]
        paths = dict.fromkeys(difference.path for trial in trials for difference in trial.differences)
        options = [f"--waive {case}" for case in cases] + [f"--path {quote(path)}" for path in paths]
        commands.append(f"{answer} {' '.join(options)} --reason '...'")
    return commands


def _list(title: str, items: Iterable[str], limit: int = _MOST_LISTED) -> None:
    lines = list(items)
    if not lines:
        return
    if len(lines) > limit:
        lines[limit:] = [f"and {len(lines) - limit} more; --json has them all"]
    heading(title)
    output.table(("", ""), [(("•", "dim"), line) for line in lines], indent=2)


def _place(code: Code) -> str:
    if code.last == code.first:
        return f"{code.path}:{code.first}"
    return f"{code.path}:{code.first}-{code.last}"


def _lines(lines: list[str], indent: int) -> None:
    verbatim("\n".join(" " * indent + line for line in lines))


def _diff(diff: str) -> None:
    lines = [line.removesuffix("\r") for line in diff.rstrip("\n").split("\n") if not line.startswith("index ")]
    pieces: list[output.Piece] = []
    for line in lines:
        style = _DIFF_STYLES.get(line[:1], "")
        if line.startswith("diff "):
            style = "bold"
        pieces += [(f"  {line}", style), "\n"]
    verbatim(*pieces[:-1])
