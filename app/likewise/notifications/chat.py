"""One message for people, through Apprise: within the service's limit, in its markup, and with its severity."""

import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from apprise import Apprise, NotifyBase, NotifyFormat, NotifyType, OverflowMode
from apprise.conversion import convert_between

from likewise.base.masking import masked
from likewise.base.text import shorten
from likewise.notifications.notices import ALARMS, Notice, link

_KINDS = {
    "review_opened": ("a review is waiting", NotifyType.INFO),
    "review_reminder": ("a review is still waiting", NotifyType.INFO),
    "review_overdue": ("a review is overdue", NotifyType.WARNING),
    "stalled": ("work has stalled", NotifyType.WARNING),
    "drift": ("the old code has changed", NotifyType.WARNING),
    "rolled_back": ("a release was rolled back", NotifyType.WARNING),
    "rollback_failed": ("a rollback is NOT confirmed", NotifyType.FAILURE),
    "run_paused": ("a run is paused", NotifyType.INFO),
    "run_finished": ("a run has finished", NotifyType.INFO),
}
_GRAVEST_FIRST = (NotifyType.FAILURE, NotifyType.WARNING, NotifyType.INFO)
_LISTED = 10
_TEXT_LENGTHS = (400, 200, 100, 40)
_TITLE_MARKUP = 20  # what Apprise puts around a title where a service has no field for one
# Chat services read <!channel>, <@name> and <https://link|label> as commands, even in plain text.
_CHAT_COMMAND = re.compile(r"<(?=\S)")
_PART_OF_AN_ADDRESS = re.compile(r"[^/:@?&=]{6,}")
_converted: Callable[[NotifyFormat, NotifyFormat, str], str] = convert_between


def tell(url: str, notices: Sequence[Notice], public_url: str | None) -> str | None:
    """Give the reason if it did not arrive. An outage that stalls a thousand tasks is still one message."""
    ordered = sorted(notices, key=_urgency)
    headline, severity = _about(ordered[0])
    title = f"Likewise: {headline}"
    if len(ordered) > 1:
        title += f", and {len(ordered) - 1} more"
    sender = Apprise(url)
    if not sender:
        return "Apprise does not know this URL"
    service = sender[0]
    if service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.TRUNCATE  # for a limit that not even the shortest draft meets
    markup = NotifyFormat.TEXT
    if service.resolve_format(markup) == NotifyFormat.MARKDOWN:
        markup = NotifyFormat.MARKDOWN
    for body in _drafts(ordered, public_url, markup):
        if _fits(service, title, body, markup):
            break
    with sender.notify(body, title, severity, body_format=markup) as result:
        if result:
            return None
        reason = " ".join(dict.fromkeys(entry.message for entry in result.logs())) or "Apprise gave no reason"
    return shorten(masked(reason, [url, *_PART_OF_AN_ADDRESS.findall(url.partition("://")[2])]), 400)


def _about(notice: Notice) -> tuple[str, NotifyType]:
    return _KINDS.get(notice.kind, (notice.kind, NotifyType.INFO))


def _urgency(notice: Notice) -> tuple[int, bool]:
    return _GRAVEST_FIRST.index(_about(notice)[1]), notice.kind not in ALARMS


def _fits(service: NotifyBase, title: str, body: str, markup: NotifyFormat) -> bool:
    """Counted in bytes, as some services do."""
    sent = _converted(markup, service.resolve_format(markup), f"{title}\n{body}")
    return bool(len(sent.encode()) + _TITLE_MARKUP <= service.body_maxlen)


def _drafts(notices: Sequence[Notice], public_url: str | None, markup: NotifyFormat) -> Iterator[str]:
    """Ever shorter: first fewer notices, then less of the most urgent one."""
    sizes = [(count, _TEXT_LENGTHS[0]) for count in range(min(len(notices), _LISTED), 1, -1)]
    for count, length in [*sizes, *((1, length) for length in _TEXT_LENGTHS)]:
        lines = [_line(notice, length, public_url, markup) for notice in notices[:count]]
        if len(notices) > count:
            lines.append(f"{len(notices) - count} more are left out. `likewise stalled` lists all that waits.")
        yield "\n\n".join(lines)


def _line(notice: Notice, length: int, public_url: str | None, markup: NotifyFormat) -> str:
    who = notice.run
    if notice.task:
        who = f"{notice.name} ({notice.task})"
    text = _CHAT_COMMAND.sub("< ", f"{who}: {shorten(notice.message, length)}")
    text = _converted(NotifyFormat.TEXT, markup, text)
    page = link(notice, public_url)
    if page is None:
        return text
    if markup == NotifyFormat.MARKDOWN:
        page = f"[Open in the console]({quote(page, safe=':/%[]')})"
    return f"{text}\n{page}"
