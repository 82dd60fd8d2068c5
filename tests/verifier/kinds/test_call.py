"""`call` in whole verifications and runs, and what only one language has."""

import json
import sys
from decimal import Decimal

import pytest

from tests.support.doc_examples import example_files, verify_example, verify_files
from tests.support.engine import capable, writes
from tests.support.sides import answers, needs, oracle_of, side_project

pytestmark = pytest.mark.slow

PYTHON = f'with = "{sys.executable}"'


def python_oracle(folder, files, target="old/code.py:*", new="new/code.py:*", **settings):
    project = side_project(f'{{ call = "{target}", {PYTHON} }}', f'{{ call = "{new}" }}', files)
    return oracle_of(folder, project, **settings)


def outputs(oracle, inputs):
    return [answer.get("output", answer) for answer in answers(oracle, inputs)]


@needs("node")
def test_the_example_in_the_docs_passes_with_mutants_and_search(tmp_path):
    evidence = verify_example("kinds/call.md", tmp_path, verify="mutants = 2\nsearch = 60")
    assert (evidence.verdict, evidence.search.tried) == ("pass", 60), evidence.reasons


@needs("node")
def test_search_finds_a_refusal_that_became_a_crash(tmp_path):
    files = example_files("kinds/call.md")
    files["likewise.toml"] += "mutants = 0\nsearch = 60\n"
    files["port/ship.js"] = files["port/ship.js"].replace("  if (", "  if (weightKg < 0) null.weight;\n  if (")
    evidence = verify_files(files, tmp_path)
    assert evidence.verdict == "fail"
    assert [json.loads(each.new)["error"]["kind"] for each in evidence.found] == ["crash"]


@needs("node")
def test_a_run_tells_the_coder_what_to_provide_and_lands_its_port(engine, model):
    files = example_files("kinds/call.md")
    port, told = {"port/ship.js": files.pop("port/ship.js")}, []
    files["likewise.toml"] = f'spec = "none"\n{files["likewise.toml"]}mutants = 0\n[review.approvals]\nmedium = 0\n'
    model.script = capable(coder=lambda asked: told.append(str(asked)) or writes(port))
    engine.start(files).settle()
    assert engine.statuses() == {"main": "done"}, [(event.kind, event.message) for event in engine.events()]
    assert "Likewise calls `cost` in `port/ship.js`" in told[0]


STATEFUL = {
    "global": "n = 0\ndef f():\n    global n\n    n += 1\n    return n",
    "default": "def f(seen=[]):\n    seen.append(1)\n    return len(seen)",
    "class": "class C:\n    n = 0\ndef f():\n    C.n += 1\n    return C.n",
    "instance": "class C:\n    n = 0\nc = C()\ndef f():\n    c.n += 1\n    return c.n",
    "closure": "def g():\n    n = [0]\n    def f():\n        n[0] += 1\n        return n[0]\n    return f\nf = g()",
    "attribute": "def f():\n    f.n = getattr(f, 'n', 0) + 1\n    return f.n",
    "iterator": "import itertools\nids = itertools.count(1)\ndef f():\n    return next(ids)",
    "generator": "ids = (n for n in range(1, 9))\ndef f():\n    return next(ids)",
    "cache": "import functools\n@functools.cache\ndef g(): return []\ndef f():\n    g().append(1)\n    return len(g())",
    "environ": "import os\ndef f():\n    os.environ['N'] = n = os.environ.get('N', '') + 'x'\n    return len(n)",
    "decimals": "from decimal import *\ndef f():\n    getcontext().prec += 1\n    return getcontext().prec - 28",
    "file": "def f():\n    with open('old/seen', 'a') as file:\n        file.write('x')\n        return file.tell()",
}


@pytest.mark.parametrize("code", STATEFUL.values(), ids=STATEFUL)
def test_no_state_of_python_code_outlives_its_case(tmp_path, code):
    assert outputs(python_oracle(tmp_path, {"old/code.py": code}), [{"call": "f"}] * 3) == [1, 1, 1]


def test_code_without_state_is_not_forked_for_each_case(tmp_path):
    code = (
        "import dataclasses, enum, logging, os, re\nfrom decimal import Decimal\nfrom typing import Optional\n"
        "log = logging.getLogger(__name__)\nRATES = {'a': [Decimal(1)]}\nWORD = re.compile('a')\n"
        "class Tier(enum.Enum):\n    GOLD = 1\n@dataclasses.dataclass\nclass Line:\n    qty: Optional[int] = 1\n"
        "def f():\n    return [os.getpid(), Line(), Tier.GOLD]\n"
    )
    got = outputs(python_oracle(tmp_path, {"old/code.py": code}), [{"call": "f"}] * 6)
    assert got[-2] == got[-1] == [got[-1][0], {"qty": 1}, 1]


def test_a_package_is_imported_whole_and_keeps_every_digit_zone_and_row(tmp_path):
    code = """
import datetime, pandas
from .rates import RATE
class Till:
    def tax(self, net): return net * RATE
def moments(at): return [at, at.replace(tzinfo=None), at.astimezone(datetime.UTC)]
async def later(): return 1
def frame():
    sales = pandas.DataFrame({"shop": ["a", "b", "a"], "cents": [1, None, 3], "on": pandas.Timestamp("2025-01-31")})
    return [sales[:2], sales.groupby("shop").cents.sum(), sales.groupby("shop")[["cents"]].max(), sales.cents.values]
def mistake(): return len(5)
def refusal(): raise TypeError("no")
"""
    rates = "from decimal import Decimal\nRATE = Decimal('0.1000000000000000000001')"
    files = {"old/shop/__init__.py": "", "old/shop/till.py": code, "old/shop/rates.py": rates}
    inputs = [
        {"call": "Till.tax", "net": {"$decimal": "3"}},
        {"call": "moments", "at": {"$datetime": "2025-01-31T02:00:00+02:00"}},
        *({"call": name} for name in ("later", "frame", "mistake", "refusal")),
    ]
    tax, moments, later, frame, *errors = outputs(python_oracle(tmp_path, files, "old/shop/till.py:*"), inputs)
    assert (tax, later) == (Decimal("0.3000000000000000000003"), 1)
    assert moments == ["2025-01-31T02:00:00+02:00", "2025-01-31T02:00:00", "2025-01-31T00:00:00Z"]
    assert frame == [
        [{"shop": shop, "cents": cents, "on": "2025-01-31T00:00:00"} for shop, cents in (("a", 1), ("b", None))],
        {"a": 4, "b": 0},
        [{"shop": "a", "cents": 3}, {"shop": "b", "cents": None}],
        [1, {"$float": "NaN"}, 3],
    ]
    assert [each["error"]["kind"] for each in errors] == ["TypeError (crash)", "TypeError"]


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_a_case_that_ends_the_process_is_a_fault_and_the_rest_are_answered(tmp_path, sandbox):
    files = {"old/code.py": "import os\ndef f(n):\n    open('seen', 'x')\n    return n or os._exit(0)"}
    got = outputs(python_oracle(tmp_path, files, "old/code.py:f", sandbox=sandbox), [{"n": 1}, {"n": 0}, {"n": 2}])
    assert got == [1, {"fault": "The harness crashed (exit code 1)."}, 2]


@pytest.mark.parametrize(
    ("path", "code", "said"),
    [
        ("new/code.py", None, "new/code.py is not there yet"),
        ("new/code.py", "import no_such_module", "no_such_module"),
        pytest.param("new/code.js", "export const f = (", "SyntaxError", marks=needs("node")),
        pytest.param("new/code.pl", "sub f {", "curly", marks=needs("perl")),
        pytest.param("new/code.php", "<?php exit(0);", "exits while it loads", marks=needs("php")),
    ],
)
def test_a_port_that_does_not_load_never_agrees_with_a_refusal(tmp_path, path, code, said):
    files = {"old/code.py": "def f(): raise ValueError"} | ({path: code} if code else {})
    project = side_project(f'{{ call = "old/code.py:f", {PYTHON} }}', f'{{ call = "{path}:f" }}', files)
    evidence = verify_files(project, tmp_path)
    assert evidence.verdict == "fail"
    assert said in evidence.log


@needs("node")
def test_imported_modules_start_afresh_and_a_script_needs_no_exports(tmp_path):
    files = {
        "old/main.mjs": (
            "import { next } from './ids.mjs'; import legacy from './legacy.js'; import lib from 'lib';\n"
            "export const f = async () => [next(), legacy.next(), lib, (await import('./ids.mjs')).next()];\n"
            "export const stuck = () => new Promise(() => {});"
        ),
        "old/ids.mjs": "let n = 0; export const next = () => ++n;",
        "old/legacy.js": "const seen = require('./seen.json'); exports.next = () => seen.push(1);",
        "old/seen.json": "[]",
        "old/script.js": "function twice(n) { return 2 * n }",
        "node_modules/lib/package.json": '{"exports": {"import": "./index.mjs"}}',
        "node_modules/lib/index.mjs": "export default 'lib';",
    }
    oracle = oracle_of(tmp_path / "a", side_project('{ call = "old/main.mjs:*" }', '"true"', files))
    first, stuck, second = outputs(oracle, [{"call": "f"}, {"call": "stuck"}, {"call": "f"}])
    assert first == second == [1, 1, "lib", 2]
    assert "never settled" in stuck["fault"]
    oracle = oracle_of(tmp_path / "b", side_project('{ call = "old/script.js:twice" }', '"true"', files))
    assert outputs(oracle, [{"n": 4}]) == [8]


@needs("node")
@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("const text = `\nexport const f = 1`;", "\nexport const f = 1"),
        ("const text = await 'late';", "late"),
        ("import { sep as text } from 'node:path'\nlet other\nexport { other as default }\n[other] = [1]", "/"),
    ],
)
def test_a_module_means_the_same_however_it_is_run_again(tmp_path, code, text):
    files = {"old/a.mjs": f"{code}\nlet n = 0;\nexport const f = () => [++n, text];"}
    oracle = oracle_of(tmp_path, side_project('{ call = "old/a.mjs:f" }', '"true"', files))
    assert outputs(oracle, [{}, {}]) == [[1, text]] * 2


@needs("perl")
def test_perl_lists_and_package_variables(tmp_path):
    code = (
        "use feature 'state'; our @seen; sub pushed { push @seen, 1 } sub counted { state $n = 0; ++$n }\n"
        "sub one { my @found = (1); return @found; }\nsub named { my %given = @_; $given{qty} }\n"
        "sub pid { $$ + 0 }\nsub bracketed { my @found = (1); return(@found) }\nsub last_ { my @found = (1); @found }"
    )
    oracle = oracle_of(tmp_path, side_project('{ call = "old/code.pl:*" }', '"true"', {"old/code.pl": code}))
    calls = [{"call": name} for name in ("pid", "pid", "pushed", "pushed", "counted", "counted")]
    calls += [{"call": name} for name in ("one", "bracketed", "last")]
    pid, same_pid, *got = outputs(oracle, [*calls, {"call": "named", "qty": 4}])
    assert got == [1, 1, 1, 1, [1], [1], [1], 4]
    assert pid == same_pid


@needs("php")
def test_the_frozen_dates_of_php_are_those_of_php(tmp_path):
    code = (
        "<?php date_default_timezone_set('Europe/Berlin'); function f($text) {"
        " $at = strtotime($text, 1706693415); return [$at, date('c T', $at), gmdate('r T', $at)]; }"
    )
    harness = (
        "<?php require 'new/code.php'; while ($line = fgets(STDIN)) { $case = json_decode($line);"
        " echo json_encode(['id' => $case->id, 'output' => f($case->input->text)]), PHP_EOL; }"
    )
    texts = (
        "now|+1 month|last day of next month|monday next week|tomorrow|noon|10:30|March 5|5 March 10:00|2024-02-30|"
        "2024-03|@86400|nonsense||10:00 +02:00|first friday of May|2025-01-01 +3 weekdays|-90 minutes|friday|12/31/2024"
    )
    files = {"old/code.php": code, "new/code.php": code, "new/harness.php": harness}
    inputs = [{"text": text} for text in texts.split("|")]
    project = side_project('{ call = "old/code.php:f" }', '"php new/harness.php"', files, inputs)
    evidence = verify_files(project, tmp_path)
    assert (evidence.verdict, evidence.mismatches) == ("pass", [])


@needs("php")
def test_a_connection_made_while_the_code_loads_sees_only_its_own_case(tmp_path):
    database = 'database = { engine = "sqlite", schema = "schema.sql" }'
    python = (
        "import os, sqlite3\ndb = sqlite3.connect(os.environ['DATABASE_URL'].removeprefix('sqlite://'))\n"
        "def add(n):\n    with db:\n        db.execute('insert into t values (?)', [n])\n"
        "    return db.execute('select sum(n) from t').fetchone()[0]"
    )
    php = (
        "<?php $db = new PDO('sqlite:' . substr(getenv('DATABASE_URL'), 9));"
        'function add($n) { global $db; $db->exec("insert into t values ($n)");'
        " return $db->query('select sum(n) from t')->fetchColumn(); }"
    )
    files = {"old/code.py": python, "new/code.php": php, "schema.sql": "create table t (n integer)"}
    sides = [f'{{ call = "{path}:add", {database} }}' for path in ("old/code.py", "new/code.php")]
    inputs = [{"n": 1}, {"n": 2, "tables": {"t": [{"n": 40}]}}, {"n": 3}]
    evidence = verify_files(side_project(*sides, files, inputs), tmp_path)
    assert (evidence.verdict, evidence.counts.exact) == ("pass", 3), (evidence.log, evidence.mismatches)
    assert "42" in evidence.examples[1].old
