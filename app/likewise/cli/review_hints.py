"""The exact commands that take a review forward, for whoever is looking at it."""

from shlex import quote

from likewise.cli import output
from likewise.cli.client import Document

_MOST_NAMED = 10


def print_commands(review: Document, *, err: bool = False, indent: int = 2) -> None:
    for command in commands_for(review):
        output.verbatim(" " * indent, (command, "dim" if command.startswith("#") else "bold"), err=err)


def commands_for(review: Document) -> list[str]:
    """`...` marks what the person has to write."""
    name = review["id"]
    missing = {lack["code"]: lack for lack in review["missing"]}
    if review["questions"]:
        answers = (f"--answer {quote(question['id'] + '=...')}" for question in review["questions"])
        return [f"likewise answer {name} {' '.join(answers)}"]
    commands = _answers(review, missing)
    if "own_work" in missing or "role" in missing:
        commands += [
            "# Someone else must approve, with a token of their own:",
            'export LIKEWISE_TOKEN="$(likewise token create NAME --role approver)"',
        ]
    if "trial" in missing:
        example = next((each["input"] for each in review["examples"] if len(each["input"]) <= 200), "{...}")
        commands.append(f"likewise trial {name} {quote(example)}")
    steps = "".join(f" --confirm {number}" for number in range(1, len(review["manual"]) + 1))
    reason = " --reason '...'" if review["tier"] == "high" else ""
    approve = [] if review["trouble"] == "budget" else [f"likewise approve {name}{steps}{reason}"]
    return [*commands, *approve, f"likewise reject {name} --reason '...'"]


def _answers(review: Document, missing: dict[str, Document]) -> list[str]:
    answer = f"likewise answer {review['id']}"
    found = []
    if review["trouble"] == "budget":
        found.append(f"{answer} --tokens ...   # or --usd, --run-tokens, --run-usd")
    elif review["trouble"] == "inconclusive" and "cases" in review["takes"]:
        found.append(f"{answer} --case '{{...}}'")
    elif review["kind"] == "escalation" and "guidance" in review["takes"]:
        found.append(f"{answer} --guidance '...'")
    if claims := missing.get("inferred_claims"):
        confirmed = " ".join(f"--confirm {quote(claim)}" for claim in claims["items"][:_MOST_NAMED])
        found.append(f"{answer} {confirmed}   # or --correct CLAIM=TEXT, --drop CLAIM")
    if differing := missing.get("trial_differs"):
        trials = [trial for trial in review["trials"] if trial["case"] in differing["items"]]
        paths = dict.fromkeys(each["path"] for trial in trials for each in trial["differences"])
        named = [*(f"--waive {case}" for case in differing["items"]), *(f"--path {quote(path)}" for path in paths)]
        found.append(f"{answer} {' '.join(named)} --reason '...'")
    return found
