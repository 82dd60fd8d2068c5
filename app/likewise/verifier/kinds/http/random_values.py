"""Tell the tokens that a side makes up at random from those that are data, and hide the first sort.

No seed makes two frameworks draw the same token. But a hash or a stored id looks just like one, and must be compared.
So a case with an unknown token runs again under another seed, and only a token that then changes is hidden.
"""

import re
from collections.abc import Callable
from typing import Any

from likewise.verifier.kinds.serving import exact_json

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_TOKEN = re.compile(rf"{_UUID}|(?<![\w+/])[A-Za-z0-9+/]{{22,200}}={{1,2}}(?![\w=])|[\w-]{{16,}}", re.ASCII)
_PREFIXED = re.compile(rf"[A-Za-z]+[_-](?={_UUID}$|[0-9a-f]{{16,}}$)")
_WORDS = re.compile(r"[a-z_-]+|[A-Z_-]+")


def looks_random(text: str) -> bool:
    return any(not _WORDS.fullmatch(token) for token in _TOKEN.findall(text))


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of a JSON value, with each text in it changed, keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {str(change(key)): with_texts(value[key], change) for key in sorted(value)}
    return value


class RandomValues:
    def __init__(self) -> None:
        self._is_random: dict[str, bool] = {}

    def hidden(self, output: Any, given: Any, run_again: Callable[[], Any]) -> Any:
        """`given` is the case's input. Tokens are numbered as they appear, so that one used twice still shows it."""
        tokens, input_text = _tokens_in(output), exact_json(given)
        unknown = [token for token in tokens if token not in self._is_random and token not in input_text]
        if unknown:
            again = _tokens_in(run_again())
            # A second run that ended early says nothing about the tokens that it did not reach.
            if len(again) < len(tokens):
                return output
            self._is_random |= {token: token not in again for token in unknown}
        drawn = [token for token in tokens if self._is_random.get(token) and token not in input_text]
        names = {token: _name(token, number) for number, token in enumerate(drawn, 1)}
        if not names:
            return output
        return with_texts(output, lambda text: _TOKEN.sub(lambda found: names.get(found[0], found[0]), text))


def _tokens_in(output: Any) -> dict[str, None]:
    tokens: dict[str, None] = {}

    def note(text: str) -> str:
        tokens.update(dict.fromkeys(token for token in _TOKEN.findall(text) if not _WORDS.fullmatch(token)))
        return text

    with_texts(output, note)
    return tokens


def _name(token: str, number: int) -> str:
    prefixed = _PREFIXED.match(token)
    prefix = prefixed[0] if prefixed else ""
    rest = token.removeprefix(prefix)
    if re.fullmatch(_UUID, rest):
        return f"{prefix}<random {number}: a UUID>"
    return f"{prefix}<random {number}: {len(rest)} characters>"
