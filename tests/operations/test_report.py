"""A known run, whose figures are worked out in the comments."""

import csv
import io
import json

import pytest

from likewise.coder import model_calls
from likewise.compare.evidence import Strength
from likewise.infra.postgres.database import as_json
from likewise.llm.chat import ModelReply, Step, Usage
from likewise.operations.report import percent, summarise
from likewise.operations.reporting import report
from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import NewRollout
from likewise.runs import attempts, specs, tasks
from likewise.spec.brief import Judgement
from likewise.spec.claims import Citation, Claim, ClaimStatuses, Spec
from likewise.threads import audit
from tests.support.oncall import Console
from tests.support.operating import likewise
from tests.support.stored_runs import open_review, store_run

ALL = ["observed", "covered", "migrated", "verified"]


def tried(tx, task, *verdicts, author=None, claims=()):
    for number, verdict in enumerate(verdicts, 1):
        new = attempts.NewAttempt(number=number, spec_version=1, parent="p", patch=b"", files=[], author=author)
        attempts.add(tx, task, new)
        earned = [ClaimStatuses(claim=f"c{place}", statuses=statuses) for place, statuses in enumerate(claims)]
        tx.execute(
            "UPDATE attempts SET verdict = %s, standings = %s WHERE task_id = %s AND number = %s",
            (verdict, as_json(earned), task, number),
        )


def specified(tx, task, version=1, claims=()):
    specs.add(tx, task, specs.SpecVersion(version=version, spec=Spec(claims=claims), strength=Strength(), uncited=[]))


def reviewed(tx, task, status, tier, waited_s):
    review = open_review(tx, task, tier=tier, age_s=waited_s)
    tx.execute("UPDATE reviews SET status = %s, closed_at = now() WHERE id = %s", (status, review))


def rolled_back(tx, run, task, tier, withdrawn=False):
    names = dict.fromkeys(("id", "name", "flag", "slot", "commit"), task)
    rollouts.create(tx, NewRollout(run_id=run, thread_id=task, tier=tier, policy=RolloutPolicy(), **names))
    tx.execute("UPDATE rollouts SET status = 'rolled_back', withdrawn = %s WHERE id = %s", (withdrawn, task))


def called(tx, task, role, tokens_in, cached, tokens_out, usd):
    reply = ModelReply(usage=Usage(input_tokens=tokens_in, cached_tokens=cached, output_tokens=tokens_out))
    model_calls.add(tx, task, Step("t", role, 1, 1), model_calls.Turn(0, reply), model="m", replayed=None, usd=usd)


@pytest.fixture
def run(database):
    with database.transaction() as tx:
        run, ids = store_run(tx, "easy", "approved", "rejected", "handed_in", "stuck", "unstarted")
        easy, approved, rejected, handed_in, stuck, _ = ids.values()
        for task, tier in ((easy, "low"), (approved, "medium"), (rejected, "high"), (handed_in, "high")):
            specified(tx, task)
            tasks.set_tier(tx, task, tier)
            tasks.set_status(tx, task, "done")
        tasks.set_status(tx, stuck, "paused")

        tried(tx, easy, "pass", claims=[ALL, ALL])
        tried(tx, approved, "fail", "pass", claims=[ALL, ["inferred", "approved", "migrated"]])
        tried(tx, rejected, "pass", "fail", "pass", claims=[ALL])
        tried(tx, handed_in, "fail", "fail", "fail", "fail", "pass", author="an engineer")
        tried(tx, stuck, "fail", "inconclusive", claims=[ALL, ALL, ALL])  # of a spec that has been replaced since
        specified(tx, stuck)
        specified(tx, stuck, 2, [Claim(id="a", text="a", citations=[Citation(path="p", quote="q", first=1)])])

        reviewed(tx, approved, "approved", "medium", 60)
        reviewed(tx, rejected, "rejected", "medium", 120)
        reviewed(tx, rejected, "approved", "high", 600)
        reviewed(tx, handed_in, "approved", "high", 3600)
        reviewed(tx, handed_in, "void", "high", 99_999)
        open_review(tx, stuck, kind="escalation", age_s=99_999)
        rolled_back(tx, run, rejected, "low")
        rolled_back(tx, run, handed_in, "high", withdrawn=True)

        called(tx, easy, "spec", 1000, 0, 100, 0.25)
        called(tx, easy, "coder", 2000, 500, 200, 0.5)
        called(tx, approved, "coder", 3000, 1500, 300, 0.75)

        other = store_run(tx, "other")[1]["other"]
        tried(tx, other, "pass")
        reviewed(tx, other, "rejected", "low", 5)
        called(tx, other, "judge", 7, 7, 7, 7)
    return run


def test_the_figures_of_a_known_run(ctx, run):
    figures = report(ctx, run).model_dump()

    assert figures["tasks"] == {"waiting": 1, "running": 0, "paused": 1, "rolling_out": 0, "done": 4, "cancelled": 0}
    # First passes at attempts 1, 2, 1 and 5: the median is (1 + 2) / 2, the mean 9 / 4.
    spread = {1: 2, 2: 1, 5: 1}
    assert figures["attempts"] == {
        "passed": 4,
        "not_passed": 1,
        "median": 1.5,
        "mean": 2.25,
        "tasks_by_attempts": spread,
    }
    assert figures["tiers"] == {
        "low": {"tasks": 1, "share": 0.25, "rejections": 0, "rollbacks": 1},
        "medium": {"tasks": 1, "share": 0.25, "rejections": 1, "rollbacks": 0},
        "high": {"tasks": 2, "share": 0.5, "rejections": 0, "rollbacks": 0},
    }
    # Waits of 60, 120, 600 and 3600 s. The 95th percentile is at place 0.95 * 3 = 2.85: 600 + 0.85 * 3000.
    assert figures["approval_wait"] == pytest.approx({"decided": 4, "open": 1, "median_s": 360, "p95_s": 3150})
    stages = {**figures["spend_by_stage"], "all": figures["spend"]}
    assert {name: (s["calls"], s["tokens"], s["cached_tokens"], s["usd"]) for name, s in stages.items()} == {
        "spec": (1, 1100, 0, 0.25),
        "coder": (2, 5500, 2000, 1.25),
        "all": (3, 6600, 2000, 1.5),
    }
    # Of four done, one was rejected and one handed in. An approval is no change.
    assert figures["no_human_change"] == {"tasks": 2, "of": 4, "share": 0.5}
    # 2 + 2 + 1 claims with a last attempt, and the one of the new spec, which is only observed.
    assert figures["claims"] == 6
    earned = {"inferred": 1, "observed": 5, "approved": 1, "covered": 4, "migrated": 5, "verified": 4}
    assert figures["claims_by_status"] == earned


def test_a_run_with_no_work_has_no_made_up_figure(ctx):
    with ctx.db.transaction() as tx:
        run, _ = store_run(tx)

    figures = report(ctx, run)

    assert (figures.attempts.median, figures.approval_wait.p95_s, figures.no_human_change.share) == (None, None, None)
    assert summarise(figures) == ["Tasks: none yet.", "Rejections: 0. Rollbacks: 0."]


def test_a_share_never_rounds_to_all_or_none():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "1%", "50%", "99%", "100%"]


def test_table_json_and_csv_agree(settings, run):
    table = likewise(settings, "report", run)
    document = json.loads(likewise(settings, "report", run, "--json"))
    cells = dict(csv.reader(io.StringIO(likewise(settings, "report", run, "--csv"))))

    assert "Wait for a decision: median 6 min" in table
    assert "$1.25" in table
    assert document["spend_by_stage"]["coder"]["usd"] == float(cells["spend_by_stage.coder.usd"]) == 1.25
    assert cells["attempts.tasks_by_attempts.5"] == "1"


def test_the_whole_audit_record_exports_with_formulas_as_text(settings, database, run):
    with database.transaction() as tx:
        audit.record(tx, "=cmd", "task.retried", run_id=run, thread_id="task_1", reason='=HYPERLINK("x"),\n税')
        for _ in range(1000):
            audit.record(tx, "someone", "run.paused", run_id=run, thread_id=run)
        audit.record(tx, "someone", "token.created")

    exported = likewise(settings, "audit", "--run", run, "--csv")
    first, *rest = csv.DictReader(io.StringIO(exported.removeprefix("\ufeff")))
    items = json.loads(likewise(settings, "audit", "--json"))["items"]

    assert (first["actor"], first["task"], first["reason"]) == ("'=cmd", "task_1", '\'=HYPERLINK("x"),\n税')
    assert [entry["task"] for entry in rest] == [""] * 1000
    assert (len(items), items[0]["reason"]) == (1002, '=HYPERLINK("x"),\n税')


def test_an_attempt_that_the_judge_vetoed_has_not_passed(ctx):
    with ctx.db.transaction() as tx:
        run, ids = store_run(tx, "vetoed")
        tried(tx, ids["vetoed"], "pass", "pass")
        attempts.set_judgement(tx, ids["vetoed"], 1, Judgement(finding="veto"))
    assert report(ctx, run).attempts.tasks_by_attempts == {2: 1}


def test_tasks_that_never_passed_count_towards_the_attempts(ctx):
    with ctx.db.transaction() as tx:
        run, ids = store_run(tx, "easy", "hard", "harder")
        tried(tx, ids["easy"], "pass")
        tried(tx, ids["hard"], *["fail"] * 4)
        tried(tx, ids["harder"], *["fail"] * 6)

    figures = report(ctx, run)

    assert "Attempts until a pass: median at least 4, over 3 tasks." in summarise(figures)
    assert (figures.attempts.median, figures.attempts_without_pass) == (1, {4: 1, 6: 1})
    page = Console(ctx).text(f"/runs/{run}")
    assert "at least 4median of 3 tasks, 2 with no pass" in page and "no pass after 6" in page


def test_cost_says_how_many_tokens_it_leaves_out(ctx, settings):
    with ctx.db.transaction() as tx:
        run, ids = store_run(tx, "a")
        called(tx, ids["a"], "spec", 1000, 0, 100, 2)
        called(tx, ids["a"], "coder", 5000, 0, 500, None)
    console = Console(ctx)

    shown = [likewise(settings, "report", run), likewise(settings, "show", ids["a"])]
    shown += [console.text(f"/runs/{run}"), console.text(f"/tasks/{ids['a']}")]

    assert ["$2.00, plus 5,500 tokens with no price" in " ".join(text.split()) for text in shown] == [True] * 4
