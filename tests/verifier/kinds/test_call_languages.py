"""What `call` promises, in each of its languages. One batch a language answers every test."""

from decimal import Decimal

import pytest

from tests.support.sides import answers, needs, oracle_of, side_project
from tests.verifier.kinds import call_samples

pytestmark = pytest.mark.slow

LANGUAGES = {
    "python": ("python3", "old/shop.py", call_samples.PYTHON),
    "python2": ("python2.7", "old/shop.py", call_samples.PYTHON),
    "commonjs": ("node", "old/shop.js", call_samples.COMMON_JS),
    "esm": ("node", "old/shop.js", call_samples.ES_MODULE),
    "typescript": ("node", "old/shop.ts", call_samples.TYPESCRIPT),
    "perl": ("perl", "old/Shop.pm", call_samples.PERL),
    "php": ("php", "old/shop.php", call_samples.PHP),
    "java": ("java", "old/src/shop/Shop.java", call_samples.JAVA),
}
PLAIN = "noisy refuse refuse_own refuse_mapped crash divide incomplete leave now values opaque absent"
INPUTS = {
    **{name: {"call": name} for name in PLAIN.split()},
    **{f"{name} {turn}": {"call": name} for name in ("count", "luck") for turn in range(3)},
    "positional": {"call": "price", "args": [3, 4]},
    "named": {"call": "price", "qty": 4, "unit_price": 3},
    "both": {"call": "price", "args": [3], "kwargs": {"qty": 4}},
    "misnamed": {"call": "price", "qty": 4, "unit_price": 3, "colour": 1},
    "whole": {"call": "whole", "qty": 4},
    "same": {"call": "same", "args": [['é🎉\n"\\\x00', 1.5, None, {"a": [True]}, {"$decimal": "1.25"}]]},
    "push": {"call": "push", "args": [[1, 2]]},
    "push by name": {"call": "push", "items": [1, 2]},
    "push, then refuse": {"call": "push_then_refuse", "args": [[1]]},
    "no object": 5,
}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=needs("esbuild" if name == "typescript" else program))
        for name, (program, _, _) in LANGUAGES.items()
    ],
)
def got(request, tmp_path_factory):
    program, path, code = LANGUAGES[request.param]
    old = f'{{ call = "{path}:*", with = "{program}", errors = {{ "closed on" = "closed" }} }}'
    other = "new/shop.py" if program == "perl" else "new/shop.pl"
    oracle = oracle_of(tmp_path_factory.mktemp("call"), side_project(old, f'{{ call = "{other}:*" }}', {path: code}))
    return dict(zip(INPUTS, answers(oracle, INPUTS.values()), strict=True))


def test_arguments_go_by_position_by_name_or_as_one_object(got):
    assert [got[name] for name in ("positional", "named", "both")] == [{"output": 12}] * 3
    assert got["whole"] == {"output": 5}
    assert got["same"] == {"output": [*INPUTS["same"]["args"][0][:-1], Decimal("1.25")]}


def test_values_that_json_lacks_read_the_same_in_every_language(got):
    assert got["values"] == {
        "output": {
            **{"sum": Decimal("0.30000000000000004"), "long": 2**62 + 1, "nan": {"$float": "NaN"}},
            **{"text": "é🎉", "bytes": {"$bytes": "/wA="}, "yes": True, "none": None, "day": "2025-01-31"},
            **{"object": {"cents": 5}, "lazy": [1, 2], "set": [9, 10]},
        }
    }


def test_changed_arguments_are_compared_also_after_an_error(got):
    assert got["push"] == {"output": {"returned": 3, "changed_args": {"args": [[1, 2, 3]]}}}
    assert got["push by name"] == {"output": {"returned": 3, "changed_args": {"items": [1, 2, 3]}}}
    assert got["push, then refuse"] == {"output": {"raised": "refused", "changed_args": {"args": [[1, 3]]}}}


def test_a_refusal_has_one_kind_in_every_language_and_a_crash_another(got):
    kinds = {name: got[name]["error"]["kind"] for name in ("refuse", "refuse_own", "refuse_mapped", "crash", "divide")}
    assert list(kinds.values()) == ["refused", "OutOfStock", "closed", "crash", "arithmetic"]
    assert [got[name]["error"]["thrown"] for name in ("refuse", "refuse_own", "crash")] == [True, True, False]
    assert got["leave"]["error"]["kind"] == "exit"


def test_what_cannot_be_run_or_captured_is_a_fault_that_says_why(got):
    assert "no" in got["incomplete"]["fault"].lower() and "such" in got["incomplete"]["fault"].lower()
    assert "cannot be compared" in got["opaque"]["fault"]
    assert "`absent`" in got["absent"]["fault"]
    assert "colour" in got["misnamed"]["fault"]
    assert '{"args"' in got["no object"]["fault"]


def test_every_case_starts_from_the_same_state_time_and_luck(got):
    assert [got[f"count {turn}"] for turn in range(3)] == [{"output": 1}] * 3
    assert got["now"] == {"output": [1741944413, "2025-03-14"]}
    assert got["luck 0"]["output"] == got["luck 1"]["output"] == got["luck 2"]["output"]


def test_what_the_code_prints_is_no_answer(got):
    assert got["noisy"] == {"output": 7}
