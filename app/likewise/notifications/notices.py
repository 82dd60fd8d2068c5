"""What a notification says, who hears of it, and when a failed one is sent again."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from likewise.base.text import shorten
from likewise.base.values import Value

Audience = Literal["webhook", "notify", "escalate"]

GIVE_UP_S = 3 * 86_400
_WAITS_S = (5, 30, 120, 600, 1800, 3600)
_LISTED = 10
_TITLES = {
    "review_opened": "a review is waiting",
    "review_reminder": "a review is still waiting",
    "review_overdue": "a review is overdue",
    "stalled": "work has stalled",
    "rolled_back": "a release was rolled back",
    "rollback_failed": "a rollback is NOT confirmed",
    "run_paused": "a run is paused",
    "run_finished": "a run has finished",
}
_ALARMS = ("rollback_failed", "review_overdue")
# Chat services read <!channel>, <@name> and <https://link|label> as commands, even in plain text.
_CHAT_COMMAND = re.compile(r"<(?=\S)")


class Notice(Value):
    id: str
    kind: str
    run: str
    task: str | None
    name: str | None
    message: str
    data: dict[str, Any]
    at: datetime


def hears(audience: Audience, notice: Notice) -> bool:
    return audience != "escalate" or notice.kind in _ALARMS


def wait_after(tries: int) -> float:
    return _WAITS_S[min(tries, len(_WAITS_S)) - 1]


def link(notice: Notice, public_url: str | None) -> str | None:
    """The console page for the notice."""
    if not public_url:
        return None
    page = f"tasks/{notice.task}" if notice.task else f"runs/{notice.run}"
    if notice.kind.startswith("review_") and "review" in notice.data:
        page = f"reviews/{notice.data['review']}"
    return f"{public_url.rstrip('/')}/console/{page}"


def webhook_body(notice: Notice, public_url: str | None) -> str:
    about = {"run": notice.run, "task": notice.task, "name": notice.name, "url": link(notice, public_url)}
    data = {**notice.data, **about, "message": shorten(notice.message, 4000)}
    return json.dumps({"type": notice.kind, "timestamp": notice.at.isoformat(), "data": data})


def for_people(notices: Sequence[Notice], public_url: str | None) -> tuple[str, str]:
    """A title and a body. An outage that stalls a thousand tasks must not become a thousand messages."""
    ordered = sorted(notices, key=lambda notice: (*_ALARMS, notice.kind).index(notice.kind))
    title = f"Likewise: {_TITLES.get(ordered[0].kind, ordered[0].kind)}"
    if len(ordered) > 1:
        title += f", and {len(ordered) - 1} more"
    lines = [_line(notice, public_url) for notice in ordered[:_LISTED]]
    if len(ordered) > _LISTED:
        lines.append(f"{len(ordered) - _LISTED} more are left out. `likewise stalled` lists all that waits.")
    return title, "\n\n".join(lines)


def _line(notice: Notice, public_url: str | None) -> str:
    who = f"{notice.name} ({notice.task})" if notice.task else notice.run
    text = _CHAT_COMMAND.sub("< ", f"{who}: {shorten(notice.message, 400)}")
    return f"{text}\n{link(notice, public_url) or ''}".rstrip()
