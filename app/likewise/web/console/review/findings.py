"""What was checked and what was not, in sentences. Only a check that ran and passed is marked good."""

from collections.abc import Iterator

from likewise.base.text import counted
from likewise.compare.evidence import Counts
from likewise.reviews.review_page import ReviewPage
from likewise.web.console.review.lines import Line
from likewise.web.console.review.offers import is_of_pushed_changes


def checked(review: ReviewPage) -> list[Line]:
    if review.plan:
        return [
            Line(
                "Every line of logic and every case belongs to a task, and no tasks wait for each other in a circle.",
                tone="good",
            )
        ]
    if is_of_pushed_changes(review):
        return [Line("The changed files were scanned for signs of sensitive work.", "reasons")]
    if review.kind == "pilot":
        return []
    if review.trouble in ("canary_no_data", "rolled_back"):
        return [Line("The new code passed its comparison with the old before it got live traffic.")]
    if review.commit:
        return [Line("Each task's cases were run again on all of the new code together.", tone="good")]
    lines = [*_trials(review), *_cases(review), *_search(review), *_spec(review)]
    return lines or [Line("Nothing so far.")]


def not_checked(review: ReviewPage) -> list[Line]:
    lines = list(_gaps(review))
    if review.drift and review.drift.total:
        lines.insert(
            0, Line("The old code has changed since this work began. That change is not in it.", "drift", "warn")
        )
    if review.replayed:
        lines.append(Line("No live model did this work: its replies were replayed from a file."))
    return lines


def _trials(review: ReviewPage) -> Iterator[Line]:
    if differing := review.differing_trials:
        yield Line(f"Old and new differ in {counted(len(differing), 'trial')}.", "trials", "bad")
    telling = [trial for trial in review.trials if not (trial.withdrawn or trial.repeats_case)]
    if agreeing := [trial for trial in telling if trial.result in ("exact", "tolerated")]:
        yield Line(f"Old and new agree in {counted(len(agreeing), 'trial')}.", "trials", "" if differing else "good")


def _cases(review: ReviewPage) -> Iterator[Line]:
    counts = review.counts
    if counts is None:
        return
    cases = counted(counts.total, "case")
    if counts.mismatch:
        yield Line(f"Old and new differ in {counts.mismatch:,} of {cases}.", "differences", "bad")
    elif review.verdict == "inconclusive":
        yield Line(f"Old and new were run on {cases}, which prove too little.", "cases", "warn")
    elif review.verdict != "pass":
        yield Line("The new code did not pass the comparison with the old.", "cases", "bad")
    elif review.differing_trials:
        yield Line(f"{_agreement(review, counts)} No case shows what a trial found.", "cases", "warn")
    else:
        yield Line(_agreement(review, counts), "cases", "good")
    if failed := [check for check in review.checks if not check.passed]:
        yield Line(f"{counted(len(failed), 'check')} of the project's own failed.", "cases", "bad")
    elif review.checks:
        yield Line(f"{counted(len(review.checks), 'check')} of the project's own passed.", "cases", "good")


def _agreement(review: ReviewPage, counts: Counts) -> str:
    cases = counted(counts.total, "case")
    but = ""
    if review.intended or counts.tolerated:
        but = ", apart from differences that are intended or allowed"
    if counts.waived:
        return f"Old and new agree in {counts.total - counts.waived:,} of {cases}{but}. The rest are waived."
    return f"Old and new were run on {cases}, and agree in all{but}."


def _search(review: ReviewPage) -> Iterator[Line]:
    if review.found:
        found = counted(len(review.found), "made-up input")
        yield Line(f"The cases include {found} that an attempt got wrong.", "found")
    if not (review.search and review.search.tried):
        return
    tried = f"Both were also run on {counted(review.search.tried, 'made-up input')}"
    if review.verdict == "fail":
        yield Line(f"{tried}.", "search")
    elif review.unusual:
        yield Line(f"{tried}, and differ only on unusual ones.", "unusual", "warn")
    elif review.differing_trials or review.verdict != "pass":
        yield Line(f"{tried}, where no difference was found.", "search")
    else:
        yield Line(f"{tried}, where no difference was found.", "search", "good")


def _spec(review: ReviewPage) -> Iterator[Line]:
    quoted = [claim for claim in review.claims if claim.code]
    if quoted and review.counts is None:
        claims = counted(len(review.claims), "claim")
        yield Line(f"For {len(quoted):,} of {claims}, the quoted lines were found in the old code.", "claims")
    if review.mutants.total:
        planted = counted(review.mutants.total, "fault")
        text = f"The cases noticed {review.mutants.killed:,} of {planted} planted in the old code to test them."
        yield Line(text, "gaps", "" if review.survivors else "good")


def _gaps(review: ReviewPage) -> Iterator[Line]:
    if review.plan:
        yield Line("Whether the split makes sense for the business. No code has been written or compared yet.")
    elif is_of_pushed_changes(review):
        yield Line(
            "Nobody has reviewed the pushed changes. The task's own evidence was gathered without them.", tone="warn"
        )
    elif review.kind == "pilot":
        yield Line("The remaining tasks have not started, and may be harder than the pilot's.")
    elif review.commit:
        yield Line("How the new code does under live traffic. Each task's own gaps are on that task's review.")
    elif review.trouble == "canary_no_data":
        yield Line("Whether the new code is healthy under live traffic.", tone="warn")
    elif review.trouble == "rolled_back":
        yield Line("Which task caused the rollback.", tone="warn")
    elif review.counts is None:
        yield Line("No new code has been compared with the old yet.")
        yield from _gaps_in_spec(review)
    else:
        yield from _gaps_in_comparison(review, review.counts)
        yield from _gaps_in_spec(review)
        yield Line("Speed, and anything else that does not show in the answers.")


def _gaps_in_comparison(review: ReviewPage, counts: Counts) -> Iterator[Line]:
    if not (review.search and review.search.tried):
        yield Line("No input beyond the cases was tried.", "search", "warn")
    elif review.search.left_out or not review.search.complete:
        yield Line("The search with made-up inputs left some out.", "search", "warn")
    if weak := counts.empty + counts.both_error:
        yield Line(
            f"In {counted(weak, 'case')} both sides give nothing or an error, which shows little.", "cases", "warn"
        )
    if counts.unstable:
        yield Line(f"In {counted(counts.unstable, 'case')} the old code disagrees with itself.", "cases", "warn")
    if review.unexercised:
        yield Line(
            f"In {counted(len(review.unexercised), 'place')} the new code could be wrong, and no input would notice.",
            "search",
            "warn",
        )
    if review.warnings:
        yield Line(f"The comparison came with {counted(len(review.warnings), 'warning')}.", "cases", "warn")


def _gaps_in_spec(review: ReviewPage) -> Iterator[Line]:
    if not review.spec_version:
        return
    if not review.claims and not review.questions:
        yield Line("There is no spec, so nothing says in words what the old code does.", tone="warn")
    if review.claims and review.kind == "spec":
        yield Line("Whether each claim reads the old code rightly. Only a person can tell.", "claims")
    if review.inferred:
        yield Line(f"The old code does not bear out {counted(len(review.inferred), 'claim')}.", "open-points", "warn")
    if not review.mutants.total:
        yield Line("Whether the cases would notice a fault: none was planted to find out.", "gaps", "warn")
        return
    if review.survivors:
        missed = counted(len(review.survivors), "planted fault")
        yield Line(f"The cases missed {missed}, so a similar mistake in the new code could pass.", "gaps", "warn")
    if review.uncovered:
        yield Line(f"No case tests {counted(len(review.uncovered), 'claim')}.", "gaps", "warn")
    if review.uncited:
        yield Line(f"No claim describes {counted(len(review.uncited), 'piece')} of the old logic.", "gaps", "warn")
