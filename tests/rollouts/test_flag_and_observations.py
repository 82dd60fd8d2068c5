"""The built-in flag and posted observations, through the REST API."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from fastapi.testclient import TestClient

from likewise.access.tokens import create_token
from likewise.compare.evidence import Waiver
from likewise.rollouts import observations, rollouts
from likewise.rollouts.health import MAX_FAILURES
from likewise.rollouts.reconciler import reconcile
from likewise.runs import added_cases, findings
from likewise.wiring import build_app
from tests.support.canaries import built_in, compared
from tests.support.ofrep_schema import BULK, SINGLE

FLAGS = "/ofrep/v1/evaluate/flags"
FINE = [{"variant": "new"}] * 10


@pytest.fixture
def http(ctx, monkeypatch):
    monkeypatch.setattr("likewise_graphs.nodes.rolling_out._QUIET_S", 0)  # these tests post between a worker's turns
    secret = create_token(ctx, "shop", ["app", "oncall"], "test")[1]
    with TestClient(build_app(ctx), headers={"Authorization": f"Bearer {secret}"}) as client:
        yield client


def evaluate(http, key="main", user="ann", **request):
    response = http.post(f"{FLAGS}/{key}", **request or {"json": {"context": {"targetingKey": user}}})
    jsonschema.validate(response.json(), SINGLE[response.status_code])
    return response.json()


def bulk(http, etag="", **request):
    request = request or {"json": {"context": {"targetingKey": "ann"}}}
    response = http.post(FLAGS, headers={"If-None-Match": etag}, **request)
    if response.status_code != 304:
        jsonschema.validate(response.json(), BULK[response.status_code])
    return response


def post(http, items, flag="main", **fields):
    return http.post("/v1/observations", json={"id": uuid.uuid4().hex, "flag": flag, "items": items, **fields})


def rollout(http):
    return http.get("/v1/rollouts").json()["items"][-1]


def test_flag_follows_the_steps_from_shadow_to_promotion_and_back(engine, http):
    assert (evaluate(http)["errorCode"], bulk(http).json()) == ("FLAG_NOT_FOUND", {"flags": []})
    engine.start(built_in(steps=[0, 50, 100])).settle()
    assert evaluate(http)["value"] == "shadow"
    etag = bulk(http).headers["ETag"]
    assert (bulk(http, etag).status_code, bulk(http, f'"x", W/{etag}').content) == (304, b"")

    post(http, [compared(7, 21, 21, variant="shadow")] * 10)
    engine.settle()
    assert bulk(http, etag).json()["flags"] == [evaluate(http)]
    assert {evaluate(http, user=f"用户 {number}")["value"] for number in range(20)} == {"old", "new"}
    assert evaluate(http, json={})["errorCode"] == "TARGETING_KEY_MISSING"
    assert bulk(http, json={}).json()["flags"][0]["errorCode"] == "TARGETING_KEY_MISSING"

    for _ in range(2):
        post(http, FINE)
        engine.settle()
    assert (engine.status(), evaluate(http, content=b"")["value"]) == ("done", "new")
    assert post(http, [{"variant": "new", "error": True}] * 50).json()["counted"] == 0

    for _ in range(2):  # no worker is running, and asking twice does no harm
        answer = http.post(f"/v1/tasks/{engine.task().id}/rollback", json={"reason": "Totals look off."}).json()
        assert (answer["status"], answer["rolled_back_by"], evaluate(http)["value"]) == ("rolled_back", "shop", "old")
    assert engine.settle().task().replans == 1


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", "PARSE_ERROR"),
        (b"\xff", "PARSE_ERROR"),
        (b"[" * 100_000, "PARSE_ERROR"),
        (b"[]", "INVALID_CONTEXT"),
        (b'{"context": 5}', "INVALID_CONTEXT"),
        (b'{"context": {"targetingKey": 5}}', "INVALID_CONTEXT"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_evaluation_request_is_answered_in_the_protocols_form(http, body, code):
    assert evaluate(http, content=body)["errorCode"] == bulk(http, content=body).json()["errorCode"] == code


def test_repeated_batch_counts_once_even_when_sent_at_the_same_time(engine, http):
    engine.start(built_in(hold_s=3600)).settle()
    with ThreadPoolExecutor(6) as pool:
        receipts = list(pool.map(lambda number: post(http, FINE, id=f"batch-{number % 3}").json(), range(12)))

    assert sorted(receipt["counted"] for receipt in receipts) == [0] * 9 + [10] * 3
    [step] = rollout(http)["steps"]
    assert (step["samples"], step["action"], "s of the hold left" in step["reason"]) == (30, "hold", True)


def test_mismatch_turns_the_flag_off_at_once_and_late_batches_spare_the_next_release(engine, http):
    engine.start(built_in(steps=[100], hold_s=3600)).settle()
    first = evaluate(http)["metadata"]["rollout"]
    text = json.dumps({"id": "a", "flag": "main", "items": [compared(77, "OLD", "NEW")]})
    exact = text.replace('"OLD"', "0.10000000000000000001").replace('"NEW"', "0.1")

    assert http.post("/v1/observations", content=exact).json() == {"counted": 1, "repeated": False, "mismatches": 1}
    assert evaluate(http)["value"] == "old"
    engine.settle().approve().settle()
    assert http.post("/v1/observations", content=exact).json()["repeated"]
    assert post(http, [compared(77, 1, 2)], rollout=first).json()["counted"] == 0
    assert (evaluate(http)["value"], rollout(http)["steps"][0]["samples"]) == ("new", 0)


def test_mismatch_that_arrives_just_after_promotion_rolls_back(engine, http):
    engine.start(built_in(steps=[100])).settle()
    post(http, FINE)
    assert engine.settle().status() == "done"

    post(http, [compared(77, 155, 1)])
    assert (evaluate(http)["value"], engine.settle().review().kind) == ("old", "release")


def test_rules_hold_for_live_traffic_and_a_waiver_of_an_earlier_release_only_for_its_own_input(engine, http):
    config = {"verify": {"rules": [{"path": "trace", "ignore": True}]}, "review": {"approvals": {"medium": 1}}}
    engine.start(built_in(config=config, hold_s=3600)).settle()
    with engine.ctx.db.transaction() as tx:
        findings.add(tx, engine.run.id, engine.task().id, Waiver(cases=["c9"], paths=["total"], reason="Agreed."))
    engine.answer(cases=["8"]).settle().approve().settle()

    harmless = [
        compared(1, {"total": 1, "trace": 1}, {"total": 1, "trace": 2}),
        compared(9, {"total": 1}, {"total": 2}),
    ]
    assert post(http, harmless).json()["mismatches"] == 0
    assert post(http, [compared(8, {"total": 1}, {"total": 2})]).json()["mismatches"] == 1


def test_failing_inputs_are_bounded_in_number_and_age(engine, http):
    engine.start(built_in()).settle()
    post(http, [{"variant": "new", "error": True, "input": number} for number in range(100, 600)])
    engine.settle()
    assert len(engine.read(added_cases.of_task, engine.task().id)) == MAX_FAILURES

    with engine.ctx.db.transaction() as tx:
        tx.execute("UPDATE failing_inputs SET at = at - interval '8 days'")
    assert engine.read(observations.has_old)
    reconcile(engine.ctx.db, engine.ctx.settings, "watch")
    assert engine.read(observations.failures, rollout(http)["id"]) == []


def test_hostile_text_in_a_mismatch_wedges_nothing(engine, http):
    engine.start(built_in()).settle()
    odd = "\x00\ud800<b>[red]"
    body = {"id": odd, "flag": "main", "items": [compared({odd: odd}, {odd: odd}, {odd: 1}, task=odd)]}
    assert http.post("/v1/observations", content=json.dumps(body)).json()["mismatches"] == 1
    assert evaluate(http, content=json.dumps({"context": {"targetingKey": odd}}))["value"] == "old"
    assert engine.settle().review().kind == "release"


@pytest.mark.parametrize(
    ("item", "named"),
    [
        ({"variant": "canary"}, "variant"),
        ({"variant": "new", "eror": True}, "eror"),
        ({"variant": "new", "duration_ms": -1}, "duration_ms"),
        ({"variant": "new", "old": {"output": 1}}, "go together"),
        ({"variant": "new", "old": {"total": 1}, "new": {"total": 1}}, "inside `output`"),
        ({"variant": "shadow"}, "both codes run"),
    ],
)
def test_malformed_observation_is_refused_by_name(http, item, named):
    response = post(http, [item])
    assert (response.status_code, named in response.json()["detail"]) == (422, True), response.text


def test_slow_release_is_rolled_back(engine, http):
    engine.start(built_in(max_slowdown=2)).settle()
    post(http, [{"variant": "old", "duration_ms": 10}, {"variant": "new", "duration_ms": 50.5}] * 30)
    assert (rollout(http)["status"], "over 2 times as slow" in rollout(http)["reason"]) == ("rolled_back", True)


def test_another_project_cannot_take_a_flag_but_may_name_its_own(engine, http):
    owner = engine.start(built_in()).settle().task().id
    engine.repo = engine.repo.with_name("second")
    engine.start(built_in()).settle()
    assert "another project" in engine.thread().fault_message
    assert evaluate(http)["metadata"]["rollout"] == engine.read(rollouts.latest, owner).id

    engine.repo = engine.repo.with_name("third")
    engine.start(built_in(flag="shop/{task}")).settle()
    post(http, [compared(77, 1, 2)], flag="shop/main")
    assert [evaluate(http, key)["metadata"]["percent"] for key in ("main", "shop/main")] == [5, 0]


def test_run_wide_observations_name_their_task(engine, http):
    engine.start(built_in(("a", "b"), scope="run")).settle().approve(None).settle()
    assert post(http, [compared(77, 1, 2, task="c")], flag="run").status_code == 422
    post(http, [compared(77, 1, 2, task="b")], flag="run")
    assert (evaluate(http, "run")["value"], engine.settle().statuses()) == ("old", {"a": "done", "b": "paused"})


def test_rollback_says_why_there_is_nothing_to_take_back(engine, http):
    engine.start(built_in(config={"review": {"approvals": {"medium": 1}}})).settle()
    paths = [f"tasks/{engine.task().id}", f"runs/{engine.run.id}", "tasks/task_none", "runs/run_none"]
    answers = [http.post(f"/v1/{path}/rollback", json={"reason": "Why not."}).json() for path in paths]
    assert [answer["code"] for answer in answers] == ["no_traffic", "no_traffic", "not_found", "not_found"]
    assert engine.review().kind == "release"
