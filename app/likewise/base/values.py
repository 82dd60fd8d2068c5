"""The base of every stored value, and digests of such values."""

import hashlib
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python

Tier = Literal["low", "medium", "high"]
TIERS: tuple[Tier, ...] = ("low", "medium", "high")

# A JSON document kept as text, so that long numbers lose nothing and NUL or NaN cannot reach Postgres.
JsonText = str


class Value(BaseModel):
    """Stored as JSON. A field added later needs a default, so that what is already stored still opens."""

    model_config = ConfigDict(frozen=True)


def digest(*parts: object) -> str:
    """A hash of JSON-like values. Pass fields, not whole models, where the digest must outlive a release."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, BaseModel):
        # Leaving defaults out keeps a digest the same when a release adds a field.
        return value.model_dump(exclude_defaults=True)
    return to_jsonable_python(value)


def highest(*tiers: Tier) -> Tier:
    return max(tiers, key=TIERS.index, default="low")
