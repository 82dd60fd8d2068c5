"""The commands that take a review forward."""

from shlex import quote

from likewise.cli.drift_screen import acknowledge_command
from likewise.reviews.review_page import ReviewPage

_MOST_CLAIMS_IN_A_COMMAND = 10


def commands_for(review: ReviewPage) -> list[str]:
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
