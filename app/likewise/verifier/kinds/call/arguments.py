"""What search knows about the inputs of a call."""

import json
from typing import Any

from likewise.base.values import JsonText
from likewise.verifier.kinds.input_knowledge import InputKnowledge
from likewise.verifier.search.documents import Path


class CallInputs(InputKnowledge):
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
