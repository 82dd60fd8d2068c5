"""examples/reports, played to its end on real dbt, MetricFlow and DuckDB."""

import pytest

from tests.support.examples import EXAMPLES, Played, play
from tests.support.processes import Processes

EMPTY = "gift_card_breakage"
# What each trap's second attempt must have put right.
TRAPS = {
    "discounts": "fill_nulls_with: 0",
    "average_order_value": "gross_sales // paid_orders",
    "coffee_basket_sales": "measure: item_order_total",
    "trailing_week_sales": "window: 7 days",
}


@pytest.mark.slow
@pytest.mark.examples
@pytest.mark.timeout(3600)
def test_every_report_with_data_lands_and_the_empty_one_reaches_a_person(tmp_path):
    done = play("reports", "--in", tmp_path)
    assert done.returncode == 0, done.stdout
    replay = str(EXAMPLES / "reports/replies.toml")
    with Processes(tmp_path, LIKEWISE_REPLAY=replay) as processes:
        played = Played("reports", processes)
        with_data = {path.stem for path in (EXAMPLES / "reports/legacy").glob("*.sql")} - {EMPTY}
        assert len(with_data) >= 24
        assert sorted(played.landed()) == sorted(with_data)
        assert {name for name, task in played.tasks.items() if task["status"] == "done"} == with_data

        assert {name for name, task in played.tasks.items() if task["attempts"] > 1} == set(TRAPS)
        for name, mended in TRAPS.items():
            assert [attempt["verdict"] for attempt in played.attempts(name)] == ["fail", "pass"]
            assert mended in played.landed_file(f"semantic/models/metrics/{name}.yml")

        [waiting] = played.ask("reviews")["items"]
        review = played.ask("show", waiting["id"])
        assert (review["task_name"], review["kind"], review["trouble"]) == (EMPTY, "escalation", "inconclusive")
        assert played.ask("show", review["task"])["spend"]["calls"] == 0
        assert review["id"] in done.stdout

        processes.run("reject", review["id"], "--reason", "This warehouse has no gift cards.")
        processes.run("worker", "--until-idle")
        run = played.ask("show", played.run_id)
        assert (run["status"], run["tasks"]["done"], run["tasks"]["cancelled"]) == ("partial", len(with_data), 1)
        assert run["replayed"]
        assert EMPTY not in played.landed()


def test_playing_refuses_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    done = play("reports", "--in", tmp_path)
    assert done.returncode == 2
    assert "not an empty folder" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
