import json
import re
from unittest.mock import Mock

import psycopg
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from likewise.base.bundled import bundled
from likewise.base.errors import BadInput, Conflict, Fault, NotFound
from likewise.cli.client import open_client
from likewise.operations.stall_causes import REMEDIES
from likewise.threads import audit, threads
from tests.support.api import Api
from tests.support.engine import NO_MODEL, Engine, project
from tests.support.operating import likewise
from tests.support.stored_runs import open_review, store_run


@pytest.fixture
def client(settings):
    with open_client(settings) as client:
        yield client


def scrape(client):
    families = text_string_to_metric_families(client.send("GET", "/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


@pytest.mark.slow
def test_restart_and_cancel_act_and_are_audited_with_their_reasons(ctx, settings, tmp_path):
    engine = Engine(ctx, tmp_path).start(project(("tax", "fees"), **NO_MODEL)).settle()
    first = engine.review("tax")

    likewise(settings, "restart", engine.task("tax").id, "--from", "generate", "--reason", "New style guide")
    likewise(settings, "cancel", engine.task("fees").id, "--reason", "Not needed")
    engine.settle()

    assert (engine.task("tax").attempts, engine.task("fees").status) == (2, "cancelled")
    assert engine.review("tax").id != first.id
    cancelled = json.loads(likewise(settings, "cancel", engine.run.id, "--reason", "Abandoned", "--json"))
    assert cancelled["status"] == "cancelled"
    assert [(entry.action, entry.reason) for entry in engine.read(audit.page)][1:] == [
        ("task.restarted", "New style guide"),
        ("task.cancelled", "Not needed"),
        ("run.cancelled", "Abandoned"),
    ]


def test_an_order_that_makes_no_sense_is_refused_and_leaves_no_trace(client, database):
    with database.transaction() as tx:
        run, ids = store_run(tx, "tax")
    why = {"reason": "Because"}
    refusals = [
        (f"/v1/runs/{run}/pause", {}, BadInput),
        (f"/v1/runs/{run}/pause", {"reason": " \n"}, BadInput),
        (f"/v1/tasks/{ids['tax']}/restart", {**why, "from": "verify"}, BadInput),
        ("/v1/stalled/retry", {**why, "cause": "review"}, BadInput),
        ("/v1/stalled/retry", {**why, "cause": "git_fault", "run": "run_none"}, NotFound),
        (f"/v1/tasks/{run}/retry", why, NotFound),
        (f"/v1/runs/{run}/resume", why, Conflict),
    ]

    for path, body, error in refusals:
        with pytest.raises(error):
            client.post(path, body)

    assert client.get("/v1/audit")["items"] == []


@pytest.mark.parametrize("error", [ZeroDivisionError("the cause"), psycopg.errors.DeadlockDetected("the cause")])
def test_a_bug_met_at_the_gate_is_a_500_with_its_cause_in_the_log(ctx, monkeypatch, caplog, error):
    monkeypatch.setattr("likewise.access.tokens.authenticate", Mock(side_effect=error))
    response = Api(ctx).client("a-token").get("/v1/stalled")

    assert (response.status_code, "the cause" in response.text) == (500, False)
    assert [record.exc_info[1] for record in caplog.records if record.exc_info] == [error]


def test_metrics_count_what_is_stalled_and_give_zero_for_the_rest(client, database):
    with database.transaction() as tx:
        _, ids = store_run(tx, "a", "b", "c")
        open_review(tx, ids["a"], age_s=7200)
        open_review(tx, ids["b"])
        threads.note_fault(tx, ids["c"], Fault("git_fault", "Refused."))
        tx.execute(
            "INSERT INTO budgets SELECT run_id, whose, 500, 1.5 FROM threads, unnest(ARRAY['', id]) whose LIMIT 2"
        )

    read = scrape(client)

    counts = {cause: read["likewise_stalled", cause] for cause in REMEDIES}
    assert counts == dict.fromkeys(REMEDIES, 0) | {"review": 2, "git_fault": 1}
    assert 7200 <= read["likewise_stalled_oldest_seconds", "review"] < 7800
    assert (read["likewise_tasks", "waiting"], read["likewise_workers",]) == (3, 0)
    assert (read["likewise_model_tokens_total",], read["likewise_model_usd_total",]) == (500, 1.5)


def test_the_alert_rules_name_only_real_metrics_and_causes(client):
    [group] = yaml.safe_load((bundled("docs") / "alerts.yml").read_text())["groups"]
    expressions = " ".join(rule["expr"] for rule in group["rules"])
    named = {cause for listed in re.findall(r'cause=~?"([^"]+)"', expressions) for cause in listed.split("|")}

    assert set(re.findall(r"likewise_\w+", expressions)) <= {name for name, *_ in scrape(client)}
    assert named == set(REMEDIES) - {"dependency"}


def test_the_runbook_has_one_entry_for_each_cause():
    assert re.findall(r"^### `(\w+)`$", (bundled("docs") / "runbook.md").read_text(), re.MULTILINE) == list(REMEDIES)
