import json
from contextlib import contextmanager

import httpx
import pytest
from typer.testing import CliRunner

from likewise.base.errors import Unavailable
from likewise.base.json_text import dump_json, load_exact
from likewise.cli.client import Client, open_client
from likewise.cli.commands import status_commands
from likewise.cli.main import app
from likewise.reviews.review_page import ReviewPage
from likewise.reviews.trials.trial import Trial
from tests.support.api import CITED, Scene

LONG_NUMBER = "0.10000000000000000000000010"
TRIAL = {
    "id": "trial_0123456789ab",
    "by": "ada",
    "case": "c1",
    "status": "done",
    "result": "exact",
    "review": "review_0123456789ab",
    "task": "task_0123456789ab",
    "attempt": 1,
    "input": 1,
    "created_at": "2026-01-02T03:04:05.100000+01:00",
    "finished_at": None,
}


def answering(body, status=200):
    transport = httpx.MockTransport(lambda request: httpx.Response(status, content=body))
    return Client(httpx.Client(base_url="http://server.invalid", transport=transport))


@pytest.fixture
def show(monkeypatch):
    """`likewise show`, against a server that sends `document`."""

    def invoke(document, *options):
        @contextmanager
        def mock_server():
            yield answering(dump_json(document))

        monkeypatch.setattr(status_commands, "open_client", mock_server)
        result = CliRunner().invoke(app, ["show", document["id"], *options], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


def test_a_newer_servers_fields_and_enum_values_are_shown_and_json_is_what_it_sent(show, ctx, settings, tmp_path):
    scene = Scene(ctx, tmp_path, ["main"])
    scene.spec(CITED)
    review = scene.release("high")
    with open_client(settings) as client:
        page = client.get(f"/v1/reviews/{review.id}")
    page |= {"kind": "audit", "tier": "extreme", "trouble": "novel", "score": load_exact(LONG_NUMBER)}
    page["counts"]["near_miss"] = 7
    page["claims"][0] |= {"statuses": ["proven"], "proof": {"steps": []}}
    page["missing"].append({"code": "second_factor", "message": "Touch your key."})
    page["trials"] = [TRIAL | {"result": "timed_out"}]

    screen = show(page)
    for text in ("audit · extreme risk", "7 near miss", " proven", "Touch your key.", "by ada: timed_out"):
        assert text in screen
    printed = show(page, "--json")
    assert printed == dump_json(page, indent=2) + "\n"
    assert LONG_NUMBER in printed


@pytest.mark.parametrize("value", [LONG_NUMBER, "1" * 40, "null", '"12"', '""', '{"a":[-0,1e400]}'])
def test_a_trials_values_are_read_back_as_the_text_that_the_server_holds(value):
    held = Trial.model_validate(TRIAL | {"input": value, "old": f'{{"output":{value}}}'})
    read = answering(dump_json(held.model_dump())).read(Trial, "/")
    assert dict(read) == dict(held)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, "<html>", "answered 200"),
        (200, "[]", "answered 200"),
        (200, '{"ok": true}', "`id`: Field required"),
        (200, '{"id": 5}', "`id`: Input should be a valid string"),
        (404, '{"detail": "Not Found"}', "answered 404"),
        (500, json.dumps({"code": 1, "detail": [], "missing": 3}), "answered 500"),
    ],
)
def test_a_reply_from_another_program_gets_an_error_that_names_the_setting(status, body, cause):
    with pytest.raises(Unavailable, match=r"not as Likewise.*Check LIKEWISE_URL") as raised:
        answering(body, status).read(ReviewPage, "/")
    assert cause in str(raised.value)
