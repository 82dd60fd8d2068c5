"""Prometheus as a health source, against the real server on loopback."""

import json
import shutil
import socket
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from pydantic import ValidationError

from likewise.project.rollout_config import PrometheusQueries, RolloutPolicy
from likewise.rollouts.canary import decide
from likewise.rollouts.controlling import list_rollouts
from likewise.rollouts.health import HookError, Tally
from likewise.rollouts.observing import read_flags
from likewise.rollouts.prometheus import Prometheus
from likewise.rollouts.rollout import Rollout
from likewise.wiring import running_worker
from tests.support.canaries import built_in
from tests.support.engine import wait_for

pytestmark = pytest.mark.slow

SAMPLES = 'sum(increase(requests_total{task="{task}"}[{window}]))'
ERRORS = 'sum(increase(errors_total{task="{task}"}[{window}]))'


class Application(BaseHTTPRequestHandler):
    """Each scrape finds 100 more requests for each task in `server.errors`, and that many more errors."""

    def do_GET(self):
        lines = []
        for task, errors in dict(self.server.errors).items():
            seen = self.server.seen.setdefault(task, [0, 0])
            seen[:] = seen[0] + 100, seen[1] + errors
            lines += [f'requests_total{{task="{task}"}} {seen[0]}', f'errors_total{{task="{task}"}} {seen[1]}']
        self.send_response(200)
        self.end_headers()
        self.wfile.write("".join(f"{line}\n" for line in lines).encode())

    def log_message(self, *_):
        pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The application's exporter. `.url` is the Prometheus that scrapes it."""
    if not shutil.which("prometheus"):
        pytest.skip("needs prometheus")
    folder = tmp_path_factory.mktemp("prometheus")
    exporter = ThreadingHTTPServer(("127.0.0.1", 0), Application)
    exporter.errors, exporter.seen = {"steady": 0}, {}
    threading.Thread(target=exporter.serve_forever, daemon=True).start()
    target = {"job_name": "app", "static_configs": [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]}
    (folder / "config.yml").write_text(json.dumps({"global": {"scrape_interval": "250ms"}, "scrape_configs": [target]}))
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=config.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    server = subprocess.Popen(["prometheus", *options], cwd=folder, stderr=subprocess.DEVNULL)
    exporter.url = f"http://{address}"
    try:
        wait_for(lambda: exporter.seen.get("steady", [0])[0] > 1000 or server.poll() is not None)
        assert httpx.get(f"{exporter.url}/-/ready", trust_env=False).is_success
        yield exporter
    finally:
        server.kill()
        server.wait()
        exporter.shutdown()
        exporter.server_close()


def read(app, task, seconds=60, **queries):
    """The counts of a step that began `seconds` ago."""
    now = datetime.now(UTC)
    source = Prometheus(PrometheusQueries(**{"url": app.url, "samples": SAMPLES, "errors": ERRORS, **queries}))
    return source.health(Rollout.model_construct(name=task, now=now), now - timedelta(seconds=seconds))[0]


def action(tally):
    return decide(RolloutPolicy(hold_s=0), 0, tally, Tally(), 1).action


def test_canary_is_promoted_on_clean_counts_and_rolled_back_on_errors(engine, app):
    app.errors |= {"good": 0, "bad": 30}
    queries = {"url": app.url, "samples": SAMPLES, "errors": ERRORS}
    engine.start(built_in(("good", "bad", "absent"), prometheus=queries, min_samples=200))

    def rollout(name):
        return next((each for each in list_rollouts(engine.ctx, engine.run.id) if each.flag == name), None)

    with running_worker(engine.ctx):
        wait_for(lambda: engine.statuses() == {"good": "done", "bad": "paused", "absent": "rolling_out"})
        wait_for(lambda: rollout("absent").steps and "no series" in rollout("absent").steps[-1].reason)
    assert {flag.key: flag.percent for flag in read_flags(engine.ctx)} == {"good": 100, "bad": 0, "absent": 5}
    assert [(step.samples >= 200, step.errors) for step in rollout("good").steps] == [(True, 0)] * 2
    assert "errors in" in rollout("bad").reason


def test_errors_from_before_the_step_do_not_count_for_it(app):
    app.errors["mended"] = 50
    wait_for(lambda: app.seen.get("mended", [0])[0] > 500)
    app.errors["mended"] = 0
    time.sleep(3)
    assert (action(read(app, "mended")), read(app, "mended", seconds=2).errors) == ("roll_back", 0)


def test_series_that_has_gone_stale_holds_though_its_early_samples_would_promote(app):
    app.errors["dying"] = 0
    wait_for(lambda: app.seen.get("dying", [0])[0] > 1000)
    assert action(read(app, "dying", max_age_s=2.0)) == "advance"

    del app.errors["dying"]
    time.sleep(3)
    stale = read(app, "dying", max_age_s=2.0)
    assert (stale.samples >= 200, action(stale), "stale" in stale.unreadable) == (True, "hold", True)


@pytest.mark.parametrize(
    ("errors", "said"),
    [
        ("sum(increase(misspelt_total[{window}]))", "no series"),
        (f"{ERRORS} / 0", "nan, which is no count"),
        (f"{SAMPLES} / 0", "inf, which is no count"),
        (f"{ERRORS} - 1", "-1.0, which is no count"),
        (f'{ERRORS} or label_replace(vector(0), "a", "b", "", "")', "2 series"),
        ("errors_total[{window}]", "no instant vector"),
        (f"scalar({ERRORS})", "no instant vector"),
        ("sum(increase(errors_total[{window}])", "answered 400"),
    ],
)
def test_answer_that_is_no_count_gives_no_reading(app, errors, said):
    assert action(read(app, "steady")) == "advance"
    with pytest.raises(HookError, match=f"`errors`.*{said}"):
        read(app, "steady", errors=errors)


def test_mismatch_counts_whatever_else_is_missing(app):
    assert action(read(app, "steady", errors="missing[{window}]", mismatches=SAMPLES)) == "roll_back"
    assert action(read(app, "steady", mismatches="sum(increase(missing[{window}]))")) == "hold"


def test_server_that_is_down_gives_no_reading(app):
    with socket.socket() as ours, pytest.raises(HookError, match="cannot be reached"):
        ours.bind(("127.0.0.1", 0))  # and does not listen
        read(app, "steady", url=f"http://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize(
    ("queries", "more", "said"),
    [
        ({"samples": "sum(requests_total)"}, {}, "over the step alone"),
        ({"url": "prometheus:9090"}, {}, "such as http://"),
        ({"url": "http://me:secret@127.0.0.1"}, {}, "would be stored"),
        ({}, {"health": "ops/health"}, "keep one"),
        ({}, {"max_slowdown": 2.0}, "posted observations"),
    ],
)
def test_config_that_could_not_judge_a_step_is_refused(queries, more, said):
    prometheus = {"url": "http://127.0.0.1", "samples": SAMPLES, "errors": ERRORS, **queries}
    with pytest.raises(ValidationError, match=said):
        RolloutPolicy(prometheus=prometheus, **more)
