"""Beyond each limit comes a refusal that names it, from a real process that may not grow past a memory cap."""

import json
import resource
import subprocess

import httpx
import pytest

from likewise.access.sessions import FAILURES_A_MINUTE
from likewise.base.json_text import MAX_DEPTH, MAX_LINE_BYTES
from likewise.project.config import MAX_TASKS
from likewise.verifier.harness.cases import MAX_CASES
from likewise.verifier.patch import MAX_PATCH_FILES
from likewise.web.gate import MAX_BODY_BYTES
from tests.support.api import Api, refusal
from tests.support.engine import NO_MODEL, limits, project
from tests.support.processes import COMMAND, Processes, api
from tests.support.repos import make_repo, write_files

pytestmark = pytest.mark.slow

CAP_MB = 400
LOW_CAP_MB = 150  # enough for `verify` to start
TABLE = {"plan": {"each": None, "table": "tasks.csv"}}


def capped(processes, *arguments, cap_mb=CAP_MB):
    # Each thread's stack counts as data, so stacks are made small.
    shell = ["sh", "-c", f'ulimit -s 2048 && ulimit -d {cap_mb * 1024} && exec "$@"', "sh"]
    command = [*shell, *COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=processes.folder, env=processes.env, capture_output=True, text=True)


def refusal_of_verify(tmp_path, files, huge=None, megabytes=0, **config):
    repo = make_repo(tmp_path / "repo", project(**config))
    write_files(repo, files)
    if huge:
        with (repo / huge).open("ab") as file:
            file.truncate(megabytes * 2**20)
    processes = Processes(repo, LIKEWISE_HOME=str(tmp_path / "home"))
    done = capped(processes, "verify", cap_mb=LOW_CAP_MB if huge else CAP_MB)
    assert (done.returncode, len(done.stderr) < 3000) == (2, True), done.stderr[-1000:]
    return done.stderr


@pytest.mark.parametrize(
    ("path", "config", "megabytes"),
    [
        ("likewise.toml", {}, 4),
        ("tasks.csv", TABLE, 16),
        ("spec.toml", {"spec": "spec.toml"}, 4),
        ("cases/main.jsonl", {}, 256),
        (".env", {}, 1),
    ],
)
def test_a_huge_file_is_refused_unread(tmp_path, path, config, megabytes):
    size = max(megabytes + 1, LOW_CAP_MB // 2)  # reading a file takes twice its size
    assert f"{path} is larger than {megabytes} MB" in refusal_of_verify(tmp_path, {}, path, size, **config)


def case(given):
    return {"cases/main.jsonl": f'{{"id": "c", "input": {given}}}\n'}


def config_with(line):
    return {"likewise.toml": line + "\n" + project()["likewise.toml"]}


BEYOND = {
    "tasks": (lambda: {"tasks.csv": "name\n" + "t\n" * 400 * MAX_TASKS}, "a run holds 20,000"),
    "cases": (
        lambda: {"cases/main.jsonl": "".join(f'{{"id":"{n}","input":1}}\n' for n in range(MAX_CASES + 1))},
        "more than 1,000,000 cases",
    ),
    "line": (lambda: case("[" + "1," * MAX_LINE_BYTES + "1]"), "line 1: it is longer than 16 MB"),
    "nested case": (lambda: case("[" * 10**6 + "]" * 10**6), "line 1: it is nested more than 100 deep"),
    "nested lists": (lambda: config_with("read = " + "[" * 10**6 + "]" * 10**6), "nested more than 100 deep"),
    "nested keys": (lambda: config_with("a." * 10**5 + "a = 1"), "nested more than 100 deep"),
}


@pytest.mark.parametrize("what", BEYOND)
def test_too_much_in_a_file_is_refused(tmp_path, what):
    files, said = BEYOND[what]
    assert said in refusal_of_verify(tmp_path, files(), **(TABLE if what == "tasks" else {}))


CODERS = {
    "bytes": (f"open('port/dump.txt', 'w').writelines(['a' * 1023 + chr(10)] * {CAP_MB * 1024 // 2})", "20 MB"),
    "files": (f"[open(f'port/{{n}}', 'w').close() for n in range({MAX_PATCH_FILES})]", "the limit is 2,000"),
}


@pytest.mark.parametrize("what", CODERS)
def test_an_oversized_patch_is_a_failed_attempt_and_is_not_stored(engine, processes, what):
    code, said = CODERS[what]
    files = project(**NO_MODEL, **limits(retries=0, replans=0))
    engine.start({**files, "harness/coder.py": files["harness/coder.py"] + code})

    done = capped(processes, "worker", "--until-idle", "--concurrency", 1)

    assert (done.returncode, engine.review().kind) == (0, "escalation"), done.stderr
    assert said in engine.events(kind="verdict")[0].message
    assert engine.read(lambda tx: tx.execute("SELECT patch FROM attempts").fetchall()) == [{"patch": b""}]


def test_the_server_refuses_what_is_beyond_its_limits_and_goes_on(ctx, processes):
    server = processes.serve("--no-worker")
    resource.prlimit(server.pid, resource.RLIMIT_DATA, (CAP_MB * 2**20,) * 2)
    with api(server, Api(ctx).token("root", "orchestrator")) as client:

        def post(body):
            return client.post("/v1/runs", content=body)

        assert refusal(post(b" " * (MAX_BODY_BYTES + 1))) == (413, "too_large")
        assert refusal(post(b" " * 2**20 for _ in range(CAP_MB))) == (413, "too_large")
        for depth in (MAX_DEPTH + 1, MAX_BODY_BYTES // 2):
            assert "nested more than 100 deep" in post("[" * depth + "]" * depth).json()["detail"]
        assert "`0`: there is no such field" in post(json.dumps(dict.fromkeys(range(300_000), 1))).json()["detail"]
        for number in ("1", "1.5"):
            full = "[" + f"{number}," * (MAX_BODY_BYTES // (len(number) + 1) - 2) + "1]"
            assert refusal(post(full)) == (422, "bad_input")
        with httpx.Client(base_url=server.url, trust_env=False) as browser:
            tries = [browser.post("/sign-in", data={"token": "wrong"}) for _ in range(FAILURES_A_MINUTE + 1)]
        assert ["Too many attempts" in each.text for each in tries] == [False] * FAILURES_A_MINUTE + [True]
        assert client.get("/v1/runs").json()["items"] == []


def test_help_imports_neither_the_graphs_nor_the_model_client(tmp_path):
    imported = Processes(tmp_path).run("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "likewise.cli.main" in imported
    assert not [name for name in ("langgraph", "langchain", "openai", "psycopg", "fastapi") if name in imported]
