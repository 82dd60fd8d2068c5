"""Routes about the service itself: its health, and its OpenAPI document."""

import json
import re
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from likewise.web.auth import Anyone, TheContext
from likewise.web.bodies import api_router
from likewise.web.problems import MEDIA_TYPE, Problem

router = api_router("service")

_SCHEMA = "#/components/schemas/{model}"
_ANY_ERROR = {
    "description": "A problem document.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMA.format(model="Problem")}}},
}
# Generated clients take their class names from the document, so a schema keeps the name it was released under.
_RELEASED_NAMES = {
    "MissingRequirement": "Lack",
    "ObservationBatch": "Batch",
    "OrderBody": "Order",
    "ReviewAnswer": "Reply",
}


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def readiness(ctx: TheContext) -> Health:
    """The database answers too."""
    with ctx.db.read() as tx:
        tx.execute("SELECT 1")
    return Health()


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request, _: Anyone) -> dict[str, Any]:
    app: FastAPI = request.app
    return app.openapi()


def describe(app: FastAPI) -> dict[str, Any]:
    """The OpenAPI document, with our problem documents in place of FastAPI's own errors."""
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    schemas = document["components"]["schemas"]
    problem = Problem.model_json_schema(ref_template=_SCHEMA, mode="serialization")
    for name, schema in {**problem.pop("$defs"), "Problem": problem}.items():
        schemas.setdefault(name, schema)
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    for methods in document["paths"].values():
        for operation in methods.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = _ANY_ERROR
    text = json.dumps(document)
    for ours, released in _RELEASED_NAMES.items():
        text = re.sub(rf'(?<=["/]){ours}(?=")', released, text)
    return dict(json.loads(text))
