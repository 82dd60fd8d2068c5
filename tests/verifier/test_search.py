"""The differential search, on small pairs of real programs."""

import json
import sqlite3
from dataclasses import replace

import pytest

from likewise.base.errors import BadInput
from likewise.compare.evidence import Mutant, Strength, Waiver
from likewise.compare.feedback import case_to_reveal, describe_failure
from likewise.spec.claims import Spec
from likewise.verifier.search import differential, sides
from likewise.verifier.strength.measuring import measure
from tests.support.ports import PYTHON, attempt, cases_file, make_oracle, project_files, run_verify
from tests.support.repos import make_repo

HARNESS = """\
import json, sys
sys.path.insert(0, sys.argv[1])
from pricing import price
for line in sys.stdin:
    case = json.loads(line)
    try:
        answer = {"output": price(case["input"])}
    except Exception as error:
        answer = {"error": {"kind": type(error).__name__, "message": str(error)}}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""
SEARCH = "mutants = 0\nsearch = 600\nholdout = 0\n"
NUMBERS = [{"n": 4}, {"n": 17}, {"n": 250}]
REMAINDER = 'x["n"] % 7'
TRUNCATED = 'int(__import__("math").fmod(x["n"], 7))'


def function(body):
    if "return" not in body:
        body = f"return {body}"
    return "def price(x):\n" + "".join(f"    {line}\n" for line in body.splitlines())


def files_of(old, inputs, settings=SEARCH, **more):
    code = {"legacy/pricing.py": function(old), "harness/old.py": HARNESS, "harness/new.py": HARNESS}
    return project_files(verify=settings, files=code | {"cases/main.jsonl": cases_file(inputs)} | more)


def oracle_for(folder, old, inputs, settings=SEARCH, **more):
    return make_oracle(folder, files_of(old, inputs, settings, **more))


def searched(oracle, new, **options):
    return attempt(oracle, function(new), **options)


def test_a_difference_is_shrunk_grouped_and_shown_as_a_change(tmp_path):
    oracle = oracle_for(tmp_path, REMAINDER, NUMBERS)
    evidence = searched(oracle, TRUNCATED)
    [found] = evidence.found
    assert (evidence.verdict, evidence.search.tried, evidence.search.complete) == ("fail", 600, True)
    assert (found.input, json.loads(found.old), json.loads(found.new)) == ('{"n":-1}', {"output": 6}, {"output": -1})
    assert found.count > 10
    feedback = describe_failure(evidence)
    assert f"case {found.source}, but `n` is -1, not " in feedback
    assert "`verify.inputs`" in feedback
    assert searched(oracle, TRUNCATED, search=False).verdict == "pass"
    assert searched(oracle, TRUNCATED).found == evidence.found


@pytest.mark.parametrize(
    ("old", "wrong", "inputs"),
    [
        ("sorted(set(x))", "x", [["ann", "bo", "cy"], ["di", "ed", "flo", "gus"]]),
        (
            'x["n"] * 2',
            'x["n"] * 2 - (x["n"] == 40417 and x["to"] == "Oslo" and x["kg"] == 733)',
            [{"n": 5, "to": "Rome", "kg": 2}],
        ),
        ("len(x)", 'len(x.encode("utf-16-le")) // 2', ["Lunch", "Café"]),
        ("x * 3", "(x * 3 + 2**31) % 2**32 - 2**31", [5, 700]),
    ],
    ids=["sorted set", "three constants of the port", "emoji", "32 bits"],
)
def test_an_ordinary_mistake_fails_and_its_right_twin_passes(tmp_path, old, wrong, inputs):
    oracle = oracle_for(tmp_path, old, inputs)
    assert searched(oracle, wrong).verdict == "fail"
    right = searched(oracle, old)
    assert (right.verdict, right.unusual, right.search.left_out) == ("pass", [], "")


def test_a_binary_search_is_given_only_sorted_lists(tmp_path):
    old = (
        'import bisect\nat = bisect.bisect_left(x["xs"], x["x"])\nreturn at if x["xs"][at : at + 1] == [x["x"]] else -1'
    )
    inputs = [{"xs": [1, 3, 5, 9], "x": 5}, {"xs": [2, 4, 8], "x": 7}]
    evidence = searched(oracle_for(tmp_path, old, inputs), 'x["xs"].index(x["x"]) if x["x"] in x["xs"] else -1')
    assert evidence.verdict == "pass"
    assert not [each for each in evidence.unusual if each.kind.startswith(("order", "repeat"))]


def test_an_unusual_difference_fails_nothing_and_a_ruling_on_it_lasts(tmp_path):
    oracle, port = oracle_for(tmp_path, 'x["n"]', NUMBERS), '0 if x["n"] is None else x["n"]'
    evidence = searched(oracle, port)
    assert (evidence.verdict, [each.kind for each in evidence.unusual]) == ("pass", ["null:n"])
    assert searched(oracle, port, ruled_out=["null:n"]).unusual == []


def test_a_crash_of_the_old_code_is_unusual_and_a_refusal_is_not(tmp_path):
    old = 'if x["n"] < 0:\n    raise ValueError("below zero")\nreturn 1000 // x["n"]'
    oracle = oracle_for(tmp_path, old, NUMBERS)
    lenient = searched(oracle, old.replace('1000 // x["n"]', '1000 // (x["n"] or 1)'))
    assert lenient.verdict == "pass"
    assert any(each.kind.startswith("crash:ZeroDivisionError") for each in lenient.unusual)
    assert searched(oracle, '1000 // x["n"]').verdict == "fail"


def with_schema(folder, old, schema, inputs=NUMBERS):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return oracle_for(folder, old, inputs, SEARCH + 'inputs = "{task}.json"', **{"main.json": text})


def test_a_schema_decides_what_can_occur(tmp_path):
    narrow = with_schema(tmp_path / "a", REMAINDER, {"properties": {"n": {"minimum": 0}}})
    assert searched(narrow, TRUNCATED).verdict == "pass"
    wide = with_schema(tmp_path / "b", 'x["n"]', {"properties": {"n": {"type": ["integer", "null"]}}})
    assert [each.input for each in searched(wide, 'x["n"] or 0').found] == ['{"n":null}']
    assert replace(wide, base=wide.base.with_files({"main.json": b"{}"})).basis != wide.basis


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ("{", "main.json cannot be read"),
        ({"type": "whole"}, "not a valid JSON Schema"),
        ({"properties": {"z": {"$ref": "other.json"}}}, "Nothing is ever fetched"),
        ({"$ref": "#/$defs/gone"}, "not in that file"),
        ({"properties": {"n": {"maximum": 100}}}, "does not allow case 'c2'"),
    ],
)
def test_a_schema_that_cannot_be_used_is_named(tmp_path, schema, said):
    with pytest.raises(BadInput, match=said):
        searched(with_schema(tmp_path, REMAINDER, schema), REMAINDER)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('__import__("random").randint(0, 1) if x["n"] < 0 else 9', '0 if x["n"] < 0 else 9'),
        ('vars(price).setdefault("first", x["n"]) if x["n"] < 0 else 9', 'x["n"] if x["n"] < 0 else 9'),
        ('x["n"] if x["n"] < 0 else 9', 'vars(price).setdefault("first", x["n"]) if x["n"] < 0 else 9'),
    ],
    ids=["random old", "stateful old", "stateful new"],
)
def test_a_difference_that_a_rerun_does_not_repeat_fails_nothing_and_is_told(tmp_path, old, new):
    evidence = searched(oracle_for(tmp_path, old, NUMBERS), new)
    assert evidence.verdict == "pass"
    assert "differs from itself" in evidence.search.left_out or "unsteady" in [each.kind for each in evidence.unusual]


def test_rules_and_waivers_hold_for_made_up_inputs(tmp_path):
    rules = 'rules = [{ path = "at", ignore = true }]'
    oracle = oracle_for(tmp_path, '{"at": 1, "fee": x["n"] > 100, "n": x["n"]}', NUMBERS, SEARCH + rules)
    waivers = [Waiver(cases=["c2"], paths=["fee"], reason="Intended")]
    evidence = searched(oracle, '{"at": 2, "fee": False, "n": x["n"]}', waivers=waivers)
    assert evidence.verdict == "pass"
    assert "waived:fee" in [each.kind for each in evidence.unusual]
    assert searched(oracle, '{"at": 2, "fee": False, "n": abs(x["n"])}', waivers=waivers).verdict == "fail"


def test_nothing_that_derives_from_a_held_out_case_reaches_a_coder(tmp_path):
    inputs = [{"n": 5, "who": f"secret {word}"} for word in ("aardvark", "bumblebee", "crocodile")]
    oracle = oracle_for(tmp_path, 'x["n"]', inputs, "mutants = 0\nsearch = 600")
    [held] = oracle.held_out
    secret = json.loads(oracle.cases.inputs[held])["who"]
    port = f'x["n"] + (x["n"] != 5 and x["who"][::-1] == {secret[::-1]!r})'
    assert searched(oracle, port, visible_only=True).verdict == "pass"
    evidence = searched(oracle, port)
    assert (evidence.verdict, evidence.found, evidence.held_out_failures) == ("fail", [], 1)
    assert secret.split()[1] not in describe_failure(evidence)
    assert case_to_reveal(evidence) == evidence.mismatches[0].id


def test_cases_that_are_all_empty_are_a_start(tmp_path):
    old = "[n * 2 for n in x if n > 3]"
    oracle = oracle_for(tmp_path, old, [[1, 2]])
    assert searched(oracle, old).verdict == "pass"
    assert searched(oracle, "[]").verdict == "fail"


def test_a_label_does_not_make_an_empty_row_a_result(tmp_path):
    oracle = oracle_for(tmp_path, '[["refunds", len(x["rows"]), sum(x["rows"]) or None]]', [{"rows": []}])
    assert searched(oracle, '[["refunds", 0, None]]').verdict == "inconclusive"


def test_a_rule_is_not_blamed_for_results_that_are_all_empty(tmp_path):
    rules = 'mutants = 0\nrules = [{ path = "rows.*.at", ignore = true }, { path = "rws.*.at", ignore = true }]'
    [warning] = oracle_for(tmp_path, '{"rows": []}', NUMBERS, rules).examine().warnings
    assert "rws.*.at" in warning


QUERY = """\
import json, sqlite3, sys
for line in sys.stdin:
    case, db = json.loads(line), sqlite3.connect(":memory:")
    db.executescript(open("harness/schema.sql").read())
    try:
        for table, rows in case["input"].items():
            for row in rows:
                db.execute(f"insert into {table} ({','.join(row)}) values (:{',:'.join(row)})", row)
        answer = {"output": db.execute(open(sys.argv[1]).read()).fetchall()}
    except sqlite3.Error as error:
        answer = {"fault": str(error)}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""
DDL = """create table people (id integer primary key);
create table orders (id integer primary key, person integer, status text not null, cents integer not null);"""
TABLES = {
    "people": [{"id": 1}, {"id": 2}],
    "orders": [{"id": 1, "person": 1, "status": "paid", "cents": 400}],
}
BUYS = "exists (select 1 from orders o where o.person = p.id) order by 1"


@pytest.mark.parametrize(
    ("old", "wrong"),
    [
        ("select sum(cents) from orders where status = 'paid'", "select sum(cents) from orders"),
        (
            f"select id from people p where not {BUYS}",
            "select id from people where id not in (select person from orders) order by 1",
        ),
        (
            f"select id from people p where {BUYS}",
            "select p.id from people p join orders o on o.person = p.id order by 1",
        ),
        ("select cents / 100 from orders order by id", "select cents / 100.0 from orders order by id"),
    ],
    ids=["dropped predicate", "not in", "exists as a join", "real division"],
)
def test_a_query_that_differs_on_other_rows_fails(tmp_path, old, wrong):
    config = f"""goal = "Port it"\nsource = ["old.sql"]\nwrite = ["new.sql"]\n[verify]\ncases = "cases.jsonl"
old = "{PYTHON} harness/query.py old.sql"\nnew = "{PYTHON} harness/query.py new.sql"\n{SEARCH}"""
    files = {"likewise.toml": config, "old.sql": old, "harness/query.py": QUERY, "harness/schema.sql": DDL}
    evidence = attempt(make_oracle(tmp_path, files | {"cases.jsonl": cases_file([TABLES])}), {"new.sql": wrong})
    assert (evidence.verdict, evidence.counts.mismatch, bool(evidence.found)) == ("fail", 0, True)


def test_logic_of_the_port_that_no_input_exercises_is_shown_and_proposals_for_it_are_tried(tmp_path):
    oracle = oracle_for(tmp_path, "len(x)", ["door", "window"], "search = 300\nmutants = 10")
    port, asked = 'if x[::-1] == "emases":\n    return 99\nreturn len(x)', []
    quiet = searched(oracle, port)
    assert quiet.verdict == "pass"
    assert (3, 16, "99") in [(each.line, each.column, each.before) for each in quiet.unexercised]

    def propose(unexercised):
        asked.append(unexercised)
        return ["not json", '"sesame"']

    assert [each.input for each in searched(oracle, port, propose=propose).found] == ['"sesame"']
    assert asked == [quiet.unexercised]


def test_a_slow_machine_finds_what_a_quick_one_does_and_a_guard_says_so(tmp_path, monkeypatch):
    quick = searched(oracle_for(tmp_path / "a", REMAINDER, NUMBERS), TRUNCATED)
    slow = {"harness/old.py": HARNESS.replace("    try:", "    __import__('time').sleep(0.002)\n    try:")}
    oracle = oracle_for(tmp_path / "b", REMAINDER, NUMBERS, **slow)
    assert searched(oracle, TRUNCATED).found == quick.found
    monkeypatch.setattr(differential, "STATED_GUARD_S", 0)
    cut = searched(oracle, REMAINDER)
    assert (cut.verdict, cut.search.complete) == ("pass", False)
    assert any("time limit" in warning for warning in cut.warnings)


@pytest.mark.slow
def test_a_port_that_hangs_fails_and_old_code_that_counts_to_a_vast_number_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(sides, "LEAST_PATIENCE_S", 1.0)
    oracle = oracle_for(tmp_path, 'sum(1 for _ in range(x["n"]))', NUMBERS, SEARCH + "timeout_s = 3")
    right = searched(oracle, 'max(x["n"], 0)')
    assert (right.verdict, right.search.tried) == ("pass", 600)
    assert "did not answer" in right.search.left_out
    hanging = searched(oracle, 'while x["n"] == 0:\n    pass\nreturn max(x["n"], 0)')
    assert [(each.input, "hung" in each.new) for each in hanging.found] == [('{"n":0}', True)]


def test_a_shared_server_meets_no_mutant_and_no_made_up_input(tmp_path):
    database = tmp_path / "shared.db"
    with sqlite3.connect(database) as db:
        db.execute("create table cart (id integer)")
        db.executemany("insert into cart values (?)", [(number,) for number in range(500)])
    old = f"""db = __import__("sqlite3").connect({str(database)!r}, isolation_level=None)
db.execute("insert into cart values (9000)")
return db.execute("delete from cart where id = ?", [x + 1000]).rowcount"""
    oracle = make_oracle(tmp_path, files_of(old, [8000], "network = true"), sandbox="off")
    strength = measure(oracle, Spec())
    evidence = searched(oracle, old, strength=strength)
    assert (evidence.verdict, strength.mutants, evidence.search.tried) == ("pass", [], 0)
    assert not evidence.search.complete
    assert any("`disposable = true`" in warning for warning in evidence.warnings)
    assert sqlite3.connect(database).execute("select count(*) from cart").fetchall() == [(500,)]
    disposable = oracle_for(tmp_path / "b", REMAINDER, NUMBERS, SEARCH + "network = true\ndisposable = true")
    assert searched(disposable, TRUNCATED).verdict == "fail"


@pytest.mark.parametrize(("killed", "verdict"), [(7, "pass"), (6, "inconclusive")])
def test_a_share_of_kills_below_min_killed_is_inconclusive(tmp_path, killed, verdict):
    mutant = Mutant(path="legacy/pricing.py", line=2, before="7", after="8")
    mutants = [mutant.model_copy(update={"killed_by": ["c0"]})] * killed + [mutant] * (10 - killed)
    oracle = oracle_for(tmp_path, REMAINDER, NUMBERS, "search = 0\nmin_killed = 0.7")
    assert searched(oracle, REMAINDER, strength=Strength(mutants=mutants)).verdict == verdict


def test_the_command_shows_a_long_input_as_a_change_and_gives_it_whole_as_json(tmp_path):
    inputs = [{"a": "x" * 1500, "n": 4, "z": "y" * 1500}]
    files = files_of(REMAINDER, inputs, **{"port/pricing.py": function(TRUNCATED)})
    repo = make_repo(tmp_path / "repo", files)
    shown = run_verify(repo, tmp_path / "home")
    assert shown.returncode == 1
    assert "case c0, but `n` is -1, not 4" in shown.stdout
    [task] = json.loads(run_verify(repo, tmp_path / "home", "--json").stdout)["tasks"]
    assert task["search"] == {"tried": 600, "complete": True}
    assert task["mismatches"][0]["input"] == inputs[0] | {"n": -1}
    assert all({"input", "old", "new"} <= each.keys() for each in task["unusual"])
    assert task["unusual"]
