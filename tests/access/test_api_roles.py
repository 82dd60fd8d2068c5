"""Every route against every role. The routes come from the app, so a new one fails here until it is listed."""

import re
from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts

from likewise.access.people import READERS, ROLES
from likewise.access.tokens import revoke_tokens
from likewise.wiring import build_app
from tests.support.api import Api, refusal

OPEN = {"/healthz", "/readyz"}
API = ("/v1/", "/ofrep/", "/metrics", "/openapi.json")
# The first pattern that matches holds. Any other GET is for every role but `app`.
ALLOWED = {
    r"GET /openapi.json": ROLES,
    r"POST /v1/runs(/{id}/pull-request)?": ["orchestrator"],
    r"POST /v1/reviews/.*|POST /v1/runs/{id}/acknowledge|(GET|POST) /v1/trials/.*": ["approver"],
    r"POST /v1/tasks/{id}/hand-in": ["approver", "oncall"],
    r"POST /v1/(tasks|runs)/{id}/(retry|cancel|restart|rollback|pause|resume)": ["oncall"],
    r"POST /v1/(stalled/retry|freeze|freeze/lift)": ["oncall"],
    r"POST (/ofrep/.*|/v1/observations)": ["app"],
    r"GET .*": READERS,
}


@pytest.fixture
def api(ctx):
    return Api(ctx)


@pytest.fixture
def routes(ctx):
    found = iter_route_contexts(build_app(ctx).routes)
    return [(method, route.path) for route in found for method in route.methods or ()]


def send(client, method, path, **body):
    return client.request(method, re.sub(r"{.*?}", "x", path), **body)


def test_each_api_route_admits_exactly_its_roles(api, routes):
    clients = {role: api.person(role, role) for role in ROLES}
    guarded = [(method, path) for method, path in routes if path.startswith(API)]
    assert len(guarded) > 30
    for method, path in guarded:
        expected = next((roles for key, roles in ALLOWED.items() if re.fullmatch(key, f"{method} {path}")), None)
        assert expected, f"Say in ALLOWED who may {method} {path}"
        statuses = {role: send(client, method, path, json={}).status_code for role, client in clients.items()}
        assert {role for role, status in statuses.items() if status != 403} == set(expected), (method, path)
        assert not {401, 500} & set(statuses.values()), (method, path)


def test_no_api_route_answers_without_a_live_token_whatever_the_body(api, ctx, routes):
    revoked = api.token("gone", *ROLES)
    revoke_tokens(ctx, "gone", "test")
    expired = api.token("late", *ROLES, lifetime=timedelta(seconds=-1))
    for token in (None, "lw_unknown", revoked, expired):
        for method, path in (route for route in routes if route[1].startswith(API)):
            response = send(api.client(token), method, path, content=b"{")
            assert refusal(response) == (401, "unauthenticated"), (method, path)
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_outside_the_api_only_health_sign_in_and_static_files_answer_a_stranger(api, routes):
    others = [(method, path) for method, path in routes if not path.startswith(API)]
    answered = {path for method, path in others if send(api.client(), method, path).is_success}
    assert {path for path in answered if not re.search("sign-?in|login|static", path)} == OPEN


def test_only_a_hash_of_a_token_is_stored(api, database):
    secret = api.token("ada")
    with database.read() as tx:
        stored = tx.execute("SELECT tokens::text FROM tokens UNION ALL SELECT audit::text FROM audit").fetchall()
    assert len(stored) == 2 and secret.removeprefix("lw_") not in str(stored)
