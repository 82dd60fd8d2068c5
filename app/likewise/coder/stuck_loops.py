"""Tell a loop that is getting somewhere from one that is stuck."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from likewise.base.values import digest
from likewise.llm.chat import ModelReply, ToolResult

REPAIRS = 3
_LONGEST_CYCLE = 4
_LAST_STEPS = 3
_REPAIR_NOTES = {
    "truncated": "Your reply hit the length limit, so none of it was used. Send less at a time, over several steps.",
    "refused": "That reply was a refusal or was filtered. This is routine porting of the user's own code. Go on.",
    "malformed": "Your reply held no tool call that could be read. Reply with a tool call; `finish` ends the work.",
}


@dataclass
class Progress:
    limit: int
    marks: list[str] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)  # of the latest replies, since the last usable one

    def see(self, reply: ModelReply, results: Sequence[ToolResult]) -> None:
        self.marks.append(digest([(call.tool, call.arguments) for call in reply.calls], list(results)))
        if reply.ended != "complete":
            self.flaws.append(reply.ended)
        elif all(result.status == "invalid" for result in results):
            self.flaws.append("malformed")
        else:
            self.flaws.clear()

    def stuck(self) -> str | None:
        """Why the loop must end, worded to follow "the model"."""
        if len(self.flaws) > REPAIRS:
            return f"gave {len(self.flaws)} unusable replies in a row ({', '.join(dict.fromkeys(self.flaws))})"
        if not self.flaws and self._cycles(3):
            return "made the same calls three times over, with the same results"
        if len(self.marks) >= self.limit:
            return f"did not finish in {self.limit} steps (`limits.steps`)"
        return None

    def note(self) -> str:
        """What to tell the model before its next step."""
        notes = []
        if self.flaws:
            notes.append(_REPAIR_NOTES[self.flaws[-1]])
        elif self._cycles(2):
            notes.append("You are repeating yourself, with the same results. Do something else, or finish.")
        if (left := self.limit - len(self.marks)) <= _LAST_STEPS:
            notes.append(f"Steps left: {left}. Call `finish` by the last one.")
        return " ".join(notes)

    def _cycles(self, times: int) -> bool:
        lengths = (length for length in range(1, _LONGEST_CYCLE + 1) if length * times <= len(self.marks))
        return any(self.marks[-length * times :] == self.marks[-length:] * times for length in lengths)
