"""Other requests that a client could send in place of one. Frameworks treat the first few each in its own way."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from likewise.verifier.kinds.http.case_requests import FORM, REFERENCE, headers_of, method_of

Request = dict[str, Any]
# HEAD and OPTIONS are left out, since frameworks answer them unasked.
_METHODS = ("GET", "POST", "PUT", "DELETE", "PATCH")
_WHOLE_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,8})")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_FREE_TEXT = re.compile(r"[^\W\d][\w ]*")
_UNKNOWN_ID = 99999


def route_of(request: Request) -> str:
    """The same for all requests that differ only in their ids and parameters."""
    path = REFERENCE.sub("0", request.get("path", "/")).partition("?")[0]
    return f"{method_of(request)} {re.sub(r'[0-9]+', '0', path)}"


def in_form(request: Request) -> Iterator[tuple[str, Request]]:
    """Each with a name for what was changed."""
    path, mark, query = request.get("path", "/").partition("?")
    if path.strip("/") and not REFERENCE.fullmatch(path):
        other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
        yield "slash", request | {"path": f"{other}{mark}{query}"}
    methods = [method for method in _METHODS if method != method_of(request)]
    yield "method", _with_method(request, methods[0])
    for name, value, replaced in _parameters(request):
        yield f"{name} twice", replaced([value, _another(value)])
        yield f"{name} empty", replaced([""])
        yield f"{name} absent", replaced([])
    for method in methods[1:]:
        yield method, _with_method(request, method)


def in_value(request: Request, constants: Sequence[int]) -> Iterator[Request]:
    """Values keep their form: a number stays a number."""
    path, mark, query = request.get("path", "/").partition("?")
    parts = path.split("/")
    for at, part in enumerate(parts):
        if _WHOLE_NUMBER.fullmatch(part):
            for number in (0, int(part) + 1, _UNKNOWN_ID):
                yield request | {"path": "/".join([*parts[:at], str(number), *parts[at + 1 :]]) + mark + query}
    for _, value, replaced in _parameters(request):
        for other in _values_like(unquote_plus(value), constants):
            yield replaced([quote_plus(other)])


def _with_method(request: Request, method: str) -> Request:
    if method in ("GET", "DELETE"):
        request = {key: value for key, value in request.items() if key not in ("json", "body")}
    return request | {"method": method}


def _parameters(request: Request) -> Iterator[tuple[str, str, Callable[[list[str]], Request]]]:
    """Of the query and of a form: each name and value, and a function that puts other values in its place."""
    path, _, query = request.get("path", "/").partition("?")
    holders = [("path", f"{path}?", query)]
    if "body" in request and headers_of(request)["content-type"].startswith(FORM):
        holders.append(("body", "", request["body"]))
    for key, start, text in holders:
        pairs = list(filter(None, text.split("&")))
        for at, pair in enumerate(pairs):
            name, _, value = pair.partition("=")
            yield name, value, _replacing(request, key, start, pairs, at)


def _replacing(request: Request, key: str, start: str, pairs: list[str], at: int) -> Callable[[list[str]], Request]:
    def replaced(values: list[str]) -> Request:
        name = pairs[at].partition("=")[0]
        changed = [*pairs[:at], *(f"{name}={value}" for value in values), *pairs[at + 1 :]]
        return request | {key: (start + "&".join(changed)).removesuffix("?")}

    return replaced


def _another(value: str) -> str:
    if _WHOLE_NUMBER.fullmatch(value):
        return str(int(value) + 1)
    if _DECIMAL.fullmatch(value):
        return f"1{value.removeprefix('-')}"
    return "other"


def _values_like(value: str, constants: Sequence[int]) -> list[str]:
    if _WHOLE_NUMBER.fullmatch(value):
        near = [number + step for number in (int(value), *constants) for step in (-1, 0, 1)]
        return [str(number) for number in dict.fromkeys([0, -1, *near])]
    if _DECIMAL.fullmatch(value):
        whole, _, places = value.partition(".")
        half = "5".ljust(len(places), "0")
        return [f"{number}.{rest}" for number in (0, -1, whole, *constants) for rest in ("0" * len(places), half)]
    if _FREE_TEXT.fullmatch(value):
        return [value.swapcase(), f" {value} ", value[: len(value) // 2], f"{value}é", f"{value} & <O'Neil>"]
    return []
