import base64

import pytest

from likewise.base.errors import BadInput
from likewise.verifier.checks import run_checks
from likewise.verifier.harness.setup import SetupFailed, prepared
from likewise.verifier.junit import parse_report, regressions
from tests.support.ports import make_oracle, needs_bubblewrap, project_files, with_files

INDEX = "https://deploy:s3cret%2Fword@index.example/simple"


def set_up(tmp_path, script, env=(), **settings):
    step = f'setup = [{{ run = "sh install.sh", cache_on = ["install.sh"], keep = ["vendor"], env = {list(env)} }}]'
    oracle = make_oracle(tmp_path, project_files(step, files={"install.sh": script}), **settings)
    with prepared(oracle.project, oracle.base, oracle.sandbox, oracle.settings, "old") as workspace:
        return workspace.mounts["vendor"].read_text()


def test_setup_gets_the_variables_that_it_names_and_the_operator_allows(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", INDEX)
    monkeypatch.setenv("OTHER", "other")
    script = 'echo "${PIP_INDEX_URL#*:} $OTHER" > vendor'
    kept = set_up(tmp_path / "allowed", script, ["PIP_INDEX_URL"], pass_env=["PIP_INDEX_URL", "OTHER"])
    assert kept == f"{INDEX.removeprefix('https:')} \n"
    with pytest.raises(BadInput, match="LIKEWISE_PASS_ENV"):
        set_up(tmp_path / "refused", script, ["PIP_INDEX_URL"])


def test_a_failed_step_neither_shows_nor_leaves_its_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", INDEX)
    script = """
        echo "401 for $PIP_INDEX_URL" | tee pip.log
        printf 'password s%scret/word\\n' 3
        printf 'deploy:s%scret/word' 3 | base64
        exit 1"""
    with pytest.raises(SetupFailed) as failure:
        set_up(tmp_path, script, ["PIP_INDEX_URL", "UNSET"], pass_env=["PIP_INDEX_URL", "UNSET"])
    assert failure.value.output == "401 for ***\npassword ***\n***"
    assert base64.b64encode(b"deploy:s3cret/word").decode() not in str(failure.value)
    assert "UNSET, which is not set" in failure.value.summary
    assert not [file for file in (tmp_path / "home").rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]


@pytest.mark.parametrize(
    ("script", "hint"),
    [
        ("cat legacy/pricing.py", " It is cached, so it sees files of `source`"),
        pytest.param("touch /usr/lib/installed", " Only the project's folder", marks=needs_bubblewrap),
        ("echo No such version; exit 1", ""),
    ],
)
def test_a_failed_step_gets_a_hint_only_if_its_output_bears_it_out(tmp_path, script, hint):
    with pytest.raises(SetupFailed) as failure:
        set_up(tmp_path, script)
    given = failure.value.summary.partition("exit code 1.")[2]
    assert given.startswith(hint)
    assert bool(given) == bool(hint)


def report(name, inside=""):
    return f'<testsuite><testcase classname="{name}" name="t">{inside}</testcase></testsuite>'


def test_reports_that_match_a_pattern_count_as_one(tmp_path):
    runner = "mkdir -p port/target; for each in port/suites/*; do cp $each port/target/TEST-${each##*/}.xml; done; true"
    check = 'checks = [{ run = "sh runner.sh", junit = "**/target/TEST-*.xml" }]'
    files = {"runner.sh": runner, "port/suites/A": report("A"), "port/suites/B": report("B")}
    oracle = make_oracle(tmp_path, project_files(check, files=files))

    def complaint(files, without=()):
        [result] = run_checks(oracle, with_files(oracle.base.without(without), files))
        return "" if result.passed else result.output

    assert complaint({}) == ""
    assert "These tests fail: B::t." in complaint({"port/suites/B": report("B", "<failure/>")})
    assert "vanished: B::t." in complaint({"port/target/TEST-B.xml": report("B")}, without=["port/suites/B"])
    assert "it matches port/target/TEST-B.xml, and it is not XML" in complaint({"port/suites/B": "<"})
    assert "no file matches it" in complaint({}, without=["port/suites/A", "port/suites/B"])


@pytest.mark.parametrize("classname", ["", "shop/tax"])
def test_a_go_package_that_did_not_build_must_run_a_test_once_it_does(classname):
    failed = f'<testcase classname="{classname}" name="TestMain"><failure message="Failed"/></testcase>'
    base = parse_report(f'<testsuites><testsuite name="shop/tax">{failed}</testsuite></testsuites>'.encode())
    assert regressions(base, parse_report(report("shop/tax").encode())) == []
    assert "vanished: tax" in regressions(base, parse_report(report("shop/ship").encode()))[0]
