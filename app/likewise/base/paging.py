"""One page of a list, and the cursor that leads to the next."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from likewise.base.errors import BadInput

Item = TypeVar("Item")
DEFAULT_LIMIT = 100
MAX_LIMIT = 1000


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass this as `after` for the next page; null on the last one.")


def page_of(found: Sequence[Item], limit: int, cursor: Callable[[Item], object]) -> Page[Item]:
    """`found` comes from asking for `limit + 1`."""
    return Page(items=list(found[:limit]), next=str(cursor(found[limit - 1])) if len(found) > limit else None)


def position(after: str | None) -> int:
    """The number in a cursor, or 0 for the first page."""
    if not after:
        return 0
    if not (after.isascii() and after.isdigit() and len(after) <= 18):
        raise bad_cursor()
    return int(after)


def bad_cursor() -> BadInput:
    return BadInput("`after` is no cursor of this list. Pass the `next` of the page before.", code="bad_cursor")
