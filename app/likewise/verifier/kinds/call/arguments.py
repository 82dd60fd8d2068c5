"""What search knows about the inputs of a call."""

import json
import re
from collections.abc import Sequence
from typing import Any

from likewise.base.values import JsonText
from likewise.verifier.kinds.input_knowledge import InputKnowledge
from likewise.verifier.search.documents import Path


class CallInputs(InputKnowledge):
    def __init__(self, function: str = "", sources: Sequence[str] = ()) -> None:
        self._function = function
        self._sources = sources

    def outline(self) -> dict[str, Any]:
        """The names of `args`, where Python, JavaScript or PHP declares the function with plain parameters."""
        declaration = re.compile(rf"\b(?:def|function)\s+{re.escape(self._function)}\s*\(([^()\[\]{{}}'\"*]*)\)")
        found = [parameters for source in self._sources for parameters in declaration.findall(source)]
        if len(found) != 1:
            return {}
        declared = [re.findall(r"\w+", re.split(r"[:=]", each)[0]) for each in found[0].split(",")]
        names = [words[-1] for words in declared if words and words[-1] not in ("self", "cls")]
        return {"properties": {"args": {"title": "Arguments", "prefixItems": [{"title": name} for name in names]}}}

    def varies(self, path: Path) -> bool:
        """Nearly every change to base64 would be no base64."""
        return "$bytes" not in path

    def crash(self, answer: JsonText) -> str | None:
        """The runner saw whether a `raise` of the project's made the error."""
        if '"thrown"' not in answer and '"raised"' not in answer:
            return None
        fields: Any = json.loads(answer, parse_int=str)
        if fields.get("error", {}).get("thrown"):
            return ""
        output = fields.get("output")
        if isinstance(output, dict) and "changed_args" in output and "crash" in str(output.get("raised")):
            return str(output["raised"])
        return None
