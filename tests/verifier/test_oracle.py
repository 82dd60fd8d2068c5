"""The harness protocol, baselines, setup and attachments, on real processes."""

import errno
import json
import shutil
import tempfile
from dataclasses import replace

import pytest

from likewise.base.errors import Fault, NotFound
from likewise.base.settings import Settings
from likewise.compare.evidence import Case
from likewise.infra.sandbox import open_sandbox
from likewise.verifier.harness.collector import read_attachment
from likewise.verifier.patch import nothing_migrated
from tests.support.ports import HARNESS, OLD, attempt, cases_file, make_oracle, project_files, rebased, with_files

AT_THE_END = HARNESS.replace("for line in sys.stdin:", "out = []\nfor line in list(sys.stdin):")
AT_THE_END = AT_THE_END.replace("print(", "out.append(").replace(", flush=True", "") + "print(*out[::-1], sep='\\n')\n"
FOUR = {"cases/main.jsonl": cases_file({"qty": qty, "cents": 5} for qty in (1, 2, 3, 4))}


def doing(statement):
    return "import os, random, time\n" + OLD.replace("(order):\n", f"(order):\n    {statement}\n")


class Counting:
    """A real sandbox that notes what it starts."""

    def __init__(self, sandbox):
        self._sandbox, self.isolated, self.started = sandbox, sandbox.isolated, []

    def run(self, launch, **options):
        self.started.append(launch.argv[-1])
        return self._sandbox.run(launch, **options)

    def stream(self, launch, *arguments, **options):
        self.started.append(launch.argv[-1])
        return self._sandbox.stream(launch, *arguments, **options)


@pytest.fixture
def oracle(tmp_path):
    made = make_oracle(tmp_path, project_files())
    return replace(made, sandbox=Counting(made.sandbox))


@pytest.mark.slow
@pytest.mark.parametrize("harness", [HARNESS, AT_THE_END], ids=["streaming", "answers at the end"])
@pytest.mark.parametrize(("trouble", "word"), [("time.sleep(600)", "hung"), ("os._exit(7)", "exit code 7")])
def test_a_hung_or_crashed_case_is_recorded_and_the_rest_still_run(tmp_path, harness, trouble, word):
    files = project_files(verify="timeout_s = 2", files={"harness/new.py": harness, **FOUR})
    evidence = attempt(make_oracle(tmp_path, files), doing(f"order['qty'] == 2 and {trouble}"))
    assert (evidence.verdict, evidence.counts.exact) == ("fail", 3)
    assert [(each.id, word in each.new) for each in evidence.mismatches] == [("c1", True)]


@pytest.mark.slow
@pytest.mark.parametrize(("harness", "split"), [(HARNESS, False), (AT_THE_END, True)], ids=["streaming", "at the end"])
def test_the_timeout_is_for_a_case_and_not_for_the_batch(tmp_path, harness, split):
    files = project_files(verify="timeout_s = 3", files={"harness/new.py": harness})
    evidence = attempt(make_oracle(tmp_path, files), doing("time.sleep(0.32)"), search=False)
    assert (evidence.verdict, "batch was split" in " ".join(evidence.warnings)) == ("pass", split)


def test_a_hang_that_no_single_case_repeats_still_fails(tmp_path):
    port = doing("calls.append(1); len(calls) < 4 or time.sleep(600)") + "calls = []"
    evidence = attempt(make_oracle(tmp_path, project_files(verify="timeout_s = 2", files=FOUR)), port)
    assert (evidence.verdict, evidence.counts.exact) == ("fail", 4)


def test_a_batch_larger_than_any_pipe_takes_one_process_a_run(oracle):
    many = cases_file({"qty": qty, "cents": 7, "pad": "x" * 200} for qty in range(1, 3001))
    assert attempt(rebased(oracle, {"cases/main.jsonl": many}), OLD).counts.exact == 3000
    assert oracle.sandbox.started == ["legacy", "legacy", "port"]


def test_the_baseline_is_cached_until_anything_it_depends_on_changes(oracle, monkeypatch):
    def runs(changed):
        oracle.sandbox.started.clear()
        assert changed.examine().verdict == "pass"
        return len(oracle.sandbox.started)

    assert (runs(oracle), runs(replace(oracle))) == (2, 0)
    for path in ("legacy/pricing.py", "harness/old.py", "data/rates.txt"):
        assert runs(rebased(oracle, {path: project_files().get(path, "") + "\n"})) == 2
    assert runs(replace(oracle, extra_cases=[Case(id="x", input='{"qty":1,"cents":1}')])) == 2
    with_env = replace(
        rebased(oracle, project_files(verify='env = ["RATE"]')),
        settings=oracle.settings.model_copy(update={"pass_env": ["RATE"]}),
    )
    for rate, expected in (("1", 2), ("1", 0), ("2", 2)):
        monkeypatch.setenv("RATE", rate)
        assert runs(replace(with_env)) == expected
    for entry in (oracle.settings.cache / "baselines").iterdir():
        entry.write_bytes(entry.read_bytes()[:50])
    assert runs(replace(oracle)) == 2


def test_the_basis_follows_this_task_and_no_other(oracle):
    for path in ("legacy/pricing.py", "harness/old.py", "harness/new.py", "cases/main.jsonl"):
        assert rebased(oracle, {path: project_files()[path] + "\n"}).basis != oracle.basis
    assert rebased(oracle, project_files(verify='rules = [{ path = "total", abs = 1 }]')).basis != oracle.basis
    assert rebased(oracle, {"cases/other.jsonl": "", "legacy/other.py": "", "port/x.py": ""}).basis == oracle.basis
    assert oracle.sandbox.started == []


@pytest.mark.parametrize(
    ("result", "rule"),
    [
        ("{'n': 1, 'at': time.time_ns()}", '{ path = "at", ignore = true }'),
        ("{'n': 1, 'at': random.sample(range(99), 99)}", '{ path = "at", unordered = true }'),
        ("{'n': 1, 'at': 0.5 + random.random() / 1e13}", '{ path = "at", rel = 1e-9 }'),
    ],
)
def test_old_code_that_differs_from_itself_gets_a_rule_that_cures_it(oracle, result, rule):
    code = doing(f"return {result}")
    evidence = attempt(rebased(oracle, {"legacy/pricing.py": code}), code)
    assert (evidence.verdict, evidence.counts.mismatch) == ("inconclusive", 0)
    assert rule in evidence.reasons[-1]
    cured = attempt(rebased(oracle, project_files(verify=f"rules = [{rule}]", files={"legacy/pricing.py": code})), code)
    assert (cured.verdict, cured.warnings[: cured.sandboxed]) == ("pass", [])


def test_only_a_rule_that_matches_nothing_is_reported(oracle):
    rules = """rules = [
        { path = "totl", abs = 1 }, { path = "lines", unordered = true }, { path = "x", ignore = true, task = "b" },
    ]"""
    warnings = rebased(oracle, project_files(verify=rules)).examine().warnings
    assert [warning.split('"')[1] for warning in warnings if "rule" in warning] == ["totl"]


def test_a_mutant_leaves_no_trace_and_never_raises(oracle):
    case = Case(id="a", input='{"qty":20,"cents":100}')
    mutant = oracle.answers([case], {"legacy/pricing.py": OLD.replace("// 20", "// 10").encode()})
    assert json.loads(mutant["a"])["output"]["total"] == 1800
    assert json.loads(oracle.ask([case.input])[0])["output"]["total"] == 1900
    oracle.sandbox.started.clear()
    broken = oracle.answers(oracle.cases, {"legacy/pricing.py": b"("})
    assert ([*json.loads(broken.pop("c0"))], broken, len(oracle.sandbox.started)) == (["fault"], {}, 2)


def with_setup(oracle, script, cache_on='["port/lock"]'):
    step = f'setup = [{{ run = "sh install.sh", cache_on = {cache_on}, keep = ["vendor"] }}]'
    needing = f"open('vendor/lib')\n{HARNESS}"
    files = {"install.sh": script, "port/lock": "1", "harness/old.py": needing, "harness/new.py": needing}
    return rebased(oracle, project_files(step, files=files))


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_setup_runs_once_for_each_state_of_its_inputs(oracle, mode):
    sandbox = Counting(open_sandbox(Settings(home=oracle.settings.home, sandbox=mode)))
    ready = with_setup(
        replace(oracle, sandbox=sandbox), "set -e; grep -q '[0-9]' port/lock; mkdir vendor; : > vendor/lib"
    )
    assert [attempt(ready, port).verdict for port in (OLD, OLD + "\n")] == ["pass", "pass"]
    assert sandbox.started.count("install.sh") == 1
    assert attempt(ready, {"port/pricing.py": OLD, "port/lock": "2"}).verdict == "pass"
    assert sandbox.started.count("install.sh") == 2
    assert attempt(ready, {"port/pricing.py": OLD, "port/lock": "broken"}).verdict == "fail"


def test_cached_setup_cannot_carry_the_old_code_or_the_cases_to_the_new_side(oracle):
    ready = with_setup(oracle, "mkdir vendor; : > vendor/lib; cp legacy/* cases/* vendor; true")
    assert attempt(ready, doing("assert os.listdir('vendor') == ['lib']")).verdict == "pass"


@pytest.mark.parametrize(("script", "reason"), [("exit 3", "exit code 3"), ("ln -s /etc vendor", "made it a link")])
def test_broken_setup_is_a_fault(oracle, script, reason):
    evidence = attempt(with_setup(oracle, script), OLD)
    assert (evidence.verdict, reason in evidence.reasons[0]) == ("fault", True)


def test_attached_files_are_kept_only_from_inside_the_folder(oracle, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("mine")
    harness = f"import os\nos.symlink('{secret}', 'link')\nos.symlink('{tmp_path}', 'up')\n"
    harness += "os.mkdir('d')\nos.mkfifo('d/pipe')\n"
    harness += "open('shot.png', 'w').write(__import__('sys').argv[1])\n"
    files = ["shot.png", "link", "up/secret", "d/pipe", str(secret), "../index", "\0", 7]
    harness += HARNESS.replace("**answer}", f"**answer, 'files': {files}}}")
    attaching = rebased(oracle, {"harness/old.py": harness, "harness/new.py": harness})
    evidence = attempt(attaching, OLD)
    assert evidence.verdict == "pass"
    kept = {(each.side, each.name, read_attachment(oracle.settings, each.sha256)) for each in evidence.attachments}
    assert kept == {("old", "shot.png", b"legacy"), ("new", "shot.png", b"port")}
    assert any("left out" in warning for warning in evidence.warnings)
    with pytest.raises(NotFound):
        read_attachment(oracle.settings, "../../../secret")


@pytest.mark.slow
def test_a_full_disk_is_a_passing_fault_and_not_a_failed_attempt(oracle, monkeypatch):
    def no_space(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(Fault) as on_writing:
        patch.setattr(tempfile, "mkstemp", no_space)
        oracle.examine()
    assert oracle.examine().verdict == "pass"
    complaining = doing("raise OSError(28, 'No space left on device')")
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2**40))
    assert attempt(oracle, complaining).verdict == "fail"
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    with pytest.raises(Fault) as on_running:
        attempt(oracle, complaining)
    assert {(each.value.cause, each.value.passing) for each in (on_writing, on_running)} == {("disk_fault", True)}


@pytest.mark.parametrize(("rows", "reported"), [("[]", False), ("[{'total': None}]", False), ("[{'sum': 1}]", True)])
def test_a_rule_is_not_doubted_for_an_empty_result(oracle, rows, reported):
    files = {"legacy/pricing.py": doing(f"return {{'rows': {rows}}}")}
    ruled = rebased(oracle, project_files(verify='rules = [{ path = "rows.*.total", abs = 1 }]', files=files))
    assert ("Correct its path" in " ".join(ruled.examine().warnings)) == reported


@pytest.mark.parametrize(
    ("files", "migrated"),
    [
        ({}, False),
        ({"legacy/pricing.py": f"# Migrated.\n\n{OLD}  # done\n"}, False),
        ({"legacy/pricing.py": OLD.replace("    ", "\t").replace(" * ", "*").replace("\n", "\r\n")}, False),
        ({"legacy/notes.md": "All done.", "legacy/__init__.py": ""}, False),
        ({"legacy/pricing.py": OLD.replace("negative quantity", "negative  quantity")}, True),
        ({"legacy/pricing.py": OLD.replace('    return {"lines": [o', '        return {"lines": [o')}, True),
        ({"legacy/requirements.txt": "six==1.17.0"}, True),
        ({"legacy/rates.bin": b"\0\1"}, True),
    ],
)
def test_in_place_a_patch_of_only_comments_and_blank_space_migrates_nothing(oracle, files, migrated):
    in_place = oracle.task.model_copy(update={"write": ["legacy/**"]})
    candidate = with_files(oracle.base, files)
    assert (nothing_migrated(oracle.project, in_place, oracle.base, candidate, files) is None) == migrated
    assert nothing_migrated(oracle.project, oracle.task, oracle.base, candidate, files) is None


def test_a_run_sees_data_and_mutants_with_the_bytes_of_a_checkout(oracle):
    code = doing("return [open(name, 'rb').read().count(b'\\r\\n') for name in ('rates.csv', __file__)]")
    files = {".gitattributes": "*.csv eol=crlf\nlegacy/* eol=crlf\n", "rates.csv": "a\nb\n", "legacy/pricing.py": code}
    crlf, case = rebased(oracle, files), Case(id="a", input="{}")
    assert json.loads(crlf.ask([case.input])[0])["output"] == [2, code.count("\n")]
    mutant = crlf.answers([case], {"legacy/pricing.py": f"{code}\n".encode()})
    assert json.loads(mutant["a"])["output"] == [2, code.count("\n") + 1]
