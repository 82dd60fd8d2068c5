"""The web application. It records decisions and reads state, and never runs a graph."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI

from likewise.access.bearers import Bearers
from likewise.infra.app_context import AppContext
from likewise.web import console
from likewise.web.api import (
    about_routes,
    oncall_routes,
    review_routes,
    rollout_routes,
    run_routes,
    task_routes,
    trial_routes,
)
from likewise.web.api.streaming import Streams
from likewise.web.gate import Gate
from likewise.web.lanes import THREADS, Lanes
from likewise.web.large_bodies import AnsweringProcess, LargeBodies
from likewise.web.origins import FlagOrigins
from likewise.web.problems import answer_with_problems


def create_app(ctx: AppContext, lanes: Lanes | None = None, batches: AnsweringProcess | None = None) -> FastAPI:
    lanes = lanes or Lanes.unlimited(ctx)
    app = FastAPI(
        title="Likewise",
        summary="Rewrites legacy code with a language model, and shows that the result behaves like the original.",
        version="1",
        openapi_url=None,  # served behind a token, and with no page that loads scripts from elsewhere
        redirect_slashes=False,
        strict_content_type=False,  # no browser sends a bearer token unasked
        generate_unique_id_function=lambda route: route.name,
        lifespan=_threads_for_all_lanes,
    )
    app.state.ctx = ctx
    app.state.lanes = lanes
    app.state.bearers = Bearers(ctx)
    app.state.streams = Streams(lanes["streams"])
    app.openapi = cache(lambda: about_routes.describe(app))  # type: ignore[method-assign]
    if batches:
        app.add_middleware(LargeBodies, lanes=lanes, batches=batches)
    app.add_middleware(Gate, bearers=app.state.bearers, lanes=lanes)
    app.add_middleware(FlagOrigins, ctx=ctx)
    answer_with_problems(app)
    # Routes are tried in turn, so those that people and applications wait for come first.
    api = (review_routes, rollout_routes, about_routes, run_routes, task_routes, trial_routes, oncall_routes)
    for routes in (*api, console):
        app.include_router(routes.router)
    return app


@asynccontextmanager
async def _threads_for_all_lanes(app: FastAPI) -> AsyncIterator[None]:
    current_default_thread_limiter().total_tokens = THREADS
    yield
