"""What a notification says, who hears of it, and when a failed one is sent again."""

import json
from datetime import datetime
from typing import Any, Literal

from likewise.base.text import shorten
from likewise.base.values import Value

Audience = Literal["webhook", "notify", "escalate"]

GIVE_UP_S = 3 * 86_400
_WAITS_S = (5, 30, 120, 600, 1800, 3600)
ALARMS = ("rollback_failed", "review_overdue")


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
    return audience != "escalate" or notice.kind in ALARMS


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
