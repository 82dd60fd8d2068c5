"""OpenID Connect, against a real provider on loopback."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from pydantic import ValidationError

from likewise.access.identities import caller_for, link_name
from likewise.base.errors import Forbidden, NotFound
from likewise.base.settings import Settings
from tests.support.api import Api, Scene, decide, refusal

ADA = {"email": "ada@example.com", "email_verified": True, "preferred_username": "ada", "groups": ["finance"]}
SERVE = """
import logging, sys, oidc_provider_mock
logging.disable()
with oidc_provider_mock.run_server_in_thread(require_nonce=True) as server:
    print(server.server_port, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def issuer():
    older_authlib = Path(sys.prefix, "for-oidc-provider")
    if not older_authlib.is_dir():
        pytest.skip("needs the packages that `make dev` installs")
    command, env = [sys.executable, "-W", "ignore", "-c", SERVE], {"PYTHONPATH": str(older_authlib)}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as provider:
        yield f"http://127.0.0.1:{int(provider.stdout.readline())}"


def configured(ctx, issuer, **more):
    roles = ["approver=finance", "oncall=cn=sre"]
    chosen = {"oidc_issuer": issuer, "oidc_client_id": "likewise", "oidc_roles": roles, **more}
    settings = Settings(**{**dict(ctx.settings), "oidc_client_secret": "secret", **chosen})
    return Api(replace(ctx, settings=settings))


@pytest.fixture
def api(ctx, issuer):
    return configured(ctx, issuer)


def at_provider(issuer, url, subject, claims):
    """Where the provider sends the browser back to."""
    httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
    return httpx.post(url, data={"sub": subject}).headers["Location"]


def access_token(issuer, subject, claims):
    asked = {"client_id": "a-tool", "redirect_uri": "http://127.0.0.1/back"}
    query = {**asked, "response_type": "code", "scope": "openid email profile", "nonce": str(time.time())}
    back = at_provider(issuer, httpx.URL(f"{issuer}/oauth2/authorize", params=query), subject, claims)
    form = {**asked, "grant_type": "authorization_code", "code": httpx.URL(back).params["code"], "client_secret": "x"}
    return httpx.post(f"{issuer}/oauth2/token", data=form).json()["access_token"]


def test_signing_in_uses_pkce_and_ends_on_the_page_that_was_wanted(api, issuer):
    browser = api.client()
    assert "/sign-in/provider?next=/stalled" in browser.get("/stalled").text
    url = browser.get("/sign-in/provider?next=/stalled").headers["Location"]
    assert parse_qs(urlsplit(url).query)["code_challenge_method"] == ["S256"]
    back = at_provider(issuer, url, "u1", ADA)

    stranger = api.client()
    stranger.get("/sign-in/provider")
    assert (stranger.get(back).status_code, api.client().get(back).status_code) == (401, 401)

    held = dict(browser.cookies)
    assert browser.get(back).headers["Location"] == "/stalled"
    assert "ada@example.com" in browser.get("/").text
    stranger.cookies = held
    assert stranger.get(back).status_code == 401


def test_someone_in_no_listed_group_is_told_so_and_gets_no_session(api, issuer):
    browser = api.client()
    url = browser.get("/sign-in/provider").headers["Location"]
    refused = browser.get(at_provider(issuer, url, "u2", {**ADA, "groups": ["finance-interns"]}))
    assert (refused.status_code, "no group that has a role" in refused.text) == (403, True)
    assert browser.get("/").status_code == 401
    url = browser.get("/sign-in/provider").headers["Location"]
    assert "access_denied" in browser.get(httpx.post(url, data={"action": "deny"}).headers["Location"]).text


def test_a_person_with_a_token_and_a_sign_in_counts_once(api, issuer, tmp_path):
    scene = Scene(api.ctx, tmp_path)
    review = scene.release(needs=2)
    assert decide(api.person("Ada"), review).status_code == 200
    ada = api.client(access_token(issuer, "u1", ADA))
    assert ada.get("/v1/reviews", params={"mine": True}).json()["items"] == []
    assert decide(ada, review).status_code == 200

    with pytest.raises(NotFound, match="Nobody has signed in"):
        link_name(api.ctx, "lovelace", "nobody", "operator")
    link_name(api.ctx, "lovelace", "ada@example.com", "operator")
    renamed = api.client(access_token(issuer, "u1", {**ADA, "email": "king@example.com", "preferred_username": "k"}))
    for client in (api.person("lovelace"), renamed, api.person("king@example.com")):
        assert decide(client, review).status_code == 200
    assert scene.status(review) == "open"

    grace = api.client(access_token(issuer, "u3", {**ADA, "email": "grace@example.com", "preferred_username": "g"}))
    assert decide(grace, review).json()["approved_by"] == ["Ada", "grace@example.com"]
    assert scene.status(review) == "approved"


@pytest.mark.parametrize("named", ["ADA", "ada@example.com", "u1"])
def test_nobody_approves_by_signing_in_what_they_started_under_another_name(api, issuer, tmp_path, named):
    review = Scene(api.ctx, tmp_path, on_behalf_of=named).release()
    assert refusal(decide(api.client(access_token(issuer, "u1", ADA)), review)) == (403, "own_work")


def test_two_subjects_are_two_people_whatever_they_are_called(api, issuer, tmp_path):
    scene = Scene(api.ctx, tmp_path)
    review = scene.release(needs=3)
    for subject, claims in (("u1", ADA), ("heir", ADA), ("self-named", {**ADA, "email_verified": False})):
        answer = decide(api.client(access_token(issuer, subject, claims)), review).json()
    first, *others = answer["approved_by"]
    assert (first, [name.startswith("ada@example.com (") for name in others]) == ("ada@example.com", [True, True])
    assert scene.status(review) == "approved"


def test_own_tokens_work_while_the_provider_is_down(ctx, issuer):
    api = configured(ctx, f"{issuer}/no-such-realm")
    assert api.person("ada").get("/v1/reviews").status_code == 200
    assert refusal(api.client("of-the-provider").get("/v1/reviews")) == (503, "unavailable")
    assert refusal(api.client("lw_unknown").get("/v1/reviews")) == (401, "unauthenticated")
    assert refusal(configured(ctx, issuer).client("made-up").get("/v1/reviews")) == (401, "unauthenticated")


def test_with_an_audience_only_tokens_signed_for_it_are_taken(ctx, issuer, monkeypatch):
    """The provider under test gives opaque access tokens only, so these are signed here and its keys replaced."""
    key, other_key = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))

    async def keys(self, force=False):
        return KeySet([key]).as_dict()

    monkeypatch.setattr("authlib.integrations.starlette_client.StarletteOAuth2App.fetch_jwk_set", keys)
    api = configured(ctx, issuer, oidc_audience="likewise-api")
    good = {"iss": issuer, "sub": "u1", "aud": ["likewise-api"], "exp": int(time.time()) + 600, **ADA}

    def status(claims, signer=key):
        token = jwt.encode({"alg": "RS256", "kid": "one"}, {k: v for k, v in claims.items() if v}, signer)
        return api.client(token).get("/v1/reviews").status_code

    assert (status(good), status(good, other_key)) == (200, 401)
    for name, value in [("aud", "other"), ("aud", None), ("iss", "https://x"), ("exp", 1), ("exp", None), ("sub", 0)]:
        assert status({**good, name: value}) == 401, name
    assert api.client(access_token(issuer, "u1", ADA)).get("/v1/reviews").status_code == 401


@pytest.mark.parametrize(
    ("claim", "claims", "roles"),
    [
        ("groups", {"groups": ["cn=sre", "finance"]}, ["approver", "oncall"]),
        ("groups", {"groups": "finance"}, ["approver"]),
        ("realm_access.roles", {"realm_access": {"roles": ["finance"]}}, ["approver"]),
        ("https://example.com/groups", {"https://example.com/groups": ["cn=sre"]}, ["oncall"]),
    ],
)
def test_roles_come_from_the_claim_that_is_named(ctx, issuer, claim, claims, roles):
    ctx = configured(ctx, issuer, oidc_groups_claim=claim).ctx
    assert caller_for(ctx, {"sub": "u1", **claims}).roles == roles
    with pytest.raises(Forbidden):
        caller_for(ctx, {"sub": "u1", "groups": "not finance", "realm_access": "finance"})


@pytest.mark.parametrize(
    ("wrong", "cure"),
    [
        ({"oidc_issuer": "http://localhost.example.com"}, "https address"),
        ({"oidc_roles": ["finance=approver"]}, "ROLE=GROUP"),
        ({"oidc_issuer": "https://login.example.com", "oidc_client_id": "likewise"}, "single sign-on needs"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_cure(wrong, cure):
    with pytest.raises(ValidationError, match=cure):
        Settings(**wrong)
