"""What a response means, without what merely tells which framework wrote it."""

import hashlib
import html
import json
import re
from decimal import Decimal
from email.message import Message
from typing import Any, NamedTuple
from urllib.parse import unquote

from likewise.verifier.kinds.http.cookies import Cookie
from likewise.verifier.kinds.http.stock_pages import is_stock_redirect, own_words

_NO_MEANING = {
    *("date", "server", "x-powered-by", "host", "connection", "keep-alive", "content-length", "transfer-encoding"),
    *("accept-ranges", "x-request-id", "x-runtime", "x-response-time", "server-timing", "content-type", "set-cookie"),
}
_OF_A_FILE = ("last-modified", "etag")  # these come from the time of the checkout
_USUAL_FOR_A_FILE = (("content-disposition", "inline"), ("cache-control", ("no-cache", "public, max-age=0")))
_OF_A_STOCK_PAGE = ("allow", "content-security-policy", "x-content-type-options")
_OF_A_PHP_SESSION = ("expires", "cache-control", "pragma")
_PHP_SESSION_EXPIRES = "Thu, 19 Nov 1981 08:52:00 GMT"
# Lists in any order, each with the members that frameworks add by themselves.
_LISTS = {
    "allow": {"head", "options"},
    "vary": {"accept", "accept-encoding", "cookie"},
    "cache-control": set(),
    "access-control-allow-methods": {"head", "options"},
    "access-control-allow-headers": set(),
    "access-control-expose-headers": set(),
}
_QUOTES = {"&#39;": re.compile(r"&#0+39;|&#[xX]27;|&apos;"), "&quot;": re.compile(r"&#0*34;|&#[xX]22;")}
_FIELD = re.compile(r"<(?:input|meta)\b[^>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
CSRF_NAME = re.compile(r"[cx]srf|authenticity_token|^_token$|RequestVerificationToken", re.IGNORECASE)


class Response(NamedTuple):
    status: int
    headers: Message
    content: bytes
    cookies: list[Cookie]
    port: int

    @property
    def text(self) -> str | None:
        try:
            return self.content.decode(self.headers.get_content_charset() or "utf-8")
        except (UnicodeError, LookupError):
            if self.headers.get("content-type", "").startswith("text/"):
                return self.content.decode(errors="backslashreplace")
            return None

    def values(self) -> dict[str, Any]:
        """All that a later request may use."""
        text = self.text or ""
        return {
            "status": self.status,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "cookies": {cookie.name: unquote(cookie.value) for cookie in self.cookies},
            "fields": _fields(text),
            "body": text,
            **json_or_body(text, self.headers.get_content_type()),
        }

    def meaning(self) -> dict[str, Any]:
        headers, body = self._headers(), self._body()
        if body and (content_type := self._content_type()):
            headers["content-type"] = content_type
        if not body and self.status >= 400:
            headers = {name: value for name, value in headers.items() if name not in _OF_A_STOCK_PAGE}
        shown = {"status": self.status, "headers": headers, **body}
        own = [cookie for cookie in self.cookies if not cookie.is_frameworks_own]
        if own:
            shown["cookies"] = {cookie.name: cookie.meaning() for cookie in own}
        return shown

    def _headers(self) -> dict[str, str]:
        left_out = set(_NO_MEANING)
        if "last-modified" in self.headers and "etag" in self.headers:
            left_out.update(_OF_A_FILE)
            left_out.update(name for name, value in _USUAL_FOR_A_FILE if self.headers.get(name, "").startswith(value))
        if self.headers.get("etag", "").startswith("W/"):
            left_out.add("etag")
        if self.headers.get("expires") == _PHP_SESSION_EXPIRES:
            left_out.update(_OF_A_PHP_SESSION)
        headers = {}
        for name in sorted({name.lower() for name in self.headers} - left_out):
            value = ", ".join(self.headers.get_all(name, []))
            if name in _LISTS:
                value = ", ".join(sorted({each.strip().lower() for each in value.split(",")} - _LISTS[name]))
                if not value:
                    continue
            if name == "location":
                value = re.sub(rf"^http://127\.0\.0\.1:{self.port}(?=/(?!/))", "", value)
            headers[name] = self._without_port(value)
        return headers

    def _content_type(self) -> str:
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if self.status >= 400 and media_type in ("text/html", "text/plain"):
            return ""
        return media_type.replace("application/javascript", "text/javascript")

    def _body(self) -> dict[str, Any]:
        text, media_type = self.text, self.headers.get_content_type()
        if text is None:
            return {"body": {"bytes": len(self.content), "sha256": hashlib.sha256(self.content).hexdigest()}}
        if self.status >= 400:
            text = own_words(self.status, text)
        if not text or ("location" in self.headers and 300 <= self.status < 400 and is_stock_redirect(text)):
            return {}
        body = json_or_body(self._without_port(text), media_type)
        if "body" in body and media_type == "text/html":
            return {"body": _plain_html(body["body"])}
        return body

    def _without_port(self, text: str) -> str:
        return re.sub(rf"(127\.0\.0\.1|localhost|\[::1\])(:|%3A){self.port}\b", r"\1\2{port}", text)


def json_or_body(text: str, media_type: str) -> dict[str, Any]:
    """Old code often sends JSON under another type. Text that JSON could not hold in full stays text."""
    if "json" in media_type or text.lstrip().startswith(("{", "[")):
        try:
            return {"json": json.loads(text, parse_float=Decimal, parse_constant=_refuse, object_pairs_hook=_object)}
        except (ValueError, RecursionError, ArithmeticError):
            pass
    return {"body": text}


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def _fields(page: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for tag in _FIELD.findall(page):
        attributes = {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(tag)}
        if "name" in attributes:
            fields.setdefault(attributes["name"], attributes.get("value", attributes.get("content", "")))
    return fields


def _plain_html(page: str) -> str:
    """Each template engine spells an escaped quote in its own way, and has its own form of CSRF token."""
    for name, value in _fields(page).items():
        if CSRF_NAME.search(name) and len(value) >= 16:
            page = page.replace(value, "<token>")
    for spelling, others in _QUOTES.items():
        page = others.sub(spelling, page)
    return page.strip()
