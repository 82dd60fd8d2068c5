"""A review in the terminal, in the order in which it should be read."""

from collections.abc import Iterable
from textwrap import dedent

from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import Document
from likewise.cli.output import coloured, heading, one_line, say, verbatim
from likewise.cli.review_hints import print_commands

_MOST_LISTED = 20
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


def print_review(review: Document) -> None:
    say((review["title"], "bold"))
    say(f"{review['id']} · {review['kind']} · ", coloured(review["tier"]), " risk · ", coloured(review["status"]))
    if review["replayed"]:
        say(("The model's replies in this run are replayed from a file.", "dim"))
    for section in (_stakes, _for_people, _cases, _gaps, _claims, _code, _acceptance, _next):
        section(review)


def print_trial(trial: Document, indent: int = 0) -> None:
    from likewise.base.exact_json import dump_exact

    result = _TRIAL_RESULTS.get(trial["result"]) or str(trial["result"] or trial["status"])
    say(f"{trial['id']} by {trial['by']}: ", result, indent=indent)
    sides = [name for name in ("input", "old", "new") if name == "input" or trial[name] is not None]
    output.facts([(name, one_line(dump_exact(trial[name]), 2000)) for name in sides], indent=indent + 2)
    for difference in trial["differences"]:
        say(_difference(difference), indent=indent + 2)
    if trial["problem"]:
        say(trial["problem"], indent=indent + 2)


def _stakes(review: Document) -> None:
    heading("What a decision does")
    say(review["effect"], indent=2)
    if review["kind"] == "release" and review["restores_data"] is not None:
        restores = "and restores data" if review["restores_data"] else "but does not restore data"
        say(f"A rollback moves traffic back, {restores}.", indent=2)
    titles = {"escalation": "Why it came to you", "pilot": "The pilot's figures"}
    _list(titles.get(review["kind"], f"Why the risk is {review['tier']}"), review["reasons"], limit=1000)
    _list("What was tried", review["tried"], limit=1000)
    if review["plan"]:
        heading("The plan")
        rows = [
            (task["name"], ", ".join(task["after"]), ", ".join(task["write"]), task["goal"]) for task in review["plan"]
        ]
        output.table(("Task", "After", "Writes", "Goal"), rows, indent=2)


def _for_people(review: Document) -> None:
    if review["questions"]:
        heading("Questions")
    for question in review["questions"]:
        say((question["id"], "bold"), (" (a suspected bug)" if question["suspected_bug"] else "", "yellow"), indent=2)
        say(question["text"], indent=4)
        if question["options"]:
            say(("Options: ", "dim"), " | ".join(question["options"]), indent=4)
        for citation in question["citations"]:
            place = f":{citation['first']}" if citation["first"] else " (not found there)"
            say((f"{citation['path']}{place}  ", "dim"), one_line(citation["quote"]), indent=4)
    texts = {claim["id"]: f"{claim['id']}: {claim['text']}" for claim in review["claims"]}
    _list("Inferred claims, which no code bears out", [texts[name] for name in review["inferred"]], limit=1000)
    _list("Old bugs that are kept", [texts[name] for name in review["kept_bugs"]], limit=1000)
    _list("Waivers", map(_waiver, review["waivers"]))


def _waiver(waiver: Document) -> str:
    paths = ", ".join(path or "the whole answer" for path in waiver["paths"])
    return f"{one_line(', '.join(waiver['cases']))} at {paths}. {waiver['by']}: {waiver['reason']}"


def _cases(review: Document) -> None:
    if counts := review["counts"]:
        heading("Cases")
        kinds = [f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items() if count and kind != "total"]
        told = f". {counted(counts['total'], 'case')}{': ' if kinds else ''}{', '.join(kinds)}."
        say("Verdict: ", coloured(review["verdict"]), told, indent=2)
        for problem in review["problems"]:
            say(problem, indent=2)
    _list("Mismatches", (f"{counted(each['count'], 'case')}, such as {_case(each)}" for each in review["mismatches"]))
    _list("Checks", (f"{'passed' if each['passed'] else 'FAILED'}: {each['run']}" for each in review["checks"]))
    _list("Warnings", review["warnings"])
    if review["log"]:
        heading("The end of the harness's log")
        _lines(review["log"].splitlines()[-_MOST_LISTED:], 2)
    if (judgement := review["judgement"]) and judgement["reason"]:
        heading("The model's reading, which proves nothing")
        say(judgement["reason"], indent=2)


def _case(group: Document) -> str:
    return " ".join(f"{each['id']} {_difference(each)}" for each in group["examples"][:1])


def _difference(found: Document) -> str:
    old, new = (one_line("absent" if found[side] is None else found[side]) for side in ("old", "new"))
    return f"at {found['path'] or 'the whole answer'}: old {old}, new {new}"


def _gaps(review: Document) -> None:
    if not review["spec_version"]:
        return
    heading("How much the cases show")
    killed, total = review["mutants"]["killed"], review["mutants"]["total"]
    noticed = f"They notice {killed} of {counted(total, 'fault')} planted in the old code."
    say(noticed if total else "No faults were planted in the old code, so their strength is unknown.", indent=2)
    survivors = (
        f"{each['path']}:{each['line']}  {one_line(each['before'], 40)} → {one_line(each['after'], 40)}  "
        f"in  {one_line(each['code'], 100)}"
        for each in review["survivors"]
    )
    _list("Planted faults that no case notices", survivors)
    _list("Claims that no case covers", [", ".join(review["uncovered"])] if review["uncovered"] else [])
    _list(
        "Old logic that no claim cites", (f"{_place(span)}  {one_line(span['text'], 80)}" for span in review["uncited"])
    )


def _claims(review: Document) -> None:
    if review["claims"]:
        heading(f"Claims, in version {review['spec_version']} of the spec")
        say(review["summary"], indent=2)
    for claim in review["claims"]:
        say(
            "\n",
            (claim["id"], "bold"),
            *(piece for each in claim["statuses"] for piece in (" ", coloured(each))),
            indent=2,
        )
        say(claim["text"], indent=4)
        if stated := [(name, claim[name]) for name in ("given", "when", "then") if claim[name]]:
            output.facts(stated, indent=4)
        for code in claim["code"]:
            say((_place(code), "dim"), indent=4)
            _lines(dedent(code["text"]).split("\n"), 6)
        if example := claim["example"]:
            sides = [(name, one_line(example[name], 240)) for name in ("input", "old", "new")]
            output.facts([("case", example["id"]), *sides], indent=4)


def _code(review: Document) -> None:
    if review["diff"]:
        heading(f"The change, handed in by {review['author']}" if review["author"] else "The change")
        _diff(review["diff"])
    if changes := review["changes"]:
        heading(f"Since you decided on {changes['review']}")
        for kind in ("added", "changed", "dropped"):
            if names := changes[f"claims_{kind}"]:
                say(f"Claims {kind}: {', '.join(names)}", indent=2)
        if changes["diff"]:
            _diff(changes["diff"])
        elif review["attempt"]:
            new = "The code could not be compared." if changes["attempt"] else "All of the code is new."
            say(new if changes["diff"] is None else "The code is the same.", indent=2)


def _acceptance(review: Document) -> None:
    files = (
        f"{one['case']}, {one['side']}: {one['name']}  /v1/attachments/{one['sha256']}" for one in review["attachments"]
    )
    _list("Attachments", files)
    if review["manual"]:
        heading("Steps to do by hand")
        output.table(("", ""), [(f"{number}.", step) for number, step in enumerate(review["manual"], 1)], indent=2)
    if review["trials"]:
        heading("Trials")
    for trial in review["trials"]:
        print_trial(trial, indent=2)
    decisions = (f"{one['actor']}: {one['action']}. {one['reason']}".strip() for one in review["decisions"])
    _list("Decisions", decisions)
    if review["reproduce"]:
        heading("To reproduce")
        verbatim("  ", review["reproduce"])


def _next(review: Document) -> None:
    if review["status"] != "open":
        return
    if review["missing"] and not review["questions"]:
        _list("Before you can approve", (lack["message"] for lack in review["missing"]))
    heading(
        "To decide" + (f" ({len(review['approved_by'])} of {review['needs']} approvals)" if review["needs"] > 1 else "")
    )
    print_commands(review)


def _list(title: str, items: Iterable[str], limit: int = _MOST_LISTED) -> None:
    found = list(items)
    if found:
        heading(title)
        more = [f"and {len(found) - limit} more; --json has them all"] if len(found) > limit else []
        output.table(("", ""), [(("•", "dim"), item) for item in found[:limit] + more], indent=2)


def _place(span: Document) -> str:
    return f"{span['path']}:{span['first']}" + (f"-{span['last']}" if span["last"] != span["first"] else "")


def _lines(lines: list[str], indent: int) -> None:
    verbatim("\n".join(" " * indent + line for line in lines))


def _diff(diff: str) -> None:
    lines = [line.removesuffix("\r") for line in diff.rstrip("\n").split("\n") if not line.startswith("index ")]
    styled = [(f"  {line}\n", "bold" if line.startswith("diff ") else _DIFF_STYLES.get(line[:1], "")) for line in lines]
    verbatim(*styled[:-1], (styled[-1][0].removesuffix("\n"), styled[-1][1]))
