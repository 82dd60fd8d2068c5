"""The overview of a pilot or of a run-wide release, which sums up what its tasks' own reviews showed."""

from collections.abc import Iterator, Sequence

from likewise.base.text import counted, first_few
from likewise.reviews.page.run_work import LandedTask
from likewise.web.console.review.lines import Line

_MOST_CHANGES_TOLD = 10


def changes(landed: Sequence[LandedTask]) -> Iterator[Line]:
    if not landed:
        yield Line("No task has finished.", tone="warn")
        return
    yield Line(f"New code is ready for {_named(landed)}.")
    whys = list(dict.fromkeys(why for task in landed for why in task.intended))
    for why in whys[:_MOST_CHANGES_TOLD]:
        yield Line(
            f"Changed on purpose, in {_named([task for task in landed if why in task.intended])}. {why}", tone="warn"
        )
    if untold := whys[_MOST_CHANGES_TOLD:]:
        yield Line(f"And {counted(len(untold), 'more change')} on purpose.", tone="warn")
    if waived := [task for task in landed if task.counts.waived]:
        yield Line(f"People have waived differences in {_named(waived)}.", tone="warn")
    if tolerated := [task for task in landed if task.counts.tolerated]:
        yield Line(f"Answers differ in ways that the project's rules allow, in {_named(tolerated)}.", tone="warn")
    if unusual := [task for task in landed if task.unusual]:
        yield Line(f"Unusual inputs get other answers than before, in {_named(unusual)}.", tone="warn")


def checked(landed: Sequence[LandedTask]) -> Iterator[Line]:
    if not landed:
        yield Line("Nothing so far.")
        return
    cases = counted(sum(task.counts.total for task in landed), "case")
    yield Line(f"Each of those tasks passed its comparison with the old code, on {cases} in all.", tone="good")
    if tried := sum(task.search.tried for task in landed if task.search):
        yield Line(f"They were also compared on {counted(tried, 'made-up input')}.", tone="good")


def not_checked(landed: Sequence[LandedTask]) -> Iterator[Line]:
    if unsearched := [task for task in landed if not (task.search and task.search.complete)]:
        yield Line(f"Made-up inputs were not tried, or not all of them, in {_named(unsearched)}.", tone="warn")


def _named(tasks: Sequence[LandedTask]) -> str:
    return f"{counted(len(tasks), 'task')} ({first_few([task.name for task in tasks])})"
