"""Tell the tokens that a side makes up at random from those that are data, and hide the first sort.

No seed makes two frameworks draw the same token. But a hash or a stored id looks just like one, and must be compared.
So a case with an unknown token runs again under another seed, and only a token that then changes is hidden.
"""

import re
from collections.abc import Callable, Collection
from typing import Any

from likewise.verifier.kinds.serving import exact_json

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_TOKEN = re.compile(rf"{_UUID}|(?<![\w+/])[A-Za-z0-9+/]{{22,200}}={{1,2}}(?![\w=])|[\w-]{{8,}}", re.ASCII)
_PREFIXED = re.compile(rf"[A-Za-z]+[_-](?={_UUID}$|[0-9a-f]{{8,}}$)")
# Words, names, numbers and dates, each of which would cost a second run.
_NO_TOKEN = re.compile(r"[a-z_-]+|[A-Z_-]+|[A-Za-z_-]{,15}|[0-9_-]{,15}|\d{4}-\d\d-\d\dT\d\d")


class RandomValues:
    def __init__(self) -> None:
        self._is_random: dict[str, bool] = {}

    def drawn(self, output: Any, given: Any, run_again: Callable[[], Any]) -> set[str]:
        """The random tokens in the output. `given` is the case's input."""
        input_text = exact_json(given)
        tokens = [token for token in tokens_in(output) if token not in input_text]
        unknown = [token for token in tokens if token not in self._is_random]
        if unknown:
            again = run_again()
            # A second run that ended early says nothing about the tokens that it did not reach.
            if [each.keys() for each in again] == [each.keys() for each in output]:
                text = exact_json(again)
                self._is_random |= {token: token not in text for token in unknown}
        return {token for token in tokens if self._is_random.get(token)}


def hidden(output: Any, drawn: Collection[str]) -> Any:
    """Tokens are numbered as they appear, so that one which is used twice still shows it."""
    if not drawn:
        return output
    present = [token for token in tokens_in(output) if token in drawn]
    names = {token: _name(token, number) for number, token in enumerate(present, 1)}
    return _with_texts(output, lambda text: _TOKEN.sub(lambda found: names.get(found[0], found[0]), text))


def tokens_in(value: Any) -> list[str]:
    tokens: list[str] = []

    def note(text: str) -> str:
        tokens.extend(token for token in _TOKEN.findall(text) if not _NO_TOKEN.fullmatch(token))
        return text

    _with_texts(value, note)
    return list(dict.fromkeys(tokens))


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with each text in it changed, keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): _with_texts(value[key], change) for key in sorted(value)}
    return value


def _name(token: str, number: int) -> str:
    prefixed = _PREFIXED.match(token)
    prefix = prefixed[0] if prefixed else ""
    if re.fullmatch(_UUID, token.removeprefix(prefix)):
        return f"{prefix}<random {number}: a UUID>"
    return f"{prefix}<random {number}: a token>"
