import uuid

import pytest

from likewise.compare.evidence import Waiver
from likewise.rollouts import rollout_steps, rollouts
from likewise.rollouts.observed_differences import settling
from likewise.rollouts.observed_differences.unsettled import job_key
from likewise.runs import added_cases
from tests.support.api import Api
from tests.support.canaries import built_in, compared
from tests.support.changes import FLAT, flat_port, with_change
from tests.support.engine import limits, ports

pytestmark = pytest.mark.slow

EXPLAINED = compared(60, 121, 77)


@pytest.fixture(autouse=True)
def _posts_come_between_a_workers_turns(monkeypatch):
    monkeypatch.setattr("likewise_graphs.nodes.rolling_out._QUIET_S", 0)


def awaiting_release(engine, **keys):
    files = {FLAT["patch"]: with_change()[FLAT["patch"]], **ports(flat_port(), flat_port())}
    return engine.start(built_in(files=files, config={"change": [FLAT]}, **keys)).settle()


def post(engine, *items):
    body = {"id": uuid.uuid4().hex, "flag": "main", "items": items}
    return Api(engine.ctx).person("shop", "app").post("/v1/observations", json=body).json()


def rollout(engine):
    return engine.read(rollouts.latest, engine.task().id)


def step(engine):
    return engine.read(rollout_steps.of_rollout, rollout(engine).id)[-1]


def test_an_explained_difference_holds_the_step_until_it_is_settled_and_then_counts_as_a_sample(engine, monkeypatch):
    awaiting_release(engine).approve().settle()
    assert post(engine, *[compared(1, 3, 3)] * 10, EXPLAINED)["mismatches"] == 0

    def disk_is_full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(settling, "open_oracle", disk_is_full)
        engine.settle()
        assert (step(engine).percent, step(engine).action, step(engine).tally.samples) == (5, "hold", 10)

    settling.settle(engine.ctx.db, engine.ctx.settings, job_key(rollout(engine).id))
    assert step(engine.settle()).percent == 100
    post(engine, *[EXPLAINED] * 10)
    assert engine.settle().status() == "done"

    post(engine, EXPLAINED)
    assert rollout(engine.settle()).status == "promoted"
    post(engine, compared(61, 123, -1))
    assert rollout(engine.settle()).status == "rolled_back"
    assert [case.input for case in engine.read(added_cases.of_task, engine.task().id)] == ["61"]


@pytest.mark.parametrize(
    "seen",
    [
        compared(20, 41, 77),
        compared(60, 5, 77),
        compared("sixty", 121, 77),
        {key: value for key, value in EXPLAINED.items() if key != "input"},
    ],
    ids=["where the change does nothing", "another old answer", "an input that cannot run", "no input"],
)
def test_a_difference_that_no_change_explains_rolls_back(engine, seen):
    awaiting_release(engine).approve().settle()
    post(engine, *[EXPLAINED] * 10, seen)
    settling.settle(engine.ctx.db, engine.ctx.settings, job_key(rollout(engine).id))
    assert (rollout(engine).taken_back, step(engine).percent, step(engine).tally.mismatches) == (True, 5, 1)


def test_no_live_input_is_stored_against_the_config_and_the_approver_is_told_what_follows(engine):
    assert "because `keep_inputs` is false" in awaiting_release(engine, keep_inputs=False).review().subject.effect
    assert post(engine.approve().settle(), EXPLAINED)["mismatches"] == 1


def test_a_waiver_holds_in_live_traffic_only_for_its_values(engine):
    engine.start(built_in(files=ports(flat_port()), config=limits(0, 0))).settle()
    engine.answer(waivers=[Waiver(cases=["c50"], paths=[""], reason="Flat")]).settle()
    assert [post(engine, compared(50, 101, new))["mismatches"] for new in (77, -1)] == [0, 1]
