import json

from likewise.cli.run_output import ProgressDisplay
from likewise.compare.evidence import Search
from likewise.runs import findings
from likewise.threads import events
from tests.cli.test_client_commands import likewise, suggested  # noqa: F401
from tests.support.api import NULL_INPUT, Scene


def test_review_shows_an_unusual_difference_and_the_command_that_rules_on_it(likewise, ctx, tmp_path):  # noqa: F811
    scene = Scene(ctx, tmp_path)
    scene.attempt(search=Search(tried=2000, complete=True), unusual=[NULL_INPUT])
    screen = likewise("show", scene.review().id).stdout
    assert "Search tried 2,000 made-up inputs" in screen and "c1: the input is null, not 1" in screen
    likewise(*suggested(screen, "answer"))

    ruled_out = likewise("answer", scene.review().id, "--cannot-occur", NULL_INPUT.id, "--json").stdout
    assert json.loads(ruled_out)["status"] == "answered"
    assert [each.can_occur for each in scene.read(findings.input_rulings, scene.tasks["main"])] == [True, False]


def test_log_of_a_run_shows_how_far_the_mutants_have_come(ctx, tmp_path, capsys):
    scene = Scene(ctx, tmp_path)
    scene.read(events.record, scene.tasks["main"], "progress", "Mutants: 12 of 40.")
    ProgressDisplay(ctx, scene.run.id, err=False).catch_up()
    assert "Mutants: 12 of 40." in capsys.readouterr().out
