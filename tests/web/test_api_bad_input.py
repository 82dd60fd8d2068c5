import copy
import json
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from likewise.access.people import ROLES
from likewise.spec.claims import Question
from likewise.web.gate import MAX_BODY_BYTES
from tests.support.api import Api, Scene, decide, refusal
from tests.support.fuzzing import seeded

# As JSON text, since Python's own values cannot spell them all.
NASTY = [
    r'"a\u0000b"',
    r'"\ud800"',
    json.dumps("x" * 30_000),
    r'{"\u0000": 1, "\udfff": 2}',
    "NaN",
    "1e999999999",
    "9" * 5000,
    str(2**63),
    "[" * 5000 + "]" * 5000,
    "null",
]
NASTY_IN_AN_ADDRESS = ["%00", "%ED%A0%80%FF%0D%0A%25s", "9" * 18, "9" * 5000, "NaN", "%C2%B2"]


@pytest.fixture
def root(ctx):
    return Api(ctx).person("root", *ROLES)


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path)


@pytest.fixture
def real_ids(scene, root):
    review = scene.release(needs=99)
    trial = root.post(f"/v1/reviews/{review.id}/trials", json={"input": 1}).json()
    return {"runs": scene.run.id, "tasks": review.task_id, "reviews": review.id, "trials": trial["id"]}


def filled(path, real_ids):
    return re.sub(r"{.*?}", real_ids.get([*path.split("/"), ""][2], "x"), path)


def test_errors_of_the_framework_are_problem_documents_too(root, scene):
    approve = f"/v1/reviews/{scene.release().id}/approve"

    assert refusal(root.get("/v1/nothing")) == refusal(root.get("/v1/runs/nothing")) == (404, "not_found")
    assert refusal(root.get("/docs")) == (404, "not_found")
    assert refusal(root.delete("/v1/runs")) == (405, "method_not_allowed")
    assert refusal(root.get("/v1/runs?limit=1001")) == (422, "bad_input")
    assert refusal(root.get("/v1/runs?after=abc")) == refusal(root.get("/v1/reviews?after=7")) == (422, "bad_cursor")
    for body in (b"{", b"\xff", b'{"digest": NaN}', b'{"digest": "a", "digest": "b"}'):
        assert refusal(root.post(approve, content=body)) == (400, "bad_json")
    assert "`digest`: Field required" in root.post(approve, json={}).json()["detail"]
    assert "Content-Type" in root.post(approve, data={"digest": "a"}).json()["detail"]


def test_a_body_over_the_limit_is_refused_whether_or_not_it_declares_its_length(root):
    body = b" " * (MAX_BODY_BYTES + 1)
    declared = root.build_request("POST", "/v1/runs", content=body)
    undeclared = root.build_request("POST", "/v1/runs", content=body)
    del undeclared.headers["Content-Length"]
    assert refusal(root.send(declared)) == refusal(root.send(undeclared)) == (413, "too_large")


def test_nul_and_lone_surrogates_in_a_reason_are_stored_as_replacement_characters(root, scene):
    review = scene.release()
    root.post(f"/v1/reviews/{review.id}/reject", content=json.dumps({"digest": review.digest, "reason": "a\0b\ud800"}))
    assert root.get(f"/v1/reviews/{review.id}").json()["decisions"][0]["reason"] == "a\ufffdb\ufffd"


def spoiled(body):
    """The body as JSON text, with each of its values in turn replaced by each nasty one."""

    def places(value, path):
        yield path
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield from places(value[key], (*path, key))

    for *way, last in places(body, (0,)):
        holder = whole = [copy.deepcopy(body)]
        for key in way:
            holder = holder[key]
        holder[last] = "@"
        yield from (json.dumps(whole[0]).replace('"@"', nasty) for nasty in NASTY)


@pytest.mark.slow
def test_no_nasty_value_in_any_field_of_a_valid_body_gives_a_500(root, scene):
    review = scene.release(needs=99)
    scene.read(lambda tx: tx.execute("UPDATE reviews SET kind = 'escalation'"))
    scene.attempt(verdict="fail", differing={"c1": ('{"output": {"a": 1}}', '{"output": {"a": 2}}')})
    asking = scene.review("escalation", trouble="budget", questions=[Question(id="q", text="Why?")])
    answer = {
        "answers": {"q": "So."},
        "rulings": [{"claim": "double", "action": "correct", "text": "Thrice."}],
        "waivers": [{"cases": ["c1"], "paths": ["a"], "reason": "Known."}],
        "guidance": "Go.",
        "cases": [1],
        "budget": {"tokens": 9_000_000},
    }
    run = {
        "repo": str(scene.repo),
        "ref": "HEAD",
        "config": "likewise.toml",
        "on_behalf_of": "a",
        "builds_on": scene.run.id,
    }
    valid = {
        "/v1/runs": run,
        f"/v1/reviews/{review.id}/approve": {"digest": review.digest, "reason": "Yes.", "confirmed": ["Step"]},
        f"/v1/reviews/{review.id}/reject": {"digest": review.digest, "reason": "No.", "target": "spec"},
        f"/v1/reviews/{review.id}/trials": {"input": 1},
        f"/v1/reviews/{asking.id}/answer": {"digest": asking.digest, **answer},
        "/v1/reviews/approve": {"reviews": [{"id": review.id, "digest": review.digest}]},
        f"/v1/tasks/{review.task_id}/hand-in": {"commit": "HEAD", "reason": "Mine."},
    }
    reopen = "DELETE FROM decisions; DELETE FROM budgets; UPDATE reviews SET status = 'open'"
    for path, body in valid.items():
        assert root.post(path, json=body).is_success, path
        for text in spoiled(body):
            scene.read(lambda tx: tx.execute(reopen))
            assert root.post(path, content=text).status_code < 500, (path, text[:300])
    assert root.get(f"/v1/reviews/{asking.id}").is_success
    assert decide(root, review, "reject", reason="Still works.").status_code in (200, 409)


@pytest.mark.slow
def test_no_nasty_value_in_any_path_or_query_gives_a_500(root, real_ids):
    for path, methods in root.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            queries = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            for nasty in NASTY_IN_AN_ADDRESS:
                addresses = [f"{filled(path, real_ids)}?{name}={nasty}" for name in queries]
                for address in addresses + [re.sub(r"{.*?}", nasty, path)] * ("{" in path):
                    response = root.request(method, address, json={"reason": "Why."})
                    assert response.status_code < 500, (method, address[:200])


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_answer_that_breaks_the_schema(root, real_ids):
    schema = schemathesis.openapi.from_dict(root.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        fuzz(root, operation, st.one_of(modes), real_ids)


def fuzz(client, operation, cases, real_ids):
    @hypothesis_settings(
        max_examples=seeded.max_examples // 25,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.booleans())
    def send(case, exists):
        sent = case.as_transport_kwargs(base_url="http://likewise")
        url = filled(operation.path, real_ids) if exists else sent["url"]
        body = json.dumps(sent["json"]) if "json" in sent else None
        query = {
            name: str(value).encode(errors="replace").decode() for name, value in dict(sent["params"] or {}).items()
        }
        response = client.request(operation.method, url, params=query, content=body)
        assert response.status_code < 500
        if response.status_code < 400 and response.headers.get("Content-Type") == "application/json":
            operation.validate_response(response, case=case)

    send()
