import json
import subprocess
import tomllib

import pytest
from typer.testing import CliRunner

from likewise.base.errors import BadInput
from likewise.cli.main import app
from tests.support.old_code import require
from tests.support.repos import commit, make_repo, write_files


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEWISE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder := make_repo(tmp_path / "my repo", {}))
    return folder


def likewise(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def verdict():
    return json.loads(likewise("verify", "--json").stdout)["verdict"]


def without_mutants(repo):
    config = repo / "likewise.toml"
    config.write_text(config.read_text().replace("[verify]", "[verify]\nmutants = 0"))


@pytest.mark.parametrize(
    ("old", "new"), [("python", "javascript"), ("javascript", "perl"), ("perl", "python"), ("sql", "sql")]
)
def test_each_sample_passes_and_fails_once_its_port_is_wrong(repo, old, new):
    require(old)
    require(new)
    assert "likewise verify" in likewise("init", "--old", old, "--new", new).stdout
    without_mutants(repo)
    commit(repo)
    assert verdict() == "pass"
    [port] = (repo / "port").iterdir()
    port.write_text(port.read_text().replace("2000", "200"))
    assert verdict() == "fail"


@pytest.mark.slow
def test_the_sample_passes_as_written_with_every_mutant_killed(repo):
    likewise("init")
    commit(repo)
    [task] = json.loads(likewise("verify", "--json").stdout)["tasks"]
    assert task["verdict"] == "pass"
    assert task["mutants"]["killed"] == task["mutants"]["total"] > 5
    assert "allow_self = true" in (repo / "likewise.toml").read_text()
    assert "min_killed = 0.7" in (repo / "likewise.toml").read_text()


OWN_CODE = {
    "perl": {
        "lib/Acme/Sum.pm": "package Acme::Sum;\nuse Acme::One;\nsub add { my ($a, $b) = @_; print 1; $a + $b }\n",
        "lib/Acme/One.pm": "1;",
    },
    "javascript": {"src/sum.js": "function add(a, b) { console.log(1); return a + b; }\nmodule.exports = { add };"},
    "python": {"旧 [it's]/sum.py": "def add(a, b):\n    print(1)\n    return a + b\n"},
}


@pytest.mark.parametrize("language", OWN_CODE)
def test_the_users_own_code_is_detected_and_runs_in_the_starter(repo, language):
    require(language)
    commit(repo, OWN_CODE[language] | {"node_modules/big.js": "//" * 999})
    assert "port/sum.py" in likewise("init").stdout
    without_mutants(repo)
    assert verdict() == "fail"
    write_files(repo, {"port/sum.py": "def add(a, b):\n    return b + a\n"})
    assert verdict() == "pass"


def test_no_file_is_overwritten(repo):
    write_files(repo, {"harness/old.py": "mine"})
    assert "kept   harness/old.py" in likewise("init").stdout
    assert (repo / "harness/old.py").read_text() == "mine"
    with pytest.raises(BadInput, match="already there"):
        likewise("init", "--old", "perl")
    assert not (repo / "harness/old.pl").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--source", "gone.py"], "no file inside"),
        (["--source", "a.cob"], "no starter"),
        (["--old", "sql", "--new", "perl"], "both sides"),
        (["a.cob"], "Cannot use"),
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(repo, arguments, said):
    write_files(repo, {"a.cob": ""})
    with pytest.raises(BadInput, match=said):
        likewise("init", *arguments)
    assert {path.name for path in repo.iterdir()} == {".git", "a.cob"}


STARTED = {"python": "code.py", "javascript": "code.mjs", "perl": "code.pl"}


def starter_answer(repo, language, code, args):
    """What the old side's starter says to one call of `f`."""
    require(language)
    commit(repo, {f"legacy/{STARTED[language]}": code})
    likewise("init", "--source", f"legacy/{STARTED[language]}")
    command = tomllib.loads((repo / "likewise.toml").read_text())["verify"]["old"]
    request = json.dumps({"id": "c", "input": {"call": "f", "args": args}}) + "\n"
    done = subprocess.run(command.split(), input=request, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("language", "code", "output"),
    [
        ("python", "def f(xs):\n    return {'n': (x * 2 for x in xs)}", {"n": [6, 2]}),
        ("javascript", "export function* f(xs) { for (const x of xs) yield x * 2; }", [6, 2]),
        ("python", "class A:\n    pass\ndef f(xs):\n    a = A()\n    a.n = xs[0]\n    return a", {"n": 3}),
        ("python", "def f(xs):\n    xs.sort()\n    return 7", {"returned": 7, "changed_args": [[1, 3]]}),
        ("javascript", "export function f(xs) { xs.sort(); return 7; }", {"returned": 7, "changed_args": [[1, 3]]}),
        ("perl", "sub f { my ($xs) = @_; pop @$xs; return 7 }\n1;", {"returned": 7, "changed_args": [[3]]}),
        ("perl", 'sub f { my $xs = shift; return "$xs->[0]" . $xs->[1] }\n1;', "31"),
    ],
)
def test_a_starter_reports_a_generators_values_and_changed_arguments(repo, language, code, output):
    assert starter_answer(repo, language, code, [[3, 1]]) == {"id": "c", "output": output}


@pytest.mark.parametrize(
    ("language", "code", "named"),
    [
        ("python", "import random\ndef f():\n    return [random.Random(1)]", "random.Random"),
        ("python", "class Frame(Exception):\n    pass\ndef f():\n    return Frame(1)", "Frame"),
        (
            "javascript",
            "class Frame { #n = 1; name = 'a'; n() { return this.#n; } }\nexport function f() {\nreturn new Frame(); }",
            "Frame",
        ),
        ("perl", "sub f { return bless [1], 'Frame' }\n1;", "Frame"),
    ],
)
def test_a_value_that_a_starter_cannot_read_whole_is_a_fault_that_names_its_type(repo, language, code, named):
    assert named in starter_answer(repo, language, code, [])["fault"]
