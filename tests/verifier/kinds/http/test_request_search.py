"""What search makes of a request, and which differences it holds against a port."""

import json
from random import Random

import pytest

from likewise.verifier.kinds.http.knowledge import HttpKnowledge
from likewise.verifier.kinds.input_knowledge import InputContext

OK = {"status": 200, "headers": {}, "json": [1]}
STOCK = {"status": 404, "headers": {}}
WORDED = {"status": 404, "headers": {}, "json": {"error": "no route"}}


@pytest.fixture
def knowledge():
    return HttpKnowledge(InputContext(["a.py"], lambda _: "if qty >= 25:", ["a.py"], [], []))


def answer(*responses):
    return json.dumps({"output": {"responses": responses}})


def test_what_frameworks_treat_differently_is_tried_first_and_then_the_codes_constants(knowledge):
    made = knowledge.variations({"requests": [{"path": "/items?qty=3"}]}, answer(OK), Random(0))
    tried = [f"{request.get('method', 'GET')} {request['path']}" for each in made for request in each["requests"][:1]]
    first = ["GET /items/?qty=3", "POST /items?qty=3", "GET /items?qty=3&qty=4", "GET /items?qty=", "GET /items"]
    assert tried[:5] == first
    assert {"GET /items?qty=24", "GET /items?qty=25", "DELETE /items?qty=3"} <= set(tried)


def test_a_forms_fields_are_varied_and_what_they_stored_is_read(knowledge):
    case = {"requests": [{"method": "POST", "path": "/", "body": "a=1&b=2"}, {"path": "/all"}]}
    made = [each["requests"] for each in knowledge.variations(case, answer(OK, OK), Random(0))]
    assert [{"method": "POST", "path": "/", "body": "b=2"}, {"path": "/all"}] in made


@pytest.mark.parametrize(
    ("old", "new", "paths", "is_unusual"),
    [
        (answer(OK, STOCK), answer(OK, WORDED), ["responses.*.json"], True),
        ('{"error": {"kind": "status 404"}}', answer(WORDED), [""], True),
        (answer(OK, WORDED), answer(OK, STOCK), ["responses.*.json"], False),
        (answer(OK, STOCK), answer(OK, OK), ["responses.*.status"], False),
        (answer(OK, STOCK), answer(OK | {"json": [2]}, WORDED), ["responses.*.json.*", "responses.*.json"], False),
        (answer(OK, STOCK), answer(OK | {"json": [2]}, WORDED), ["responses.*.json"], True),  # a rule hides the other
    ],
)
def test_only_the_wording_of_a_frameworks_page_is_excused(knowledge, old, new, paths, is_unusual):
    assert bool(knowledge.doubt({}, old, new, paths)) == is_unusual


def test_a_500_or_a_php_warning_is_a_crash_and_a_404_is_meant(knowledge):
    warned = {"status": 200, "body": '<b>Warning</b>:  Undefined array key "a" in <b>x.php</b> on line <b>3</b>'}
    assert knowledge.crash(answer(OK, {"status": 500})) == "status 500"
    assert knowledge.crash(answer(warned)) == "PHP prints a warning"
    assert knowledge.crash('{"error": {"kind": "status 404"}}') == ""


def test_shrinking_leaves_a_whole_method_and_path(knowledge):
    assert knowledge.repaired({"requests": [{"method": "OST"}]}) is None
    assert knowledge.repaired({"requests": [{"path": "users/"}]}) == {"requests": [{"path": "/users/"}]}
