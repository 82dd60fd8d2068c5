"""Apprise's real plugins, with the hosted service's side of the call replaced."""

import json
import logging
from datetime import UTC, datetime

import pytest
import requests

from likewise.base.logs import configure_logging
from likewise.base.settings import Settings
from likewise.notifications.chat import tell
from likewise.notifications.notices import Notice

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated:DeprecationWarning")

CONSOLE = "https://like-wise.example"
PAGERDUTY = "pagerduty://integration@apikey"
TEAMS = "workflows://teams.example/workflow/signature"
# The limits that the services document, and where each payload has the text.
SERVICES = {
    "discord": (f"discord://{'1' * 18}/{'t' * 64}", 2000, lambda sent: sent["content"]),
    "wecom": ("wecombot://botkey", 2048, lambda sent: sent["text"]["content"].encode()),
    "telegram": ("tgram://123456789:abcdefg_hijklmnop/100", 4096, lambda sent: sent["text"]),
    "pagerduty": (PAGERDUTY, 1024, lambda sent: sent["payload"]["summary"]),
}


class Service:
    def __init__(self):
        self.status = 200
        self.received = []

    def send(self, request, **_):
        self.received.append(json.loads(request.body))
        response = requests.Response()
        response.status_code, response._content = self.status, b'{"ok": true, "errcode": 0}'
        return response


@pytest.fixture
def service(monkeypatch):
    service = Service()
    monkeypatch.setattr(requests.Session, "send", service.send)
    return service


def notice(kind="stalled", message="密钥被拒绝 & <the> key_was refused. " * 30):
    at = datetime.now(UTC)
    return Notice(id="n", kind=kind, run="run_1", task="task_1", name="tax", message=message, data={}, at=at)


@pytest.mark.parametrize("name", SERVICES)
def test_a_flood_fits_each_service_and_keeps_the_alarm_its_link_and_the_count(service, name):
    url, limit, text_of = SERVICES[name]
    assert tell(url, [*[notice()] * 12, notice("rollback_failed", "Still at 25%.")], CONSOLE) is None
    [sent] = service.received
    assert len(text_of(sent)) <= limit
    for part in ("Still", f"{CONSOLE}/console/tasks/task_1", "waits."):
        assert part in json.dumps(sent)


@pytest.mark.parametrize(
    ("kinds", "severity"),
    [
        (["review_opened"], "info"),
        (["review_opened", "stalled"], "warning"),
        (["review_overdue", "rollback_failed"], "critical"),
    ],
)
def test_a_message_has_the_severity_of_its_gravest_notice(service, kinds, severity):
    tell(PAGERDUTY, [notice(kind) for kind in kinds], None)
    assert service.received[0]["payload"]["severity"] == severity


def test_teams_gets_a_working_link_and_no_link_of_a_user_s_making(service):
    assert tell(TEAMS, [notice(message="[Sign in](https://other.example)")], CONSOLE) is None
    text = service.received[0]["attachments"][0]["content"]["body"][-1]["text"]
    assert text.endswith(f"[Open in the console]({CONSOLE}/console/tasks/task_1)")
    assert "[Sign in](" not in text


def test_a_failure_gives_the_service_s_status_and_no_part_of_the_address(service, monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    configure_logging(Settings())
    service.status = 404
    reason = tell("tgram://123456789:abcdefg_hijklmnop/-100777777", [notice()], None)
    assert "404" in reason
    assert "777777" not in reason
    assert capsys.readouterr().err == ""
