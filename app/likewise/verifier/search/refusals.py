"""Tell an error that the old code raises on purpose from a crash."""

import json
import re
from functools import cached_property

from likewise.base.values import JsonText
from likewise.verifier.oracle import Oracle
from likewise.verifier.source.source_file import Source, SourceToken
from likewise.verifier.strength.mutations import quoted_text

DOES_NOT_LOAD = re.compile(
    r"(?i)syntax ?error|(?:parser?|indentation|import|binder|catalog) ?(?:error|exception)|ModuleNotFound"
    r"|compil(?:e|ation) ?(?:error|failed|aborted)|no such (?:column|table|function)|unrecognized token"
    r"|unexpected token|can't locate|cannot find module|did not return a true value"
)
_RAISES = re.compile(r"(?i)\b(?:die|croak|confess|raise|throw|assert)\b")
# An exception that is given no wording, as in `raise OutOfStock(sku)`.
_RAISED_CLASS = re.compile(r"""\b(?:raise|throw\s+new)\s+(?:\w+\.)*(\w+)\b(?!\s*\(\s*\w{0,2}['"`])""")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|\$\w+|%\w|\\.")
_VARYING = re.compile(r"""(?<!\w)(['"`]).*\1|-?\d[\d.]*|(?<=:) .*""")
_MOST_ERRORS_READ = 1000


class Refusals:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle

    def deliberate(self, answer: JsonText) -> bool:
        """Whether the old source holds the error's kind or its wording."""
        error = error_of(answer)
        if error is None or DOES_NOT_LOAD.search(answer):
            return False
        kind, message = error
        if kind in self._openings or kind in self._classes or message.startswith(self._openings):
            return True
        return any(part in (kind, message) or (len(part) >= 8 and part in message) for part in self._wordings)

    def expected(self, answer: JsonText) -> bool:
        """Whether a port has to give this error: it is deliberate, or a real case gets its like."""
        return outline(answer) in self._real or self.deliberate(answer)

    @cached_property
    def _sources(self) -> list[Source]:
        return [self._oracle.read_source(path) for path in self._oracle.task.source]

    @cached_property
    def _openings(self) -> tuple[str, ...]:
        texts = (_text(token) for source in self._sources for token in source.tokens if token.kind == "string")
        openings = {re.split(r"[\\${%]", text)[0].strip() for text in texts}
        return tuple(opening for opening in openings if len(opening) >= 4)

    @cached_property
    def _wordings(self) -> set[str]:
        texts = [
            _text(token)
            for source in self._sources
            for token in source.tokens
            if token.kind == "string" and _RAISES.search(source.code_lines[token.line - 1])
        ]
        return {part.strip(" '\"`") for text in texts for part in _PLACEHOLDER.split(text)} - {""}

    @cached_property
    def _classes(self) -> set[str]:
        return {name for source in self._sources for name in _RAISED_CLASS.findall(source.code)}

    @cached_property
    def _real(self) -> set[str]:
        baseline = self._oracle.baseline
        refused = [case_id for case_id, substance in baseline.hollow.items() if substance == "error"]
        return {outline(baseline.answers[case_id]) for case_id in refused[:_MOST_ERRORS_READ]}


def _text(token: SourceToken) -> str:
    return quoted_text(token) or re.sub(r"""^\w{0,2}['"`]+""", "", token.text)


def error_of(answer: JsonText) -> tuple[str, str] | None:
    """Its kind and its message."""
    error = json.loads(answer, parse_int=str).get("error")
    if not isinstance(error, dict):
        return None
    return str(error.get("kind")), str(error.get("message") or "")


def outline(answer: JsonText) -> str:
    """An error without the values that it quotes, so that it is the same for every input that meets it."""
    parts = dict.fromkeys(_VARYING.sub("_", part.partition("\n")[0])[:80] for part in error_of(answer) or ())
    return ": ".join(filter(None, parts))
