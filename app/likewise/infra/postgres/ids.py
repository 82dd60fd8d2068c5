"""Ids that say what they name."""

import secrets


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(6)}"
