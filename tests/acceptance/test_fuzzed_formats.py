"""Whatever a patch, an export, a query, a case, a form or a provider holds, it gives a value or an error of ours."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from likewise.base.errors import BadInput, Fault
from likewise.base.json_text import check_json
from likewise.base.text import clean
from likewise.base.toml_files import parse_toml
from likewise.infra.git import addresses
from likewise.llm.endpoint import Endpoint
from likewise.llm.model_errors import provider_error, read_error
from likewise.onboarding.cases.importing import Reading, import_cases
from likewise.onboarding.choosing import Named, candidates
from likewise.onboarding.local_project import local_project
from likewise.onboarding.proposal import propose
from likewise.onboarding.survey import Survey
from likewise.project.config import Config
from likewise.reviews.trials.input_guide import NO_GUIDE
from likewise.verifier.changes.unified_diff import UnusableDiff, apply_hunks, parse_diff, write_diff
from likewise.verifier.evidence_files import read_evidence
from likewise.verifier.harness.cases import parse_cases
from likewise.verifier.kinds.http.case_requests import Filler, NoSuchValue, requests_of
from likewise.verifier.kinds.page.case_steps import check_case
from likewise.verifier.kinds.serving import CannotRun
from likewise.verifier.kinds.sql.reading import read_query
from likewise.verifier.retirement.frozen_answers import dump_frozen, parse_frozen
from likewise.verifier.search.input_schema import read_input_schema
from likewise.web.console.trials.editor import Editor
from tests.onboarding.using import CALL, HTTP, project
from tests.support.fuzzing import JSON_PIECES, SIGNS, json_values, mangled, seeded, spoiled
from tests.support.repos import write_files

pytestmark = pytest.mark.slow

BIG = "9" * 5000


def as_bytes(text):
    return text.encode(errors="surrogatepass")


def json_texts(document):
    return spoiled(document, json_values).map(json.dumps) | mangled(json.dumps(document), JSON_PIECES)


def tree_of(files):
    """All that a parser asks of a tree, with no git command for each example."""
    return SimpleNamespace(
        files=lambda: files, read=files.__getitem__, sizes=lambda paths: {path: len(files[path]) for path in paths}
    )


BEFORE = "one\n-- two\nthree\n\nfour\n"
DIFF = write_diff("a.sql", BEFORE, "one\nthree\n\n4\n")
DIFF_PIECES = [*SIGNS, "--- ", "+++ ", "@@ -", "@@ -9 +9 @@\n", "+", "-", "\r", "\t", '"\\x', '"\\777"', "\ufeff", BIG]


@seeded
@given(mangled(DIFF, DIFF_PIECES))
def test_any_patch_applies_or_is_refused(text):
    try:
        for file in parse_diff(text):
            added = [line[1:] for hunk in file.hunks for line in hunk.lines if line[0] == "+"]
            patched = apply_hunks(BEFORE, file.hunks)
            assert all(line in patched for line in added)
    except UnusableDiff as refusal:
        assert 0 < len(str(refusal)) < 10_000


lines = st.lists(st.sampled_from(["a", "b", "", "-- a", "++ b", "@@ -1 +1 @@", "\\ a", "diff a", "- ", "1.2"]))
files = lines.map(lambda chosen: "".join(f"{line}\n" for line in chosen))


@seeded
@given(files, files)
def test_a_patch_that_was_written_gives_back_the_text(before, after):
    patch = write_diff("a", before, after)
    assert (apply_hunks(before, parse_diff(patch)[0].hunks) if patch else before) == after


FROZEN = {"id": "a", "input": {"n": 1}, "output": [1], "order": {"keys": ["a"]}, "origin": "person", "waived": True}


@seeded
@given(json_texts(FROZEN))
def test_any_frozen_answers_are_written_back_the_same_or_refused_by_name(text):
    try:
        answers = parse_frozen(as_bytes(text), "frozen.jsonl")
    except BadInput as refusal:
        assert "frozen.jsonl" in str(refusal)
    else:
        assert dump_frozen(parse_frozen(dump_frozen(answers), "again")) == dump_frozen(answers)


DECISIONS = {
    "changes": [{"name": "flat", "why": "So.", "by": "ada"}],
    "waivers": [{"cases": ["a"], "paths": ["total"], "reason": "Known.", "by": "ada"}],
}


@seeded
@given(st.just(json.dumps(DECISIONS)) | json_texts(DECISIONS))
def test_any_landed_decisions_are_read_or_refused_by_name(text):
    folder = "likewise-evidence/main"
    tree = tree_of({f"{folder}/decisions.json": as_bytes(text), f"{folder}/flat.patch": DIFF.encode()})
    config = SimpleNamespace(plan=SimpleNamespace(by_model=False))
    try:
        read_evidence(SimpleNamespace(config=config, config_name="likewise.toml"), SimpleNamespace(name="main"), tree)
    except BadInput as refusal:
        assert folder in str(refusal) and text != json.dumps(DECISIONS)


SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$id": "inputs",
    "$defs": {"count": {"type": "integer", "minimum": 0, "multipleOf": 2}},
    "properties": {"n": {"$ref": "#/$defs/count"}, "day": {"pattern": "^2", "format": "date", "maxLength": 10}},
    "anyOf": [{"required": ["n"]}],
    "patternProperties": {"^x": {"enum": [1]}},
}


@pytest.mark.filterwarnings("ignore::FutureWarning")  # of `re`, about an odd pattern
@seeded
@given(json_texts(SCHEMA))
def test_any_input_schema_judges_cases_or_is_refused_by_name(text):
    try:
        schema = read_input_schema(tree_of({"inputs.json": as_bytes(text)}), "inputs.json")
        schema.check_cases({"a": '{"n": 4, "day": "2025-01-31"}', "b": '{"n": 4.0, "x": 1}'}, "cases.jsonl")
        assert schema.allows({"n": 0.5}) != bool(schema.objections({"n": 0.5}))
    except BadInput as refusal:
        assert "inputs.json" in str(refusal)


TABLES = """CREATE TABLE t (id int PRIMARY KEY, n text);
CREATE FUNCTION f(a int) RETURNS TABLE (n text) AS $$ SELECT n FROM t ORDER BY id $$ LANGUAGE sql;
CREATE VIEW v AS SELECT * FROM f(1);
"""
QUERIES = [
    "WITH w AS (SELECT id, n FROM t) SELECT n, count(*) FROM w WHERE id > :low GROUP BY 1 ORDER BY 2 DESC LIMIT 3;",
    "SELECT * FROM v UNION SELECT n FROM f($1) ORDER BY 1",
    "SELECT * FROM v",
]
SQL_PIECES = [
    *SIGNS,
    ";",
    "(",
    ")",
    "$$",
    "/*",
    "--",
    ",",
    ".",
    "?",
    " 0 ",
    " 99 ",
    f"${BIG}",
    " v ",
    "(" * 300,
    " AS ",
]


@seeded
@given(
    st.sampled_from(QUERIES).flatmap(lambda query: mangled(query, SQL_PIECES)),
    mangled(TABLES, SQL_PIECES),
    st.sampled_from(["sqlite", "duckdb", "postgres"]),
)
def test_any_sql_has_a_reading_or_cannot_run(query, tables, engine):
    try:
        reading = read_query("q.sql", query, "main", engine, (("schema.sql", tables),))
    except CannotRun as refusal:
        assert "q.sql" in str(refusal)
    else:
        assert json.dumps(reading)


SECOND = {"method": "POST", "path": "/a/{{responses.0.json.0}}", "headers": {"X-A": "b"}, "json": {"a": [1]}}
REQUESTS = {"requests": [{"path": "/", "body": "a=1"}, SECOND]}


@seeded
@given(
    spoiled(REQUESTS, json_values)
    | mangled(SECOND["path"], [*SIGNS, BIG, "\ud800", "٣"]).map(lambda path: {"requests": [{}, {"path": path}]})
)
def test_any_http_case_can_be_sent_to_our_own_server_or_is_refused(case):
    assume(not re.search("NaN|Infinity", json.dumps(case)))  # no cases file can hold those
    filler = Filler([lambda: {"json": ["a/\ud800"]}])
    with suppress(CannotRun, NoSuchValue):
        for request in requests_of(case):
            assert filler.path(request).startswith("/") and filler.path(request).isascii()
            assert not any(set(value) & set("\r\n\0") for value in filler.headers(request).values())
            assert isinstance(filler.content(request), bytes | None)


STEPS = [{"click": "Save", "nth": 1}, {"wait_ms": 3}, {"api": "fail", "status": 500}, {"go": "back"}]


@seeded
@given(spoiled({"open": "/", "steps": STEPS, "api": {"GET /a": [{"status": 200}]}, "regions": ["a"]}, json_values))
def test_any_page_case_is_accepted_or_refused_with_its_place(case):
    try:
        check_case(case)
    except CannotRun as refusal:
        assert "`" in str(refusal)


ENTRY = {
    "method": "POST",
    "url": "https://shop.example/a?mail=ada@shop.example",
    "headers": [{"name": "Cookie", "value": "a=b"}, {"name": "Authorization", "value": "Basic YTpi"}],
    "postData": {"mimeType": "application/json", "text": '{"card": "4111111111111111"}', "params": [{"name": "a"}]},
}
ROWS = [{"path": "/a", "query": {"b": 1}, "headers": {"c": "d"}, "birth_date": "1980-02-29", "grams": 1.5}]
CSV = 'path;grams;birth_date;zone\n/a;1.200,5;29.02.1980;"{""a"": 1}"\n/b;=01;1980-01-01;WAHR\n'
LOG = '10.0.0.1 - - [01/Jan/2025] "GET /a?token=b\\x22c&d=%41 HTTP/1.1" 200 5\n'
exports = (
    json_texts({"log": {"entries": [{"request": ENTRY}]}})
    | json_texts(ROWS)
    | mangled(CSV, [*SIGNS, ";", ",", "\t", "\r", "e999", BIG, "²", "\ud800", "{"])
    | mangled(LOG, [*SIGNS, "%", "%ff", "\\x", "http://[", "\ud800", "?", "&", "="])
)


@seeded
@given(exports, st.sampled_from([CALL, HTTP, '{ command = "python3 ship.py" }']))
def test_any_export_gives_a_readable_cases_file_or_is_refused_by_name(tmp_path, monkeypatch, text, side):
    monkeypatch.chdir(tmp_path)
    project(side)
    cases, found = Path("cases/main.jsonl"), local_project(tmp_path)
    cases.unlink(missing_ok=True)
    Path("export").write_bytes(as_bytes(text))
    try:
        import_cases(found, found.task(None), Path("export"), Reading(), 10, b"key")
    except BadInput as refusal:
        assert "export" in str(refusal) and not cases.exists()
    else:
        assert parse_cases(cases.read_bytes(), "cases")


PACKAGE = {"main": "lib.js", "bin": {"a": "lib.js"}, "scripts": {"start": "node lib.js"}, "dependencies": {"a": "1"}}
PYPROJECT = '[project]\ndependencies = ["a"]\n[project.scripts]\na = "lib:cost"\n'
POM = "<project><dependencies><dependency><artifactId>a</artifactId></dependency></dependencies></project>"
CODE_PIECES = [*SIGNS, "(", ")", "{", "}", ",", "=", "<", ">", "(" * 300, BIG]
CODE = {
    "lib.py": "def cost(grams: int, zone='EU'):\n    '''>>> cost(1, 'a')'''\n    return grams * 2\n",
    "lib.js": "function cost(grams, { zone } = {}) { return grams }\nmodule.exports = { cost }\n",
    "Lib.java": "public class Lib {\n    public static int cost(List<Integer> grams) {\n        return 1;\n    }\n}\n",
    "Lib.pm": "sub cost {\n    my ($grams) = @_;\n    return $grams;\n}\n",
    "schema.sql": TABLES,
}
repositories = st.fixed_dictionaries(
    {
        "package.json": json_texts(PACKAGE),
        "composer.json": json_texts({"require": {"a": "1"}}),
        "pyproject.toml": mangled(PYPROJECT, CODE_PIECES),
        "pom.xml": mangled(POM, CODE_PIECES),
        "README.md": mangled("    cost(12, zone='US')\n    $ node lib.js -n 3\n", CODE_PIECES),
        **{name: mangled(text, CODE_PIECES) for name, text in CODE.items()},
    }
)


@settings(seeded, max_examples=seeded.max_examples // 4)
@given(repositories)
def test_any_code_and_manifests_give_configs_that_can_be_read(tmp_path, written):
    shutil.rmtree(tmp_path / "repo", ignore_errors=True)
    write_files(tmp_path / "repo", {path: as_bytes(text) for path, text in written.items()})
    survey = Survey(tmp_path / "repo")
    with suppress(BadInput):
        found = [(old, propose(survey, old, Named())) for old in candidates(survey, Named(), None)]
        for old, proposal in found:
            assert json.dumps([*zip(range(5), old.guesses(), strict=False)], default=str)
            try:
                parse_toml(proposal.config().encode(), "likewise.toml", Config)
            except BadInput as refusal:
                pytest.fail(str(refusal))


ERROR = {"error": {"message": "context length is 4096 tokens", "code": 429, "metadata": {"error_type": "a"}}}


@seeded
@given(
    st.sampled_from([200, 400, 401, 429, 500]),
    spoiled(ERROR, json_values) | mangled("maximum context length is 4096 tokens. retryDelay: 3s", [*SIGNS, BIG, "."]),
    mangled("Wed, 21 Oct 2026 07:28:00 GMT", [*SIGNS, BIG, "9" * 20]) | st.sampled_from(["nan", "-1", "1e999"]),
)
def test_any_error_of_a_provider_has_a_cause_and_a_sane_wait(status, body, retry_after):
    endpoint = Endpoint("model", "", "key", True, "auto", None, True, 1, "URL", "KEY")
    read = read_error(provider_error(status, body, {"retry-after": retry_after}), endpoint)
    if isinstance(read, Fault):
        assert clean(str(read)) == str(read) and 0 <= (read.retry_after_s or 0) <= 86_400


FORM_INPUT = '{"a": [1, "b"], "c": {"d": null}}'


@seeded
@given(
    json_texts(json.loads(Editor.starting_from(NO_GUIDE, FORM_INPUT).layout)),
    st.dictionaries(
        st.sampled_from(["trial-0-0", "trial-0-1", "_trial-0-0:pick", "_trial-0-0:as", "trial-1:name"]),
        st.sampled_from([*SIGNS, *JSON_PIECES, BIG, "number", "1"]),
    ),
    st.sampled_from(["json", "form", "add", "remove"]),
)
def test_any_trial_form_gives_json_or_marks_a_problem(layout, fields, button):
    if editor := Editor.sent_in({"_trial_layout": layout, **fields}, NO_GUIDE):
        editor.press(button, "trial-0", "")
        text = editor.read()
        if text is None:
            assert editor.problems
        else:
            check_json(text)


@seeded
@given(
    st.sampled_from(["https://", "ssh://", "file://"]).flatmap(lambda start: mangled(start, [*SIGNS, ":", "@"])),
    mangled("host.example:22/team/a.git", [*SIGNS, ":", "@", "?", "%00", "%2e%2e"]),
)
def test_any_address_is_shown_without_its_password_or_refused(start, rest):
    address = f"{start}bot:s3cret@{rest}"
    with suppress(BadInput):
        shown = addresses.safe_to_show(address)
        assert "s3cret" not in shown or start not in ("https://", "ssh://", "file://")
        assert not addresses.entries_allowing(address, ["https://other.example/", "/srv/other"])
