"""What `command` compares, and what search makes for it."""

import json

import pytest

from tests.support.doc_examples import example_files, verify_example, verify_files
from tests.support.sides import answers, needs, oracle_of, side_project

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs inputs whose first argument is a shell script, in one batch."""
    files = {"old/kept.txt": "kept", "old/deep/gone.txt": "gone"}
    oracle = oracle_of(tmp_path_factory.mktemp("command"), side_project('{ command = "sh -c" }', '"true"', files))
    return lambda *inputs: answers(oracle, [{"args": [each]} if isinstance(each, str) else each for each in inputs])


def ran(stdout="", files=None, code=0):
    return {"exit": code, "stdout": stdout, "files": files or {}}


def test_arguments_stdin_files_and_environment_reach_the_command(shell):
    given = {
        "args": ['cat - in/a.txt; echo "$0 $1 $WHO"; echo log >&2; exit 3', "two words", 7],
        "stdin": "é\r\n",
        "files": {"in/a.txt": "file\n"},
        "env": {"WHO": "Ada"},
    }
    assert shell(given) == [{"output": ran("é\r\nfile\ntwo words 7 Ada\n", code=3)}]


def test_files_made_changed_and_removed_are_compared_and_then_undone(shell):
    changing = (
        "mkdir -p a/b empty; echo new > a/b/c; printf KEPT > old/kept.txt; rm -r old/deep; ln -s /etc link; "
        "printf x > run; chmod +x run; touch likewise.toml $HOME/h $TMPDIR/t"
    )
    looking = "find . $HOME $TMPDIR -type f | sort; cat old/kept.txt"
    before, changed, after = shell(looking, changing, looking)
    assert changed["output"]["files"] == {
        **{"a/b/c": "new\n", "old/kept.txt": "KEPT", "old/deep": None, "old/deep/gone.txt": None},
        **{"empty": {"$folder": True}, "link": {"$link": "/etc"}, "run": {"$executable": "x"}},
    }
    assert before == after
    assert after["output"]["stdout"].endswith("./old/kept.txt\nkept")


def test_steps_share_a_folder_and_each_shows_its_own_changes(shell):
    steps = [{"args": ["printf 1 > n"]}, {"args": ["cat n; printf 2 > n"]}, {"args": ["rm n"], "files": {"m": ""}}]
    expected = [ran(files={"n": "1"}), ran("1", {"n": "2"}), ran(files={"n": None})]
    assert shell({"steps": steps}) == [{"output": {"steps": expected}}]


def test_bytes_that_are_not_text_are_kept(shell):
    contents = [{"$latin1": "caf\xe9"}, {"$bytes": "AP8="}]
    got = shell(*({"args": ["tee out"], "stdin": each} for each in contents), "head -c 2000000 /dev/zero")
    assert got[:2] == [{"output": ran(each, {"out": each})} for each in contents]
    assert got[2]["output"]["stdout"]["size"] == 2_000_000


def test_a_bare_failure_is_an_error_and_a_missing_program_a_fault(shell):
    refusal, *faults = shell("echo no >&2; exit 2", "no-such-program", "python3 -c 'import no_such'", "mkfifo pipe")
    assert refusal == {"error": {"kind": "exit 2", "message": "no"}}
    assert [list(each) for each in faults] == [["fault"]] * 3


def test_bad_input_is_a_fault_that_names_the_cure(shell):
    got = shell({"argv": []}, {"args": "-v"}, {"files": {"../out": ""}}, {"stdin": 5}, {"steps": [], "args": []})
    cures = ["Use args, stdin", "must be a list", "inside the folder", "must be text", "takes the place of"]
    assert all(cure in each["fault"] for cure, each in zip(cures, got, strict=True)), got


@needs("node")
@needs("perl")
def test_every_language_that_a_command_starts_sees_the_same_frozen_clock(shell):
    script = (
        "date +%s; perl -le 'print time'; node -p 'Date.now() / 1e3'; python3 -c 'import time; print(int(time.time()))'"
    )
    assert shell(script) == [{"output": ran("1741944413\n" * 4)}]


def test_what_a_killed_case_left_does_not_reach_the_next(tmp_path):
    project = side_project('{ command = "sh -c" }', '"true"', {"old/a": ""})
    inputs = [{"args": ["touch left; kill -9 $PPID"]}, {"args": ["ls left || echo clean"]}]
    killed, following = answers(oracle_of(tmp_path, project), inputs)
    assert "crashed" in killed["fault"]
    assert following == {"output": ran("clean\n")}


@needs("perl")
def test_the_example_in_the_docs_passes(tmp_path):
    evidence = verify_example("kinds/command.md", tmp_path, verify="mutants = 0\nsearch = 20")
    assert (evidence.verdict, evidence.search.tried) == ("pass", 20), evidence.reasons


@needs("perl")
def test_search_changes_a_field_of_a_line_to_a_constant_of_the_port(tmp_path):
    files = example_files("kinds/command.md")
    old = files["legacy/report.pl"]
    files["port/report.pl"] = old.replace("$total += $cents;", "$total += $cents unless $cents == 777;")
    files["likewise.toml"] = files["likewise.toml"].replace("python3 port/report.py", "perl port/report.pl")
    files["likewise.toml"] += "mutants = 0\nsearch = 150\n"
    evidence = verify_files(files, tmp_path)
    assert evidence.verdict == "fail"
    assert json.loads(evidence.found[0].input)["stdin"].partition(",")[2].strip() == "777"
