"""What the cases, search and planted faults showed."""

from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.output import coloured, heading, one_line, say
from likewise.cli.review_parts.pieces import MOST_LISTED, difference_text, place_of, print_lines, print_list
from likewise.compare.evidence import Counterexample, Counts, MismatchGroup, Mutant
from likewise.reviews.review_page import ReviewPage


def print_cases(review: ReviewPage) -> None:
    if review.counts:
        heading("Cases")
        verdict = coloured(str(review.verdict))
        if review.verdict == "pass" and review.differing_trials:
            verdict = ("the cases agree, but a trial differs", "red")
        say("Verdict: ", verdict, f". {_counts(review.counts)}.", indent=2)
        for problem in review.problems:
            say(problem, indent=2)
    print_list("Mismatches", map(_mismatch_group, review.mismatches))
    outcomes = {True: "passed", False: "FAILED"}
    print_list("Checks", [f"{outcomes[check.passed]}: {check.run}" for check in review.checks])
    print_list("Warnings", review.warnings)
    if review.log:
        heading("The end of the harness's log")
        print_lines(review.log.splitlines()[-MOST_LISTED:], 2)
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
    example = " ".join(f"{each.id} {difference_text(each)}" for each in group.examples[:1])
    return f"{counted(group.count, 'case')}, such as {example}"


def print_search(review: ReviewPage) -> None:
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
    print_list("Input that is ruled out", ruled_out)
    print_list("New logic that no input exercises: these changes alter no answer", map(_mutant, review.unexercised))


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


def print_case_strength(review: ReviewPage) -> None:
    if not review.spec_version:
        return
    heading("How much the cases show")
    mutants = review.mutants
    if mutants.total:
        say(f"They notice {mutants.killed} of {counted(mutants.total, 'fault')} planted in the old code.", indent=2)
    else:
        say("No faults were planted in the old code, so their strength is unknown.", indent=2)
    print_list("Planted faults that no case notices", map(_mutant, review.survivors))
    if review.uncovered:
        print_list("Claims that no case covers", [", ".join(review.uncovered)])
    print_list(
        "Old logic that no claim cites", [f"{place_of(code)}  {one_line(code.text, 80)}" for code in review.uncited]
    )
