"""A request, a row or a JSON value as an input of the old side's kind."""

import shlex
from typing import Any
from urllib.parse import urlencode

from likewise.base.json_text import dump_json
from likewise.onboarding.cases.tally import Unusable
from likewise.onboarding.cases.traffic import Request, method_of, path_of

INPUT_KEYS = {
    "call": {"call", "args", "kwargs"},
    "command": {"args", "stdin", "files", "env", "steps"},
    "http": {"requests", "tables"},
    "sql": {"args", "tables"},
    "page": {"open", "steps", "api", "regions"},
}
_PATH_KEYS = ("path", "url", "uri", "request_uri")


def as_input(record: Any, kind: str | None) -> Any:
    """`kind` is None for a harness of the user's own, which gets each record as it is. Raises Unusable."""
    if isinstance(record, dict) and record.keys() - {"origin"} == {"id", "input"}:
        return record["input"]
    if isinstance(record, Request):
        return _from_request(record, kind)
    if kind is None:
        return record
    if isinstance(record, dict) and record.keys() <= INPUT_KEYS[kind] | {"tables"}:
        return _own_shape(record, kind)
    if kind in ("http", "page"):
        return _from_request(_request(record), kind)
    if kind == "command":
        return {"args": _words(record)}
    if kind == "call" and isinstance(record, dict):
        return record
    if isinstance(record, dict | list):
        return {"args": record}
    return {"args": [record]}


def _own_shape(record: dict[str, Any], kind: str) -> dict[str, Any]:
    if kind != "command":
        return record
    given = {key: value for key, value in record.items() if value not in ("", None)}
    if "args" in given:
        given["args"] = _words(given["args"])
    return given


def _from_request(request: Request, kind: str | None) -> dict[str, Any]:
    if kind != "page":
        return {"requests": [request.as_input()]}
    if request.method != "GET" or "html" not in request.headers.get("accept", "html"):
        raise Unusable("requests that open no page")
    return {"open": request.path}


def _request(record: Any) -> Request:
    if isinstance(record, str):
        return Request("GET", path_of(record))
    fields = {}
    if isinstance(record, dict):
        fields = {key.lower(): value for key, value in record.items() if value not in ("", None)}
    urls = [fields[key] for key in _PATH_KEYS if isinstance(fields.get(key), str)]
    if not urls:
        raise Unusable("records with no `path` or `url`, which a request needs")
    path = path_of(urls[0])
    if isinstance(fields.get("query"), dict):
        path += "?" + urlencode(fields["query"], doseq=True)
    elif "query" in fields:
        path = path_of(f"{path}?{str(fields['query']).lstrip('?')}")
    content = {key: fields[key] for key in ("json", "body") if key in fields}
    if isinstance(content.get("body"), dict | list):
        content = {"json": content["body"]}
    headers = fields.get("headers", {})
    if not isinstance(headers, dict):
        raise Unusable("records whose `headers` are no object")
    return Request(method_of(fields.get("method", "GET")), path, headers, content)


def _words(record: Any) -> list[str]:
    if isinstance(record, str):
        try:
            return shlex.split(record)
        except ValueError:
            raise Unusable("command lines with an open quote") from None
    values = record
    if isinstance(record, dict):
        values = record.values()
    elif not isinstance(record, list):
        values = [record]
    return [value if isinstance(value, str) else dump_json(value) for value in values]
