"""`likewise run` and the client commands, as real processes."""

import json
import re
import shlex
import signal
import tomllib

import pytest

from tests.support.engine import NO_MODEL, NO_REVIEW, PYTHON, RIGHT, limits, ports, project, wait_for, wrong
from tests.support.processes import Processes
from tests.support.repos import commit, git, make_repo, write_files

pytestmark = pytest.mark.slow


@pytest.fixture
def processes(tmp_path, database_url):
    with Processes(tmp_path, LIKEWISE_DATABASE_URL=database_url, NO_PROXY="127.0.0.1") as started:
        yield started


def test_run_exits_0_with_the_run_alone_on_stdout_and_says_what_it_left_out(processes, tmp_path):
    files = {f"deep/er/{name}": text for name, text in project(**NO_MODEL, **NO_REVIEW).items()}
    files["deep/er/port.toml"] = files.pop("deep/er/likewise.toml")
    repo = make_repo(tmp_path / "my repo", files)
    write_files(repo, {"deep/er/ports/right.py": wrong(1)})

    done = processes.run("run", repo / "deep/er/port.toml", "--json")

    run = json.loads(done.stdout)
    assert (run["status"], run["config"], run["tasks"]["done"]) == ("done", "deep/er/port.toml", 1)
    assert "left out: deep/er/ports/right.py" in done.stderr and "Attempt 1: pass" in done.stderr
    assert git(repo, "show", f"{run['branch']}:deep/er/port/main.py") + "\n" == RIGHT


def test_run_exits_2_for_bad_input_and_neither_that_nor_an_estimate_starts_a_run(processes, tmp_path, database):
    repo = make_repo(tmp_path / "repo", project())

    assert "LIKEWISE_MODEL" in processes.run("run", repo, expect=2).stderr
    assert "There is no" in processes.run("run", tmp_path / "nowhere", expect=2).stderr
    estimate = json.loads(processes.run("run", repo, "--estimate", "--json").stdout)

    assert 0 < estimate["low_tokens"] < estimate["high_tokens"]
    with database.read() as tx:
        assert not tx.execute("SELECT 1 FROM runs").fetchall()


def test_run_exits_1_and_gives_the_cure_when_a_task_stalls(processes, tmp_path):
    repo = make_repo(tmp_path / "repo", project())
    write_files(tmp_path, {"replies.toml": 'version = 1\nlabel = "scripted"\n'})

    done = processes.run("run", repo, expect=1, LIKEWISE_REPLAY="replies.toml")

    assert "are replayed from" in done.stdout and "likewise retry" in done.stdout


def test_ctrl_c_drains_and_the_command_that_it_names_finishes_the_run(processes, tmp_path):
    slow = {"spec": "none", "coder": {"command": f"sh -c 'sleep 2; {PYTHON} harness/coder.py'"}}
    running = processes.start("run", make_repo(tmp_path / "repo", project(**slow, **NO_REVIEW)))
    wait_for(lambda: "No spec" in running.log.read_text())

    running.send_signal(signal.SIGINT)

    assert running.wait() == 1
    *_, resume = running.log.read_text().splitlines()
    processes.run(*resume.split()[1:])
    [run] = json.loads(processes.run("status", "--json").stdout)["items"]
    assert run["status"] == "done"


def test_an_engineer_finishes_an_escalated_task_through_a_server_and_may_not_approve_it(processes, tmp_path):
    files = project(files=ports(wrong(1)), **NO_MODEL, **limits(0, 0))
    repo = make_repo(tmp_path / "repo", {f"app/{name}": text for name, text in files.items()})
    paused = processes.run("run", repo / "app", expect=5).stdout
    assert re.search(r"likewise answer review_\w+ --guidance", paused)
    tokens = {
        name: processes.run("token", "create", name, "--role", "approver").stdout.strip() for name in ("eng", "ada")
    }
    server = processes.serve()

    def remote(*arguments, by="eng", **options):
        env = {"LIKEWISE_URL": server.url, "LIKEWISE_TOKEN": tokens[by], "LIKEWISE_DATABASE_URL": "unused"}
        return processes.run(*arguments, **env, **options)

    remote("checkout", "main", "by hand")
    folder = tmp_path / "by hand"
    assert (folder / "app/port/main.py").read_text() == wrong(1) and "Port it" in (
        folder / "LIKEWISE-BRIEF.md"
    ).read_text()
    assert "Commit them first" in remote("hand-in", "main", folder, expect=2).stderr
    commit(folder, {"app/port/main.py": RIGHT})
    remote("hand-in", "main", folder, "--reason", "By hand.")

    [listed] = wait_for(lambda: json.loads(remote("reviews", "--kind", "release", "--json").stdout)["items"])
    review = json.loads(remote("show", listed["id"], "--json").stdout)
    assert (review["author"], review["files"]) == ("eng", ["port/main.py"])
    for command in review["reproduce"].split(" && "):
        remote(*shlex.split(command)[1:])
    assert json.loads(remote("trial", review["id"], "77", "--json", by="ada").stdout)["new"] == {"output": 155}
    assert "handed in this code" in remote("approve", review["id"], "--reason", "Mine.", expect=1).stderr
    remote("approve", review["id"], "--reason", "Read it.", by="ada")

    wait_for(lambda: json.loads(remote("show", review["run"], "--json").stdout)["status"] == "done")
    assert git(repo, "show", f"likewise/{review['run']}:app/port/main.py") + "\n" == RIGHT
    remote("show", review["run"], "--replay", "saved.toml")
    assert tomllib.loads((tmp_path / "saved.toml").read_text())["version"] == 1
