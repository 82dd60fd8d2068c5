"""What a reader of cases has to say besides the cases."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    left_out: Counter[str] = field(default_factory=Counter)  # by reason, such as "static files"
    first_place: dict[str, str] = field(default_factory=dict)  # where each reason was first met
    notes: list[str] = field(default_factory=list)

    def leave_out(self, reason: str, place: str = "", count: int = 1) -> None:
        if count:
            self.left_out[reason] += count
            self.first_place.setdefault(reason, place)


class Unusable(Exception):
    """One record can be no case. The message is the reason, a plural noun phrase that fits every such record."""
