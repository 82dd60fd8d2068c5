"""Start a run: name it, read its estimate, and then start exactly that."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass

from fastapi import Response

from likewise.base.errors import BadInput, LikewiseError
from likewise.base.text import first_few
from likewise.base.values import TIERS, Tier, digest
from likewise.infra.git.addresses import safe_to_show, without_login
from likewise.project.config import CONFIG_NAME
from likewise.runs import starting
from likewise.runs.estimating import Quote, quote
from likewise.runs.starting import Prepared, StartRequest
from likewise.web.console.visits import Form, TheVisit, Visit, page_router, redirect

router = page_router()

_FIELDS = ("repo", "ref", "config")


@dataclass(frozen=True)
class Offer:
    """A run that has been estimated, and can be started once."""

    prepared: Prepared
    quote: Quote
    asked: str  # a digest of the fields, to tell whether they were changed afterwards
    key: str
    replaces_another: bool
    under_way: list[str]  # ids of runs that it would repeat

    @property
    def task_names(self) -> str:
        return first_few([plan.name for plan in self.prepared.plans], 12)

    @property
    def budgets(self) -> list[str]:
        limits = self.prepared.project.config.limits
        wordings = [
            (limits.tokens, "{:,} tokens for one task"),
            (limits.usd, "${:,.2f} for one task"),
            (limits.run_tokens, "{:,} tokens for the run"),
            (limits.run_usd, "${:,.2f} for the run"),
        ]
        return [wording.format(limit) for limit, wording in wordings if limit]

    @property
    def unreviewed(self) -> list[Tier]:
        approvals = self.prepared.project.config.review.approvals
        return [tier for tier in TIERS if not approvals.needed(tier)]


@router.get("/start")
def start_page(visit: TheVisit) -> Response:
    return _page(visit)


@router.post("/start")
def estimate_or_start(visit: TheVisit) -> Response:
    visit.caller.require("orchestrator")
    wants_start = visit.typed("action") == "start"
    try:
        request = _request(visit)
        commit, key = visit.typed("_commit"), visit.typed("_key")
        if wants_start and commit and key and visit.typed("_asked") == digest(request):
            pinned = request.model_copy(update={"commit": commit})
            run = starting.start_run(visit.ctx, pinned, visit.caller.name, idempotency_key=key)
            return redirect(f"/runs/{run.id}")
        prepared = starting.preview_run(visit.ctx.settings, request)
        quoted = quote(visit.ctx.settings, prepared)
    except LikewiseError as error:
        return _page(visit, error=error)
    key = f"console-{secrets.token_hex(12)}"
    with visit.ctx.db.read() as tx:
        under_way = starting.runs_under_way(tx, prepared)
    offer = Offer(prepared, quoted, digest(request), key, replaces_another=wants_start, under_way=under_way)
    return _page(visit, offer)


def _request(visit: Visit) -> StartRequest:
    repo = visit.typed("repo")
    try:
        _check_address(repo)
    except BadInput as refusal:
        refusal.field = "repo"
        raise
    return StartRequest(repo=repo, ref=visit.typed("ref") or "HEAD", config=visit.typed("config") or CONFIG_NAME)


def _check_address(repo: str) -> None:
    if not repo:
        raise BadInput("Name the repository: a git URL, or a folder that the workers can reach.")
    if safe_to_show(repo) != repo:
        raise BadInput(
            "The address held a login, which is never stored and has been taken out. Estimate again without it. "
            "If the repository needs one, the operator puts it in LIKEWISE_REPOS or in a git credential helper."
        )


def _without_secret(repo: str) -> str:
    """As much of an address as is sure to hold none."""
    with suppress(BadInput):
        return safe_to_show(repo)
    if "@" in repo:
        return ""
    return re.split("[?#]", repo)[0]


def _page(visit: Visit, offer: Offer | None = None, *, error: LikewiseError | None = None) -> Response:
    settings = visit.ctx.settings
    typed = {name: visit.typed(name) for name in _FIELDS}
    typed["repo"] = _without_secret(typed["repo"])
    at_fault = error.field if error and error.field in _FIELDS else None
    return visit.page(
        "start.html",
        error=error,
        error_beside=True,
        at_fault=at_fault,
        form=Form(typed),
        offer=offer,
        may_start=visit.caller.has("orchestrator"),
        allowed=[without_login(entry) for entry in settings.repos],
        has_provider=bool(settings.oidc_issuer),
        replayed=bool(settings.replay),
    )
