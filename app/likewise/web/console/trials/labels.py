"""Keys and texts as a person who does not program reads them."""

import re
from collections.abc import Iterable

_PROGRAM_NAME = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+|[A-Z][a-z0-9]+)*")


def labels_of(keys: Iterable[str]) -> dict[str, str]:
    """`Unit cents` for `unit_cents`. Keys stay as they are where that would make two of them look alike."""
    labels = {key: _label(key) for key in keys}
    if len(set(labels.values())) < len(labels):
        return {key: revealed(key) for key in labels}
    return labels


def _label(key: str) -> str:
    if _PROGRAM_NAME.fullmatch(key):
        return re.sub(r"_|(?=[A-Z])", " ", key).capitalize()
    if not key or key != key.strip():
        return f"“{revealed(key)}”"
    return revealed(key)


def revealed(text: str) -> str:
    """With each character that cannot be seen spelled out, but for line ends and tabs."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in "\n\t" else f"<U+{ord(each):04X}>" for each in text)
