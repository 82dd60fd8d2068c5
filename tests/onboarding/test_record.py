import shutil
import sys
from pathlib import Path

import pytest

from likewise.base.errors import BadInput
from tests.onboarding.using import HTTP, inputs, likewise, project
from tests.support.sides import needs

pytestmark = pytest.mark.usefixtures("repo")

SHIP = """
def cost(items, zone="EU"):
    items.append(0)
    return tax(len(items))

def tax(net):
    return net
"""
SUITE = """
import datetime, decimal, unittest
from ship import cost, tax

class Tests(unittest.TestCase):
    def test_all(self):
        self.assertEqual(cost([1]), 2)
        cost([1])
        cost([decimal.Decimal("1.50"), datetime.date(2025, 1, 31)], zone="US")
        cost([object()])
        self.assertEqual(tax(7.0), 8)
"""


def record(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return likewise("cases", "record", "--", *command).stdout


@pytest.mark.parametrize(
    "python", [sys.executable, pytest.param("python2.7", marks=needs("python2.7"))], ids=["3", "2.7"]
)
def test_a_python_suites_calls_are_kept_as_they_were_made_though_it_fails(python):
    project('{ call = "ship.py:*" }', {"ship.py": SHIP, "test_ship.py": SUITE})
    said = record(python, "-m", "unittest", "test_ship")
    assert inputs() == [
        {"call": "cost", "args": [[1]]},
        {"call": "cost", "args": [[{"$decimal": "1.50"}, {"$date": "2025-01-31"}]], "kwargs": {"zone": "US"}},
        {"call": "tax", "args": [7.0]},
    ]
    for part in ("exited with 1", "1 repeats", "cannot hold (object)"):
        assert part in said


def test_each_task_gets_the_calls_to_its_own_function():
    tasks = '[[task]]\nname = "cost"\n[[task]]\nname = "tax"\n'
    project('{ call = "ship.py:{task}" }', {"ship.py": SHIP}, tasks)
    record(sys.executable, "-c", "import runpy; m = runpy.run_path('ship.py'); m['cost']([]); m['tax'](3)")
    assert (inputs("cost"), inputs("tax")) == ([{"args": [[]]}], [{"args": [3]}])


CALLS = "if (cost([1], undefined) !== 2) process.exit(1); cost([new Date(0)], 'US'); cost([() => 1]);"
BODY = "(items, zone) { return items.push(0); }"
ARROW = "(items, zone) => items.push(0);"
JAVASCRIPT = {
    "exports": ("ship.js", f"function cost{BODY}\nmodule.exports = {{ cost }};", "const { cost } = require('./ship');"),
    "assigned": ("ship.js", f"exports.cost = {ARROW}", "const { cost } = require('./ship');"),
    "whole": ("ship.js", f"module.exports = function cost{BODY}", "const cost = require('./ship');"),
    "module": ("ship.mjs", f"export const cost = {ARROW}", "import { cost } from './ship.mjs';"),
    "default": ("ship.mjs", f"const cost = {ARROW}\nexport default cost;", "import cost from './ship.mjs';"),
}


@pytest.mark.parametrize("style", JAVASCRIPT)
def test_a_javascript_scripts_calls_are_kept_however_the_code_is_exported(style):
    name, code, loading = JAVASCRIPT[style]
    copying = f"import('node:fs').then((fs) => fs.writeFileSync('copy', fs.readFileSync('{name}')));"
    project(f'{{ call = "{name}:cost" }}', {name: code, f"use_{name}": loading + CALLS + copying})
    assert "exited" not in record("node", f"use_{name}")
    assert inputs() == [{"args": [[1]]}, {"args": [[{"$datetime": "1970-01-01T00:00:00.000Z"}], "US"]}]
    assert Path("copy").read_text() == code


@pytest.mark.parametrize(
    ("side", "command", "said"),
    [
        ('{ call = "ship.py:cost" }', "true", "made no call to ship.py:cost"),
        ('{ call = "ship.py:cost" }', "no-such-program", "cannot be run"),
        (HTTP, "true", "only where `verify.old` is a `call`"),
    ],
)
def test_a_recording_that_gets_nothing_says_why(side, command, said):
    project(side)
    with pytest.raises(BadInput, match=said):
        likewise("cases", "record", "--", command)
    assert not Path("cases").exists()
