"""Web applications: how each framework is started, and the requests that its routes suggest."""

import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlencode

from likewise.onboarding.finding.candidate import APPLICATION, Candidate
from likewise.onboarding.finding.queries import schema_files
from likewise.onboarding.manifests import toolchain
from likewise.onboarding.survey import Survey

_LOOPBACK = "127.0.0.1"
_MOST_REQUESTS = 16  # each starts a server
_ROUTE = re.compile(
    r"""(?:@\w+|\b(?:app|router|server|api))\.(route|get|post|put|patch|delete)\(\s*["'`](/[^"'`\s*]*)["'`]([^\n]*)"""
    r"""|\b(path)\(\s*["']([\w/<>:-]*)["']()"""
)
_PARAMETER = re.compile(r"<[^>]+>|\{[^}]+\}|:\w+\??")
_FIELDS = {
    "query": r"""(?:request\.(?:args|GET)(?:\[|\.get\()["']|\$_(?:GET|REQUEST)\[["']|req\.query\.)(\w+)""",
    "form": r"""(?:request\.(?:form|POST)(?:\[|\.get\()["']|\$_POST\[["'])(\w+)""",
    "json": r"""(?:(?:json|data|body|payload)(?:\(\))?(?:\[|\.get\()["']|req\.body\.)(\w+)"""
    r"""|\{([\w\s,]+)\} = req\.body""",
}
_NUMERIC = re.compile(r"(?i)(?:^|_)(?:id|n)$|qty|quantity|count|amount|price|page|limit|total|year|grams|weight|cents")
_FAMILIES = {"TypeScript": ("JavaScript", "TypeScript"), "JavaScript": ("JavaScript", "TypeScript")}


def find_servers(survey: Survey, path: str, member: str) -> Iterator[Candidate]:
    language = survey.language(path) or ""
    starter = {"Python": _python, "PHP": _php, "JavaScript": _node, "TypeScript": _node}.get(language)
    if member or starter is None:
        return
    tools = toolchain(survey, path)
    started = starter(survey, path, tools.program)
    if started is None:
        return
    what, command = started
    code_files = survey.in_language(*_FAMILIES.get(language, (language,)))
    # No request reaches a script for the command line, so its mutants would all survive.
    source = sorted({path, *(each for each in code_files if not each.startswith(("bin/", "scripts/", "tools/")))})
    side: dict[str, Any] = {"http": command}
    code = "\n".join(map(survey.text, source))
    schema = schema_files(survey, None)
    # An application that merely supports Postgres runs without it, and an empty database would only slow each case.
    is_told_where = re.search(r"DATABASE_URL|PGHOST", code)
    if (schema or is_told_where) and re.search(r"""psycopg|asyncpg|["']pg["']|pgsql:|pg_connect""", code):
        side["database"] = {"engine": "postgres", "schema": schema}
    # Of several entry points, the outermost is the likeliest.
    weight = APPLICATION // (1 + path.removeprefix("public/").count("/")) + APPLICATION // 4
    yield Candidate("http", path, what, weight, side, source, partial(request_guesses, survey, source), tools.setup)


def _after(preparing: list[str], serving: str) -> str:
    """A database is prepared here, where there is no network, since in `setup` that could reach a real one."""
    if not preparing:
        return serving
    return shlex.join(["sh", "-c", " && ".join([*preparing, f"exec {serving}"])])


def _python(survey: Survey, path: str, python: str) -> tuple[str, str] | None:
    text, quoted = survey.text(path), shlex.quote(path)
    if path.endswith("manage.py") and "django" in text:
        serving = f"{python} {quoted} runserver --noreload {_LOOPBACK}:{{port}}"
        return "a Django application", _after([f"{python} {quoted} migrate"], serving)
    scripts = [each for each in survey.in_language("Python") if re.search(r"(?:^|/)(?:create|init)_?db\.py$", each)]
    preparing = [f"{python} {shlex.quote(script)}" for script in scripts[:1] if "def " not in survey.text(script)]
    if found := re.search(r"(?m)^(\w+) *= *(?:fastapi\.)?FastAPI\(", text):
        module = path.removesuffix(".py").replace("/", ".")
        return "a FastAPI application", _after(preparing, f"{python} -m uvicorn {module}:{found[1]} --port {{port}}")
    if re.search(r"(?m)^\s*\w+ *= *(?:flask\.)?Flask\(", text):
        flask = f"{python} -m flask --app {shlex.quote(path.removesuffix('/__init__.py'))}"
        code = "\n".join(map(survey.text, survey.in_language("Python")))
        if command := re.search(r"""command\(["']((?:init|create)[-_]?db)["']""", code):
            preparing = [f"{flask} {command[1]}"]
        elif survey.has("migrations/alembic.ini"):
            preparing = [f"{flask} db upgrade"]
        return "a Flask application", _after(preparing, f"{flask} run --port {{port}}")
    if "serve_forever(" in text and re.search(r"PORT|argv", text):
        return "a Python server", f"{python} {quoted}" + " {port}" * ("argv" in text)
    return None


def _php(survey: Survey, path: str, php: str) -> tuple[str, str] | None:
    place = PurePosixPath(path)
    pages = [each for each in survey.in_language("PHP") if place.parent in PurePosixPath(each).parents]
    if place.name != "index.php":
        reading = [each for each in survey.in_language("PHP") if re.search(r"\$_(?:GET|POST|REQ)", survey.text(each))]
        if reading[:1] != [path] or any(each.endswith("index.php") for each in survey.code):
            return None
    elif any(PurePosixPath(above, "index.php").as_posix() in survey.code for above in place.parents[1:]) or not pages:
        return None
    return "a PHP application", f"{php} -S {_LOOPBACK}:{{port}} -t {shlex.quote(str(place.parent))}"


def _node(survey: Survey, path: str, node: str) -> tuple[str, str] | None:
    text = survey.text(path)
    if not re.search(r"\.listen\(", text):
        return None
    return "a Node server", f"{node} {shlex.quote(path)}" + " {port}" * ("process.argv[2]" in text)


def request_guesses(survey: Survey, source: list[str]) -> Iterator[list[Any]]:
    routes = [request for path in source for request in _requests(survey, path)]
    reads = [{"method": "GET", "path": "/"}, *(request for request in routes if request["method"] == "GET")]
    alone = [[request] for request in reads]
    # A write shows in a later read, of the same collection if there is one.
    paired = [
        [request, next((read for read in reads if read["path"] == request["path"].removesuffix("/1")), reads[0])]
        for request in routes
        if request["method"] != "GET"
    ]
    chosen = alone[: max(_MOST_REQUESTS // 2, _MOST_REQUESTS - len(paired))] + paired
    yield [{"requests": requests} for requests in chosen[:_MOST_REQUESTS]]


def _requests(survey: Survey, path: str) -> Iterator[dict[str, Any]]:
    text = survey.text(path)
    if path.endswith(".php"):
        if re.search(r"\$_(?:GET|POST|REQUEST)", text) and not re.search(r"(?m)^(?:final |abstract )?class ", text):
            page = "/" + re.sub(r"^(?:public|web|www|htdocs|legacy|src)/", "", path)
            yield from _with_fields(["GET", "POST"] if "$_POST" in text else ["GET"], page, text)
        return
    routes = list(_ROUTE.finditer(text))
    for route, following in zip(routes, [*routes[1:], None], strict=False):
        verb, address = route[1] or "get", route[2] or f"/{route[5]}"
        methods = [verb.upper()]
        if verb == "route":
            methods = re.findall(r"GET|POST|PUT|PATCH|DELETE", route[3]) or ["GET"]
        handler = text[route.start() : following.start() if following else None]
        yield from _with_fields(methods, _prefix(survey, path) + _PARAMETER.sub("1", address), handler)


def _prefix(survey: Survey, path: str) -> str:
    """Where a blueprint or router is mounted."""
    own = re.search(r"""prefix *= *["'](/[\w/-]*)""", survey.text(path))
    if own:
        return own[1].rstrip("/")
    mounting = rf"""\.use\(\s*["'](/[\w/-]+)["'],[^\n]*\b{re.escape(PurePosixPath(path).stem)}"""
    mounts = (re.search(mounting, survey.text(each)) for each in survey.in_language("JavaScript", "TypeScript"))
    return next((mount[1] for mount in mounts if mount), "")


def _with_fields(methods: list[str], path: str, handler: str) -> Iterator[dict[str, Any]]:
    fields = {}
    for place, pattern in _FIELDS.items():
        names = re.findall(r"\w+", " ".join("".join(groups) for groups in re.findall(pattern, handler)))
        fields[place] = {name: 2 if _NUMERIC.search(name) else "apple" for name in names}
    if fields["query"]:
        path += "?" + urlencode(fields["query"])
    for method in methods:
        request: dict[str, Any] = {"method": method, "path": path}
        if method in ("POST", "PUT", "PATCH") and fields["form"]:
            request["body"] = urlencode(fields["form"])
        elif method in ("POST", "PUT", "PATCH"):
            request["json"] = fields["json"]
        yield request
