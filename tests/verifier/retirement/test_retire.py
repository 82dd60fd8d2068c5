"""`likewise retire`, and `likewise verify` after it."""

import json
import sys
from xml.etree import ElementTree

import pytest

from likewise.cli.main import main
from likewise.verifier.retirement.references import references
from tests.support.doc_examples import example_files
from tests.support.ports import HARNESS, OLD, PYTHON, cases_file, project_files
from tests.support.repos import commit, git, make_repo, write_files

FROZEN = "likewise-evidence/main/frozen.jsonl"
SEARCHING = "mutants = 0\nsearch = 60"


@pytest.fixture
def project(tmp_path):
    def make(files=None, **config):
        return make_repo(tmp_path / "repo", project_files(files={"port/pricing.py": OLD, **(files or {})}, **config))

    return make


@pytest.fixture
def likewise(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("LIKEWISE_HOME", str(tmp_path / "home"))

    def run(*words):
        monkeypatch.chdir(tmp_path / "repo")
        monkeypatch.setattr(sys, "argv", ["likewise", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capfd.readouterr())

    return run


def test_frozen_answers_catch_a_regression_that_the_cases_alone_would_miss(project, likewise):
    repo = project({"app/shop.py": "from legacy.pricing import price\n"}, verify=SEARCHING)
    code, said = likewise("retire")
    assert code == 0, said
    assert "app/shop.py:1  from legacy.pricing import price" in said
    assert git(repo, "status", "--porcelain").split() == [
        *("D", "legacy/pricing.py", "M", "likewise.toml", "??", "likewise-evidence/")
    ]
    assert not (repo / "legacy").exists()
    commit(repo, {})
    code, said = likewise("verify")
    assert (code, "frozen answers" in said) == (0, True)

    write_files(repo, {"port/pricing.py": OLD.replace('* order["cents"]', '* max(order["cents"], 1)')})
    code, said = likewise("verify", "--junit", "../out/report.xml")
    assert (code, "made-up-" in said) == (1, True)
    [failure] = ElementTree.parse(repo.parent / "out/report.xml").iterfind("testsuite/testcase[@name='main']/failure")
    assert "made-up-" in failure.text
    assert "retired already" in likewise("retire")[1]


@pytest.mark.parametrize(
    ("files", "edits", "exit_code", "cause"),
    [
        ({"port/pricing.py": OLD.replace("// 20", "// 21")}, {}, 1, "only once every task passes"),
        ({"cases/main.jsonl": cases_file([{"qty": 0}])}, {}, 3, "only once every task passes"),
        ({}, {"legacy/pricing.py": OLD + "# a hotfix\n"}, 2, "differs from HEAD in legacy/pricing.py"),
        ({".gitignore": "frozen.*\n"}, {}, 2, f"git ignores {FROZEN}"),
    ],
)
def test_nothing_is_changed_unless_it_is_safe(project, likewise, files, edits, exit_code, cause):
    repo = project(files)
    write_files(repo, edits)
    before = git(repo, "status", "--porcelain", "--ignored")
    code, said = likewise("retire")
    assert (code, cause in said) == (exit_code, True), said
    assert git(repo, "status", "--porcelain", "--ignored") == before


def test_a_port_that_leans_on_another_tasks_old_code_is_not_retired(project, likewise):
    tasks = '[[task]]\nname = "main"\n[[task]]\nname = "rates"\nsource = ["legacy/rates.py"]'
    files = {
        "legacy/rates.py": "DIVISOR = 20\n",
        "cases/rates.jsonl": cases_file([{"qty": 2, "cents": 5}]),
        "port/pricing.py": OLD.replace("// 20", "// int(open('legacy/rates.py').read().split()[-1])"),
    }
    repo = project(files, verify=f"mutants = 0\n{tasks}")
    config = (repo / "likewise.toml").read_text().replace("harness/old.py legacy", "harness/old.py old")
    commit(repo, {"likewise.toml": config, "old/pricing.py": OLD})
    code, said = likewise("retire")
    assert (code, "Task `main` passes only while the old code is there" in said) == (1, True), said
    assert git(repo, "status", "--porcelain") == ""


def test_code_that_was_rewritten_in_place_stays(project, likewise):
    repo = project()
    config = (repo / "likewise.toml").read_text().replace("port/**", "legacy/**").replace("py port", "py legacy")
    commit(repo, {"likewise.toml": config})
    commit(repo, {"legacy/pricing.py": OLD.replace("total -= total", "total = total - total")})
    assert likewise("retire")[0] == 3
    code, said = likewise("retire", "--base", "HEAD~1")
    assert (code, "No file was deleted" in said, (repo / "legacy/pricing.py").exists()) == (0, True, True)


def test_a_config_saved_on_windows_keeps_its_form(project, likewise):
    repo = project()
    saved = ("\ufeff" + (repo / "likewise.toml").read_text().replace("\n", "\r\n")).encode("utf-16-le")
    (repo / "likewise.toml").write_bytes(saved)
    assert likewise("retire")[0] == 0
    first, rest = (repo / "likewise.toml").read_bytes().decode("utf-16").split("\r\n", 1)
    assert (first.startswith("retired = true"), rest) == (True, saved.decode("utf-16"))
    assert likewise("verify")[0] == 0


def test_after_retiring_people_edit_the_frozen_answers_and_the_port_cannot_read_them(project, likewise):
    repo = project()
    assert likewise("retire")[0] == 0
    later = {"id": "later", "input": {"qty": 4, "cents": 5}}
    frozen, cases = (repo / FROZEN).read_text(), (repo / "cases/main.jsonl").read_text()
    write_files(repo, {"cases/main.jsonl": cases + json.dumps(later)})
    assert "Not compared, for want of a frozen answer: 1 case" in likewise("verify")[1]

    write_files(repo, {FROZEN: frozen + json.dumps(later)})
    code, said = likewise("verify", "--junit", "../report.xml")
    assert (code, f"{FROZEN}, line 11" in said) == (2, True)
    assert ElementTree.parse(repo.parent / "report.xml").getroot().get("errors") == "1"

    write_files(repo, {FROZEN: frozen + json.dumps(later | {"output": {"lines": [4, 5], "total": 20}})})
    code, said = likewise("verify")
    assert (code, "Not compared" in said) == (0, False)

    write_files(repo, {"harness/new.py": f"open({FROZEN!r})\n{HARNESS}"})
    code, said = likewise("verify")
    assert (code, "FileNotFoundError" in said) == (1, True)

    (repo / FROZEN).unlink()
    code, said = likewise("verify")
    assert (code, "Restore what `likewise retire` wrote" in said) == (2, True)


def test_a_report_holds_any_text_and_never_shows_an_inconclusive_task_as_green(project, likewise):
    check = f"""checks = [{{ run = '''{PYTHON} -c "import sys; sys.exit(chr(27) + '<b>&]]>')"''' }}]"""
    repo = project(top=check)
    likewise("verify", "--junit", "../report.xml")
    assert "\\x1b<b>&]]>" in ElementTree.parse(repo.parent / "report.xml").findtext(".//failure")

    write_files(repo, project_files(files={"cases/main.jsonl": cases_file([{"qty": 0}])}))
    assert likewise("verify", "--junit", "../report.xml")[0] == 3
    assert ElementTree.parse(repo.parent / "report.xml").find(".//failure").get("type") == "inconclusive"


def test_each_languages_way_of_naming_a_file_is_found_and_the_ports_name_is_not(tmp_path):
    naming = [
        "use Acme::Dates;",
        "perl legacy/Acme/Dates.pm",
        "from legacy import tax, ship",
        "import legacy.ship",
        "const rates = require('../rates')",
        "<?php include 'legacy/rates.js';",
    ]
    others = ["from port import ship", "python port/ship.py", "# Dates are in UTC", "import shipping", "use rates_v2;"]
    old = ["legacy/Acme/Dates.pm", "legacy/ship.py", "legacy/rates.js"]
    files = {**dict.fromkeys(old, "import legacy.ship"), "port/ship.py": "", "a b/用.txt": "\r\n".join(naming + others)}
    found = references(make_repo(tmp_path / "repo", files), old, skipped=())
    assert found == [("a b/用.txt", number, line) for number, line in enumerate(naming, 1)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "search", "port", "right", "wrong"),
    [
        ("call", 40, "port/ship.js", "> 20", ">= 20"),
        ("command", 10, "port/report.py", ">= 100", "> 100"),
        ("sql", 60, "reports/sales.sql", "//", "/"),
        ("database", 6, "shop/sell.py", "on_hand - %s", "on_hand - 2 * %s"),
    ],
)
def test_each_kind_is_verified_without_its_old_code(likewise, tmp_path, page, search, port, right, wrong):
    files = example_files(f"kinds/{page}.md")
    with_psycopg = f'"shop/sell.py:sell"\nwith = "{sys.executable}"'
    files["likewise.toml"] = files["likewise.toml"].replace('"shop/sell.py:sell"', with_psycopg)
    files["likewise.toml"] = files["likewise.toml"].replace("[verify]\n", f"[verify]\nmutants = 0\nsearch = {search}\n")
    # A column with no alias is named by each engine in its own way.
    files = {path: text.replace(" AS euros", "").replace("BY euros", "BY 2") for path, text in files.items()}
    repo = make_repo(tmp_path / "repo", files)
    code, said = likewise("retire")
    assert (code, "Deleted 1 file" in said) == (0, True), said
    commit(repo, {port: files[port].replace(right, wrong)})
    code, said = likewise("verify")
    assert (code, "differs from the old" in said) == (1, True), said
