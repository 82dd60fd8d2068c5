"""The requests of a case: their form, and the values that they take from earlier answers."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote, quote_plus

from likewise.verifier.kinds.serving import CannotRun, exact_json

FORM = "application/x-www-form-urlencoded"
REFERENCE = re.compile(r"\{\{ *responses\.([0-9]{1,9})\.([^{}]+?) *\}\}")
_TYPES = {"method": str, "path": str, "headers": dict, "body": str, "json": object}
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ORIGIN = re.compile(r"^https?://[^/?#]*", re.IGNORECASE)
_LOOKS_LIKE_A_FORM = re.compile(r"[\w%.\[\]-]+=")
# A recording has these, but they describe the connection that it was made on.
_OF_THE_CONNECTION = {"content-length", "transfer-encoding", "connection", "accept-encoding", "expect", "upgrade"}


class NoSuchValue(Exception):
    def __init__(self, reference: re.Match[str]) -> None:
        super().__init__(f"the earlier answer has nothing at {reference[0]}")
        self.position = int(reference[1])


def check_keys(value: Any, types: Mapping[str, type], what: str) -> None:
    if not isinstance(value, dict):
        raise CannotRun(f"{what} must be an object, with keys among {', '.join(types)}.")
    for key, item in value.items():
        if key not in types:
            raise CannotRun(f"{what} has the key `{key}`. It may have {', '.join(types)}.")
        if not isinstance(item, types[key]):
            names = {str: "text", dict: "an object", list: "a list", int: "a whole number", bool: "true or false"}
            raise CannotRun(f"{what} has a `{key}` that is not {names[types[key]]}.")


def requests_of(case: Any) -> list[dict[str, Any]]:
    """Raises CannotRun, saying what is wrong with the case."""
    check_keys(case, {"requests": list, "tables": dict}, "An `http` input")
    requests: list[dict[str, Any]] = case.get("requests", [{}])
    if not requests:
        raise CannotRun('`requests` is empty. Give at least one, such as {"path": "/"}.')
    for position, request in enumerate(requests):
        what = f"`requests.{position}`"
        check_keys(request, _TYPES, what)
        if "json" in request and "body" in request:
            raise CannotRun(f"{what} has both `json` and `body`. Keep one.")
        if not _NAME.fullmatch(request.get("method", "GET")):
            raise CannotRun(f"{what} has a `method` that is not one word, such as GET.")
        for name, value in request.get("headers", {}).items():
            if not _NAME.fullmatch(name) or not isinstance(value, str | int) or re.search("[\r\n\0]", str(value)):
                raise CannotRun(f"{what} has a header `{name}` that cannot be sent. Give a name and one line of text.")
        if any(earlier >= position for earlier in referred_to(request)):
            raise CannotRun(f"{what} uses an answer that does not come before it. Responses are counted from 0.")
    return requests


def referred_to(request: Mapping[str, Any]) -> list[int]:
    return [int(position) for position, _ in REFERENCE.findall(exact_json(request))]


def method_of(request: Mapping[str, Any]) -> str:
    return str(request.get("method", "GET")).upper()


def headers_of(request: Mapping[str, Any]) -> dict[str, str]:
    """By their names in lower case, with the type of the body."""
    headers = {name.lower(): str(value) for name, value in request.get("headers", {}).items()}
    if "json" in request:
        headers.setdefault("content-type", "application/json")
    elif "body" in request:
        headers.setdefault("content-type", FORM if _LOOKS_LIKE_A_FORM.match(request["body"]) else "text/plain")
    return {name: value for name, value in headers.items() if name not in _OF_THE_CONNECTION}


def local_path(address: str) -> str:
    """The path and query of any address. Its host is dropped, since only our own server may be asked."""
    path = _ORIGIN.sub("", address)
    if not path.startswith("/"):
        path = f"/{path}"
    return quote(_as_bytes(path), safe="!#$%&'()*+,/:;=?@[]")


def _as_bytes(text: str) -> bytes:
    """JSON can spell half of a surrogate pair, so a case or an answer may hold one."""
    return text.encode(errors="surrogatepass")


class Filler:
    """Fills in the references of a request. Raises NoSuchValue."""

    def __init__(self, earlier: Sequence[Callable[[], Any]]) -> None:
        self._earlier = earlier

    def path(self, request: Mapping[str, Any]) -> str:
        path = request.get("path", "/")
        # At the start a value is an address, as `location` is. Further on it is one part of one.
        if address := REFERENCE.match(path):
            path = self._text(address[0]) + path[address.end() :]
        return local_path(self._text(path, lambda text: quote(_as_bytes(text), safe=""))).partition("#")[0]

    def headers(self, request: Mapping[str, Any]) -> dict[str, str]:
        return {name: re.sub("[\r\n\0]", " ", self._text(value)) for name, value in headers_of(request).items()}

    def content(self, request: Mapping[str, Any]) -> bytes | None:
        if "json" in request:
            return exact_json(self._json(request["json"])).encode()
        if "body" not in request:
            return None
        is_form = headers_of(request)["content-type"].startswith(FORM)
        return _as_bytes(self._text(request["body"], (lambda text: quote_plus(_as_bytes(text))) if is_form else str))

    def _json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(item) for item in value]
        if not isinstance(value, str):
            return value
        if whole := REFERENCE.fullmatch(value):
            return self._value(whole)
        return self._text(value)

    def _text(self, text: str, escape: Callable[[str], str] = str) -> str:
        def spelled(reference: re.Match[str]) -> str:
            value = self._value(reference)
            return escape(value if isinstance(value, str) else exact_json(value))

        return REFERENCE.sub(spelled, text)

    def _value(self, reference: re.Match[str]) -> Any:
        value, path = self._earlier[int(reference[1])](), reference[2]
        steps = path.split(".")
        if steps[0] != "json":
            steps = path.split(".", 1)
        if steps[0] == "headers":
            steps = [step.lower() for step in steps]
        try:
            for step in steps:
                value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            raise NoSuchValue(reference) from None
        return value
