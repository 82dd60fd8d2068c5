import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from likewise.base.errors import BadInput, ModelStuck
from likewise.cli import init_screen
from tests.onboarding.using import inputs, likewise
from tests.support.model_server import ModelServer, call, calls, in_turn
from tests.support.old_code import require
from tests.support.repos import commit, make_repo, write_files

pytestmark = pytest.mark.usefixtures("repo")


def config():
    return tomllib.loads(Path("likewise.toml").read_text())


def verdict():
    return json.loads(likewise("verify", "--json").stdout)["verdict"]


def without_mutants():
    file = Path("likewise.toml")
    file.write_text(file.read_text().replace("[verify]", "[verify]\nmutants = 0"))


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [("javascript", "perl"), ("perl", "python"), ("sql", "sql")])
def test_each_sample_passes_and_fails_once_its_port_is_wrong(repo, old, new):
    require(old)
    require(new)
    assert "likewise verify" in likewise("init", "--old", old, "--new", new).stdout
    without_mutants()
    commit(repo)
    assert verdict() == "pass"
    [port] = (repo / "port").iterdir()
    port.write_text(port.read_text().replace("2000", "200"))
    assert verdict() == "fail"


@pytest.mark.slow
def test_the_sample_passes_as_written_from_a_folder_that_was_no_repository(repo, tmp_path, monkeypatch):
    said = likewise("init", str(tmp_path / "fresh")).stdout
    assert "git init" in said
    monkeypatch.chdir(make_repo(tmp_path / "fresh", {}))
    [task] = json.loads(likewise("verify", "--json").stdout)["tasks"]
    assert task["verdict"] == "pass"
    assert task["mutants"]["killed"] == task["mutants"]["total"] > 5
    assert config()["verify"]["min_killed"] == 0.7
    assert config()["review"] == {"allow_self": True, "acknowledge_drift": True}


SHIP = """
def cost(grams, zone):
    if grams <= 0:
        raise ValueError("no weight")
    return (900 if grams > 2000 else 400) + (250 if zone == "US" else 0)
"""
PORT = """
export function cost(grams, zone) {
  if (grams <= 0) throw new Error("no weight");
  return (grams > 2000 ? 900 : 400) + (zone === "US" ? 250 : 0);
}
"""
SUITE = """
import unittest
from legacy.ship import cost

class Tests(unittest.TestCase):
    def test_cost(self):
        for grams in (50, 777):
            self.assertEqual(cost(grams, "EU"), 400)
"""


@pytest.mark.slow
def test_the_readmes_three_commands_reach_a_verdict_with_no_file_written_by_hand(repo):
    require("javascript")
    readme = (Path(__file__).parents[2] / "README.md").read_text().partition("## On your own code")[2]
    commands = [shlex.split(line, comments=True) for line in re.search(r"(?s)```sh\n(.*?)\n```", readme)[1].split("\n")]
    assert len(commands) == 3
    commit(repo, {"legacy/ship.py": SHIP, "src/ship.mjs": PORT, "test_ship.py": SUITE})
    for _, *words in commands:
        assert likewise(*(sys.executable if word == "python3" else word for word in words)).exit_code == 0
    assert {"args": [777, "EU"]} in inputs()
    write_files(repo, {"src/ship.mjs": PORT.replace("> 2000", ">= 2000")})
    assert verdict() == "fail"


OWN_CODE = {
    "perl": {
        "lib/Acme/Sum.pm": "package Acme::Sum;\nuse Acme::One;\nsub add { my ($a, $b) = @_; print 1; $a + $b }\n1;",
        "lib/Acme/One.pm": "1;",
    },
    "python": {"旧 [it's]/sum.py": "def add(a, b):\n    print(1)\n    return a + b\n"},
}


@pytest.mark.slow
@pytest.mark.parametrize("language", OWN_CODE)
def test_the_users_own_code_is_found_and_judges_a_port(repo, language):
    require(language)
    commit(repo, OWN_CODE[language])
    assert "port/sum.py" in likewise("init").stdout
    without_mutants()
    write_files(repo, {"port/sum.py": "def add(a, b):\n    return a * b\n"})
    assert verdict() == "fail"
    write_files(repo, {"port/sum.py": "def add(a, b):\n    return b + a\n"})
    assert verdict() == "pass"


SCHEMA = """
CREATE TABLE items (id int PRIMARY KEY, qty int NOT NULL);
CREATE FUNCTION stock(least_qty int) RETURNS bigint AS $$ SELECT sum(qty) FROM items WHERE qty >= least_qty $$
LANGUAGE sql;
CREATE VIEW all_stock AS SELECT stock(0);
COMMENT ON VIEW all_stock IS 'Everything';
"""


@pytest.mark.slow
def test_a_routine_of_a_schema_is_ported_without_its_tables_being_written_again(repo):
    commit(repo, {"db.sql": SCHEMA})
    assert likewise("init", "--source", "db.sql:stock").exit_code == 0
    without_mutants()
    write_files(repo, {"port/stock.sql": SCHEMA.split(";")[1]})
    assert verdict() == "pass"


def test_a_guess_that_the_old_code_refuses_is_no_case(repo):
    commit(repo, {"odd.py": "def half(n):\n    assert n % 2 == 0\n    return n // 2\n"})
    likewise("init")
    assert len(inputs()) > 2
    assert all(each["args"][0] % 2 == 0 for each in inputs())


@pytest.mark.parametrize(
    ("code", "said"),
    [("import absent\ndef f(n):\n    return n\n", "absent"), ("def f(n):\n    raise KeyError(n)\n", "no real answer")],
)
def test_old_code_that_gives_no_answer_is_no_success(repo, code, said):
    commit(repo, {"a.py": code})
    done = likewise("init")
    assert done.exit_code == 4
    assert said in done.stderr
    assert "Next" not in done.stdout
    assert config()["verify"]["old"] == {"call": "a.py:f"}


TWO = {"a.py": "def f(n):\n    return n\n", "b c.py": "def g(n):\n    return n\n"}


def test_with_no_terminal_each_candidate_comes_with_the_command_that_chooses_it(repo, monkeypatch):
    commit(repo, TWO)
    shown = []
    monkeypatch.setattr(init_screen.output, "verbatim", lambda line, **_: shown.append(line))
    with pytest.raises(BadInput, match="Nothing was written"):
        likewise("init", "--new", "perl")
    assert not Path("likewise.toml").exists()
    likewise(*shlex.split(shown[1])[1:])
    assert (config()["verify"]["old"], config()["verify"]["new"]) == ({"call": "b c.py:g"}, {"call": "port/b_c.pm:g"})


def test_on_a_terminal_the_user_is_asked(repo, monkeypatch):
    commit(repo, TWO)
    monkeypatch.setattr(init_screen, "has_terminal", lambda: True)
    assert "from 1 to 2" in likewise("init", typed="7\n2\n").stdout
    assert config()["source"] == ["/b c.py"]


def test_no_file_is_overwritten(repo):
    write_files(repo, {"cases/main.jsonl": "mine"})
    assert "kept   cases/main.jsonl" in likewise("init").stdout
    assert (repo / "cases/main.jsonl").read_text() == "mine"
    with pytest.raises(BadInput, match="already there"):
        likewise("init", "--old", "perl")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--source", "gone.py"], "no file inside"),
        (["--source", "a.f77"], "no way to run a.f77"),
        (["--old", "fortran"], "Give a language"),
        (["--old", "sql", "--new", "perl"], "both sides"),
        (["--kind", "http"], "No `http` code"),
        (["--draft"], "LIKEWISE_MODEL"),
        (["a.f77"], "Cannot use"),
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(repo, arguments, said):
    write_files(repo, {"a.f77": ""})
    with pytest.raises(BadInput, match=said):
        likewise("init", *arguments)
    assert {path.name for path in repo.iterdir()} == {".git", "a.f77"}


CHECKSUM = 'password = "hunter2secret"\ndef check(code):\n    return {"DE-7": 1, "FR-2": 2}[code[:4]]\n'


def finish(function, *codes):
    given = [json.dumps({"args": [code]}) for code in codes]
    return calls(call("finish", old=json.dumps({"call": f"a.py:{function}"}), source=["a.py"], inputs=given))


def drafted(monkeypatch, script):
    with ModelServer(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        likewise("init", "--draft")
    return server.requests


@pytest.mark.slow
def test_of_a_draft_only_what_the_old_code_answers_is_kept(repo, monkeypatch):
    commit(repo, {"a.py": CHECKSUM})
    script = in_turn(calls(call("read", path="a.py")), finish("chek", "DE-7"), finish("check", "DE-71", "XX", "FR-2"))
    asked = drafted(monkeypatch, script)
    assert "FR-2" in asked[1].last
    assert "chek" in asked[2].last
    assert "hunter2secret" not in asked[2].text
    assert inputs() == [{"args": ["DE-71"]}, {"args": ["FR-2"]}]
    assert config()["verify"]["new"] == {"call": "port/a.py:check"}


@pytest.mark.slow
def test_a_draft_that_never_runs_leaves_nothing(repo, monkeypatch):
    commit(repo, {"a.py": CHECKSUM})
    monkeypatch.setattr("likewise.onboarding.drafting._MOST_STEPS", 2)
    with pytest.raises(ModelStuck, match="KeyError"):
        drafted(monkeypatch, lambda asked: finish("check", "XX"))
    assert {path.name for path in repo.iterdir()} == {".git", "a.py"}
