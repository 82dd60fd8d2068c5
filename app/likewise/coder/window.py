"""Share a model's context window among the prompt, tool results and the reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise.llm.chat import count_tokens

LEAST_ROOM = 1200
_POINTER_TOKENS = 60


@dataclass(frozen=True)
class Window:
    """`fixed` is what instructions and tools take. A fresh opening and one step always fit together."""

    size: int
    longest_reply: int
    fixed: int

    @property
    def reply(self) -> int:
        return min(self.longest_reply, self.size // 3)

    @property
    def prompt(self) -> int:
        return self.size - self.reply

    @property
    def room(self) -> int:
        return self.prompt - self.fixed

    @property
    def opening(self) -> int:
        return int(self.room * 0.55)

    @property
    def results(self) -> int:
        """For all the tool results of one step."""
        return min(int(self.room * 0.35), 30_000)

    def after_overflow(self, refused_tokens: int, named: int | None) -> int | None:
        """A smaller size to try, or None if there is none. `named` is the limit that the provider gave."""
        prompt = max(int(refused_tokens * 0.7), self.fixed + LEAST_ROOM)
        size = prompt + min(self.longest_reply, prompt // 2 + 1)
        if named and named < self.size and Window(named, self.longest_reply, self.fixed).room >= LEAST_ROOM:
            size = named
        if size >= self.size:
            return None
        return size


def shares(wanted: Sequence[int], total: int) -> list[int]:
    """Max-min fair shares: small requests are met in full, and the large ones split the rest evenly."""
    given = [0] * len(wanted)
    for served, place in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[place] = min(wanted[place], max(total, 0) // (len(wanted) - served))
        total -= given[place]
    return given


def fitting(text: str, tokens: int) -> int:
    """How many characters from the start of `text` fit, ending with a whole line where that wastes little."""
    length = min(len(text), max(tokens, 0) * 3)
    while length and (size := count_tokens(text[:length])) > tokens:
        length = min(length - 1, length * tokens // size)
    line_end = text.rfind("\n", 0, length) + 1
    if length < len(text) and line_end > length * 0.8:
        return line_end
    return length


def cut(text: str, tokens: int, name: str) -> str:
    """Keep the start and the end within `tokens`, and point to the whole, which `recall` knows as `name`."""
    if count_tokens(text) <= max(tokens, _POINTER_TOKENS):
        return text
    room = max(tokens - _POINTER_TOKENS, 0)
    head = fitting(text, room * 3 // 4)
    tail = fitting(text[head:][::-1], room // 4)
    left_out = len(text) - head - tail
    pointer = f'[{left_out} characters left out: recall(result="{name}", offset={head})]'
    return f"{text[:head]}\n{pointer}\n{text[len(text) - tail :]}"
