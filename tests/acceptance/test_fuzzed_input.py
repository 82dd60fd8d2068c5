"""Whatever a file, a hook or a model holds, a parser gives a value or an error of ours."""

import json
from dataclasses import dataclass

import pytest
import tomlkit
from hypothesis import example, given, reject
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from likewise.base.errors import BadInput, Fault
from likewise.base.globs import PathIndex, matching
from likewise.base.settings import Settings, load_settings
from likewise.base.text import clean
from likewise.base.toml_files import parse_toml
from likewise.coder.specifier import FinishSpec
from likewise.coder.tool import run_call, tool
from likewise.infra.git.mirror import Mirror
from likewise.llm import wire
from likewise.llm.chat import Exchange, ModelRequest, Step
from likewise.llm.model_client import _reply
from likewise.project.config import Config
from likewise.project.plan import describe_project, plan_tasks
from likewise.rollouts.health import HookError, read_health, read_percent
from likewise.spec.task_inputs import task_inputs
from likewise.verifier.spec_file import read_spec_file
from tests.support.engine import OLD
from tests.support.fuzzing import JSON_PIECES, SIGNS, json_values, mangled, seeded, spoiled, texts, toml_values
from tests.support.repos import make_repo


def assert_storable(value):
    """As Postgres needs it: UTF-8 with no NUL, and no number that JSON cannot spell."""
    text = json.dumps(value.model_dump(), ensure_ascii=False, allow_nan=False)
    assert clean(text) == text
    assert "\\u0000" not in text.replace("\\\\", "")


CONFIG = {
    "goal": "Port {task}",
    "source": ["legacy/*.py"],
    "write": ["port/{task}.py"],
    "read": ["legacy/{task}.py"],
    "notes": ["legacy/main.py"],
    "protect": ["harness/**"],
    "spec": "spec.toml",
    "setup": [{"run": "make", "cache_on": ["Makefile"], "keep": ["build"]}],
    "checks": [{"run": "pytest", "junit": "out.xml"}],
    "verify": {
        "old": "sh legacy/{task}.py",
        "new": "sh new.sh",
        "cases": "cases/{task}.jsonl",
        "timeout_s": 5,
        "rules": [{"path": "a.*", "rel": 0.1, "task": "main"}],
    },
    "plan": {"each": "legacy/*.py", "table": "tasks.csv", "pilot": 1},
    "task": [{"name": "extra", "after": ["main"], "source": ["legacy/main.py"], "write": ["extra/**"]}],
    "limits": {"retries": 1, "tokens": 5},
    "review": {"high": ["db/**"], "approvals": {"high": 2}},
    "rollout": {"flag": "f", "steps": [5, 100], "hold_s": 1, "min_samples": 5},
}
TABLE = 'name,goal,after,owner,risk,notes,skip\nmain,"One, two",,ann,high,Mind it,\n月报,,main,,,,no\n'
BLOBS = dict.fromkeys(["likewise.toml", "legacy/main.py", "tasks.csv", "spec.toml"], "0")


def planned(config, table=TABLE):
    parsed = parse_toml(tomlkit.dumps(config).encode(), "likewise.toml", Config)
    tasks = plan_tasks(parsed, "likewise.toml", BLOBS, lambda path: table.encode())
    project = describe_project(parsed, "likewise.toml", tasks, BLOBS)
    assert task_inputs(project, tasks, BLOBS).keys() == {task.name for task in tasks}
    assert not any(project.may_write(task, "likewise.toml") for task in tasks)
    return project, tasks


@pytest.mark.slow
@seeded
@given(spoiled(CONFIG, toml_values))
@example({**CONFIG, "write": ["[z-a]"]})
@example({**CONFIG, "review": {"approvals": {"high": 2**31}}})
def test_any_config_gives_a_plan_that_can_be_stored_or_a_message_that_names_the_file(config):
    try:
        project, _ = planned(config)
    except BadInput as refusal:
        assert str(refusal).startswith(("likewise.toml", "tasks.csv", "legacy/main.py", "spec.toml"))
    else:
        assert json.dumps(project.model_dump(), allow_nan=False)
        assert project.config.review.approvals.high < 2**31


@pytest.mark.slow
@seeded
@given(mangled(TABLE, [*SIGNS, ",", ";", "\t", "\r", "name", "x" * 200_000]))
def test_any_task_table_gives_a_plan_or_a_short_message_that_names_the_file(table):
    try:
        _, tasks = planned(CONFIG, table)
    except BadInput as refusal:
        assert str(refusal).startswith(("tasks.csv", "likewise.toml")) and len(str(refusal)) < 1000
    else:
        assert "extra" in [task.name for task in tasks]


PATHS = ["a", "ab/a", "ab/b.c", "b/a b/ab", "b/ab.c", ".a/b", "a b", "b/ a", "税/a"]
PATTERN_PIECES = ["a", "b", "ab", "/", "/", "*", "**", "?", ".c", "[ab]", " ", "!", ".", "\\a", "税"]
patterns = st.lists(st.sampled_from(PATTERN_PIECES), min_size=1, max_size=4).map("".join)


@pytest.mark.slow
@seeded
@given(st.lists(patterns | st.sampled_from([f"/{path}" for path in [*PATHS, "ab", "b"]]), max_size=3))
@example([" a"])
def test_short_cuts_for_many_patterns_match_what_gitignore_does(lines):
    try:
        spec = GitIgnoreSpec.from_lines(line[1:] if line.startswith("./") else line for line in lines)
    except ValueError:
        reject()
    assert PathIndex(PATHS).matching(lines) == matching(lines, PATHS) == sorted(spec.match_files(PATHS))


CITED = [{"path": "legacy/main.py", "quote": "return n * 3"}]
SPEC = {
    "summary": "Scales.",
    "claim": [{"id": "a", "kind": "logic", "text": "Triples.", "given": "n", "kept_bug": False, "citations": CITED}],
    "question": [{"id": "q", "text": "Why?", "options": ["So"], "citations": [{"quote": "if n >= 10"}]}],
}


@dataclass(frozen=True)
class WithSpec:
    """A real tree, except that its spec file is given, which saves four git commands an example."""

    tree: object
    spec: bytes

    def __getattr__(self, name):
        return getattr(self.tree, name)

    def read(self, path):
        return self.spec if path == "spec.toml" else self.tree.read(path)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spec")
    mirror = Mirror(folder / "cache", str(make_repo(folder / "repo", {"legacy/main.py": OLD, "spec.toml": ""})))
    return mirror.tree(mirror.resolve("HEAD"))


@pytest.mark.slow
@seeded
@given(spoiled(SPEC, toml_values))
def test_any_spec_file_gives_claims_or_a_message_that_names_the_file(tree, written):
    project, [task, *_] = planned(CONFIG)
    try:
        spec = read_spec_file(project, task, WithSpec(tree, tomlkit.dumps(written).encode()))
    except BadInput as refusal:
        assert str(refusal).startswith("spec.toml")
    else:
        assert_storable(spec)


HEALTH = {"samples": 9, "errors": 1, "mismatches": 1, "old_samples": 5, "old_errors": 0, "task": "a", "inputs": [1]}


@seeded
@given(spoiled(HEALTH, json_values).map(json.dumps) | mangled(json.dumps(HEALTH), JSON_PIECES))
def test_any_health_output_is_a_sound_reading_or_none(output):
    try:
        tally, failures = read_health(output)
    except HookError as refusal:
        assert clean(str(refusal)) == str(refusal)
    else:
        assert 0 <= tally.errors <= tally.samples
        for value in (tally, *failures):
            assert_storable(value)


@seeded
@given(mangled("log\n25.0%\n", [*JSON_PIECES, "inf", "_", "²", "9" * 5000]))
def test_any_output_of_get_is_a_percentage_or_none(output):
    try:
        assert read_percent(output) in range(101)
    except HookError as refusal:
        assert clean(str(refusal)) == str(refusal)


ARGUMENTS = {"summary": "Scales.", "claims": [{"id": "a", "text": "Triples.", "citations": CITED}], "drop": ["b"]}
CALLS = {"calls": [{"tool": "finish", "arguments": ARGUMENTS}]}


def completion(content="Done.", arguments=ARGUMENTS):
    calls = [{"id": "1", "function": {"name": "finish", "arguments": arguments}}] if arguments else None
    message = {"content": content, "refusal": None, "reasoning_content": "Hm.", "tool_calls": calls}
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


@seeded
@given(
    spoiled(completion(), json_values)
    | mangled(json.dumps(ARGUMENTS), JSON_PIECES).map(lambda text: completion(arguments=text))
    | spoiled(CALLS, json_values).map(lambda calls: completion(json.dumps(calls), None))
    | mangled(json.dumps(CALLS), JSON_PIECES).map(lambda text: completion(text, None)),
    st.sampled_from(["tools", "json"]),
)
def test_any_model_reply_is_an_outage_or_can_be_stored_run_and_sent_back(body, output):
    def finish(asked):
        assert_storable(asked)
        return "Done."

    def request(*exchanges):
        return ModelRequest(Step("main", "spec", 1, 1), "System", [], "Opening", list(exchanges), 100)

    try:
        reply = _reply(body, request(), output, "model")
    except Fault as fault:
        assert (fault.cause, clean(str(fault))) == ("provider_outage", str(fault))
        return
    assert_storable(reply)
    results = [clean(run_call({"finish": tool("finish", FinishSpec, finish)}, call).text) for call in reply.calls]
    assert json.dumps(wire.messages(request(Exchange(reply, results)), output), ensure_ascii=False).encode()


NAMES = [name.upper() if name.startswith("openai") else f"LIKEWISE_{name.upper()}" for name in Settings.model_fields]
env_values = texts | st.sampled_from(["nan", "inf", "1e999", "-1", "5", "9" * 5000, "~nobody-here/x", "${A}", "off"])
env_lines = st.tuples(st.sampled_from(NAMES), st.sampled_from(["=", " = ", ": ", ""]), env_values).map("".join)


@seeded
@given(st.lists(env_lines, max_size=3).map(lambda lines: "\n".join(lines).encode()) | st.binary())
@example(b"LIKEWISE_LEASE_S=inf")
@example(b"LIKEWISE_HOME=~nobody-here/x")
@example(b"LIKEWISE_HOME=a\0b")
def test_any_env_file_gives_usable_settings_or_a_message_that_names_it(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_bytes(data)
    try:
        found = load_settings()
    except BadInput as refusal:
        assert ".env" in str(refusal)
    else:
        assert "\0" not in str(found.home)
        assert max(found.lease_s, found.model_timeout_s, found.remind_s) < 2**31
