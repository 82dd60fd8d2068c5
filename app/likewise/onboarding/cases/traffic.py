"""Requests from a HAR file or an access log."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from likewise.base.errors import BadInput
from likewise.base.json_text import NotJson, parse_json
from likewise.base.text import first_few
from likewise.onboarding.cases.json_items import items
from likewise.onboarding.cases.saved_file import SavedFile
from likewise.onboarding.cases.tally import Tally, Unusable

# Apache, nginx, load balancers and development servers differ in all but this quoted field. Flask colours it.
REQUEST_LINE = re.compile(r'"(?:\x1b\[[\d;]*m)*([A-Z]{3,10}) (\S+) HTTP/[\d.]+(?:\x1b\[0m)?"')
_LOG_ESCAPE = re.compile(r'\\x([0-9A-Fa-f]{2})|\\(["\\])')
_STATIC = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|eot|mp[34]|webm)$", re.I)
# These describe the connection or the browser, and would make every request look new.
_INCIDENTAL_HEADER = re.compile(
    r":.*|sec-.*|cf-.*|proxy-.*|x-(?:forwarded|b3|amzn|datadog)-.*|x-(?:request|correlation)-id|x-real-ip"
    r"|host|connection|keep-alive|content-length|transfer-encoding|accept-encoding|user-agent|referer|origin"
    r"|cache-control|pragma|priority|dnt|te|upgrade-insecure-requests|if-none-match|if-modified-since"
    r"|traceparent|tracestate|baggage|sentry-trace|postman-token"
)
_MAX_ENTRY_BYTES = 128 * 2**20  # with its response, which may be a download
_URL_SIGNS = "!#$%&'()*+,/:;=?@[]~|"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict[str, str] = field(default_factory=dict)
    content: dict[str, Any] = field(default_factory=dict)  # "json" or "body", if it has one

    def as_input(self) -> dict[str, Any]:
        request: dict[str, Any] = {"method": self.method, "path": self.path}
        if self.headers:
            request["headers"] = self.headers
        return request | self.content


def path_of(url: str) -> str:
    """With its query, and encoded as it goes over the wire."""
    path = re.sub(r"(?i)^https?://[^/?#]*/?", "/", url).partition("#")[0]
    if not path.startswith("/"):
        raise Unusable("requests with no path")
    return quote(path, _URL_SIGNS, errors="surrogateescape")


def method_of(written: object) -> str:
    method = str(written).strip().upper()
    if not re.fullmatch(r"[A-Z-]{3,20}", method):
        raise Unusable("requests whose method is no HTTP method")
    return method


def _dynamic_path(url: str) -> str:
    path = path_of(url)
    if _STATIC.search(path.partition("?")[0]):
        raise Unusable("scripts, styles, images and fonts")
    return path


def log_requests(file: SavedFile, tally: Tally) -> Iterator[tuple[str, Request]]:
    for number, line in enumerate(file.lines("surrogateescape"), 1):
        if not line.strip():
            continue
        try:
            yield f"line {number}", _logged(line)
        except Unusable as reason:
            tally.leave_out(str(reason), f"line {number}")


def _logged(line: str) -> Request:
    found = REQUEST_LINE.search(line)
    if not found:
        raise Unusable("lines with no request")
    if found[1] in ("POST", "PUT", "PATCH"):
        raise Unusable("POST, PUT and PATCH requests, since a log lacks their bodies")
    return Request(found[1], _dynamic_path(_LOG_ESCAPE.sub(_percent_encoded, found[2])))


def _percent_encoded(escape: re.Match[str]) -> str:
    if escape[1]:
        return f"%{escape[1].upper()}"
    return quote(escape[2])


def har_requests(file: SavedFile, tally: Tally, host: str | None) -> Iterator[tuple[str, Request]]:
    """Those to `host`. By default, those to the site that the file has the most requests for."""
    hosts = _hosts(file)
    wanted = _wanted(file, hosts, host)
    others = [name for name, _ in hosts.most_common() if name not in wanted]
    if others:
        tally.notes.append(
            f"Took the requests to {first_few(wanted)}, not {first_few(others)}. --host chooses another."
        )
    for place, entry in items(file, "log.entries.item.request", _MAX_ENTRY_BYTES):
        try:
            request = _archived(entry)
            if urlsplit(entry["url"]).netloc.lower() not in wanted:
                raise Unusable("requests to other hosts")
            yield place, request
        except Unusable as reason:
            tally.leave_out(str(reason), place)


def _hosts(file: SavedFile) -> Counter[str]:
    hosts = Counter[str]()
    for _, entry in items(file, "log.entries.item.request", _MAX_ENTRY_BYTES):
        try:
            _archived(entry)
        except Unusable:
            continue
        hosts[urlsplit(entry["url"]).netloc.lower()] += 1
    return hosts


def _wanted(file: SavedFile, hosts: Counter[str], host: str | None) -> list[str]:
    if host:
        named = [name for name in hosts if host.lower() in (name, name.rpartition(":")[0])]
        if not named:
            raise BadInput(f"{file} has no request to {host}. It has {first_few(list(hosts))}.")
        return named
    sites = Counter[str]()
    for name, count in hosts.items():
        sites[_site(name)] += count
    return [name for name in hosts if _site(name) == sites.most_common(1)[0][0]]


def _site(host: str) -> str:
    """www.shop.example and api.shop.example are one site."""
    return re.sub(r"^(?:www|api|app)\.", "", re.sub(r":\d+$", "", host))


def _archived(entry: Any) -> Request:
    try:
        if urlsplit(entry["url"]).scheme not in ("http", "https"):
            raise Unusable("requests that are not HTTP")
        headers = _headers(entry.get("headers") or [])
        content = _content(entry.get("postData") or {}, headers)
        return Request(method_of(entry["method"]), _dynamic_path(entry["url"]), headers, content)
    except (KeyError, TypeError, AttributeError, ValueError):
        raise Unusable("entries that are no request") from None


def _headers(listed: list[dict[str, str]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for header in listed:
        name, value = header["name"].lower(), header["value"]
        if _INCIDENTAL_HEADER.fullmatch(name) or (name, value) == ("accept", "*/*"):
            continue
        if name == "cookie" and name in headers:  # HTTP/2 sends a header for each
            value = f"{headers[name]}; {value}"
        headers[name] = value
    return headers


def _content(posted: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
    media_type, text = posted.get("mimeType") or headers.get("content-type", ""), posted.get("text")
    if media_type.startswith("multipart/"):
        raise Unusable("uploads, which a HAR file does not hold whole")
    if not text and posted.get("params"):
        text = urlencode([(each["name"], each.get("value", "")) for each in posted["params"]], safe="%+")
    if not text:
        return {}
    if media_type:
        headers.setdefault("content-type", media_type)
    if "json" not in media_type:
        return {"body": str(text)}
    try:
        return {"json": parse_json(text)}
    except NotJson:
        return {"body": text}
