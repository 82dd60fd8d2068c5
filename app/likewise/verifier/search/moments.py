"""Move a date or a time to the end of a month or a year, a leap day, a clock change, or a constant's distance."""

import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from random import Random
from typing import Any

from likewise.verifier.search.forms import Form, read_moment
from likewise.verifier.search.quantities import Aim

_FARTHEST_DAYS = 40_000
_TIMES = ((0, 0, 0), (0, 0, 1), (0, 30, 0), (1, 30, 0), (2, 30, 0), (3, 0, 0), (9, 5, 7), (11, 59, 59), (12, 0, 0))
_LATE_TIMES = ((12, 30, 0), (13, 0, 0), (22, 0, 0), (23, 30, 0), (23, 59, 59))
# Before 1970, past 31 bits of seconds, and the leap rule of centuries.
_FAR_DAYS = (date(1969, 12, 31), date(1999, 12, 31), date(2000, 2, 29), date(2038, 1, 20), date(2100, 2, 28))
_OFFSETS = ("+00:00", "+01:00", "-05:00", "+05:30", "-03:30", "-08:00", "+13:00")


def like(model: Any, form: Form, moment: datetime) -> Any:
    """`moment`, written the way `model` is."""
    read = read_moment(str(model), form.layout)
    if read is None or not 1800 <= moment.year <= 2400:
        return model
    return type(model)(moment.strftime(form.layout) + read[1])


def edge_moments(now: datetime, form: Form, known: Sequence[date]) -> list[datetime]:
    days = [*_edge_days(now.year), *_FAR_DAYS, *(day + timedelta(by) for day in known[:20] for by in (-1, 0, 1))]
    found = []
    if "%Y" in form.layout:
        found += [datetime.combine(day, now.time()) for day in days]
    if "%M" in form.layout:
        found += [datetime.combine(now.date(), time(*clock)) for clock in _TIMES + _LATE_TIMES]
    return found


def _edge_days(year: int) -> list[date]:
    leap = year + -year % 4
    month_ends = [_day(year, month, 31) for month in (1, 2, 3, 4, 5, 8, 10, 12)]
    new_year = [
        date(each, 12, 31) + timedelta(by) for each in (year - 1, year, year + 1) for by in (-2, -1, 0, 1, 2, 3)
    ]
    return [*month_ends, *new_year, _day(leap, 2, 29), date(leap, 3, 1), date(year, 1, 30), *_clock_changes(year)]


def _clock_changes(year: int) -> list[date]:
    """The Sundays on which North America and Europe change their clocks."""
    earliest = (date(year, 3, 8), date(year, 11, 1), date(year, 3, 25), date(year, 10, 25))
    return [day + timedelta(6 - day.weekday()) for day in earliest]


def _day(year: int, month: int, day: int) -> date:
    return date(year, month, min(day, monthrange(year, month)[1]))


class Moments:
    def __init__(self, random: Random, known: Sequence[date]) -> None:
        self._random = random
        self._known = known

    def other(self, now: datetime, form: Form, others: Sequence[datetime], aim: Aim) -> datetime:
        random = self._random
        has_day, has_time = "%Y" in form.layout, "%M" in form.layout
        if has_time and random.random() < 0.25:
            unit = random.choice((1, 60, 60, 3600, 3600, 86400))
            seconds = int(aim.target(random)) * unit + random.choice((0, 0, -1, 1, 30, 1800))
            if abs(seconds) < _FARTHEST_DAYS * 86400:
                return random.choice(others) + timedelta(seconds=random.choice((1, 1, -1)) * seconds)
        day, clock = now.date(), now.time()
        if has_day and (not has_time or random.random() < 0.7):
            start, days = random.choice(self._moves(day, random.choice(others).date(), aim))
            if abs(days) <= _FARTHEST_DAYS:
                day = start + timedelta(days)
        if has_time and (day == now.date() or random.random() < 0.6):
            clock = self._other_time(aim)
        return datetime.combine(day, clock)

    def other_ending(self, text: Any) -> Any:
        """Another offset from UTC or another fraction of a second, if it is written with one."""
        if not isinstance(text, str):
            return text
        text = re.sub(r"(?<=:\d\d)[+-]\d\d:\d\d$", self._random.choice(_OFFSETS), text)
        digits = self._random.choice(("000000000", "500000000", "999999999", "050000000"))
        return re.sub(r"(?<=:\d\d\.)\d{1,9}", lambda found: digits[: len(found[0])], text)

    def _other_time(self, aim: Aim) -> time:
        random = self._random
        hour = int(aim.target(random)) % 24
        anywhen = (random.randrange(24), random.randrange(60), random.choice((0, 30, random.randrange(60))))
        on_the_hour = random.choice(((hour, 0, 0), (hour, 59, 59), (hour, 30, 0)))
        return time(*random.choice((random.choice(_TIMES + _LATE_TIMES), anywhen, on_the_hour)))

    def _moves(self, now: date, other: date, aim: Aim) -> list[tuple[date, int]]:
        """Each is a day to start from, and a number of days."""
        random = self._random
        target = int(aim.target(random))
        year, month = now.year + random.choice((0, 0, 0, -2, -1, 1, 2)), random.randint(1, 12)
        nudge = random.randint(-1, 1)
        moves = [
            (now, random.randint(-7, 7)),
            (now, random.randint(-45, 45)),
            (now, random.randint(-400, 400)),
            (other, random.choice((1, 1, -1)) * target),
            (_day(other.year + random.choice((0, 1, -1, target % 70, -(target % 70))), other.month, other.day), nudge),
            (_day(year, month, other.day), nudge),
            (_day(year, month, 31), random.choice((-1, 0, 0, 1))),
            (date(year, 12, 31), random.randint(-3, 4)),
            (_day(now.year + -now.year % 4, 2, 29), random.choice((0, nudge, random.randint(-45, 0)))),
            (random.choice(_clock_changes(year)), nudge),
        ]
        if 1 <= target <= 31:
            day = random.choice((random.randint(1, 31), int(aim.target(random)) % 31 + 1))
            moves += [(_day(year, month, target), 0), (_day(year, min(target, 12), day), random.choice((0, -1)))]
        if 1 <= target // 100 <= 12 and 1 <= target % 100 <= 31:  # 1224 may be 24 December
            moves += [(_day(year, target // 100, target % 100), offset) for offset in (0, -random.randint(0, 31))]
        if 1900 <= target <= 2200:
            moves.append((date(target, 1, 1), random.choice((0, -1, 59))))
        if self._known:
            moves += [(random.choice(self._known), nudge)] * 3
        if aim.results:
            multiple = int(random.choice(aim.constants)) * random.randint(1, 7) + nudge
            result = int(random.choice(aim.results))
            moves += [(now, target - result), (now, result - target), (now, multiple - result)]
        return moves
