"""Keep known secrets out of what another program printed."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

_SHORTEST = 4  # a value such as "1" is a switch, and masking it would garble the rest
_USER_INFO = re.compile(r"://([^/\s]+)@")


def masked(text: str, secrets: Iterable[str]) -> str:
    forms = {form for secret in secrets for form in _forms(secret) if len(form) >= _SHORTEST}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "***")
    return text


def _forms(secret: str) -> Iterator[str]:
    """A program may print only a URL's password, with or without escapes, or the header that it makes of it."""
    parts = [secret, *secret.splitlines()]
    for user_info in _USER_INFO.findall(secret):
        parts += user_info.split(":", 1)
        yield b64encode(unquote(user_info).encode(errors="replace")).decode()
    for part in parts:
        yield from (part, unquote(part), quote(part, safe="", errors="replace"))
