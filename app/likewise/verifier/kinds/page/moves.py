"""What a person could do next, judging by what the old page showed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from likewise.verifier.kinds.page.screen import CONTROLS, PRESSABLE, TEXT_BOXES, Node

Step = dict[str, Any]
_ESCAPE, _ENTER = {"press": "Escape"}, {"press": "Enter"}
# With no `in`, this goes to whatever has taken the focus, and does nothing if no box has.
_EDIT = {"type": "edited"}
_OPENS_AN_EDIT = re.compile(r"edit|rename|change|new|add", re.IGNORECASE)
_ITEMS = ("listitem", "row")
_MOST_OPTIONS = 4
# The order in which moves are tried. What the last step has opened comes before what was there all along.
IN_AN_EDIT, OPEN_AN_EDIT, ENTER_TEXT, USE_A_CONTROL, DISTURB, UNLIKELY = range(6)


class Move(NamedTuple):
    rank: int
    name: str  # the same for moves that differ only in which row they are made in
    steps: list[Step]


def moves_on(screen: Sequence[Node], first_screen: Sequence[Node], taken: Sequence[Step]) -> Iterator[Move]:
    at_first = Counter((node.role, node.name) for node in first_screen)
    of_role, of_name = Counter[str](), Counter[tuple[str, str]]()
    for at, node in enumerate(screen):
        # A control with no name is counted among all of its role.
        nth = of_name[node.role, node.name] if node.name else of_role[node.role]
        of_role[node.role] += 1
        of_name[node.role, node.name] += 1
        if node.role not in CONTROLS or "[disabled]" in node.states:
            continue
        which: Step = {"role": node.role} if not node.name or _is_ambiguous(node, screen) else {}
        if nth:
            which["nth"] = nth
        below = _below(screen, at)
        if node.role in TEXT_BOXES:
            is_new = of_name[node.role, node.name] > at_first[node.role, node.name]
            yield from _in_a_box(node, which, taken, is_new=is_new)
        else:
            yield from _on_a_control(node, which, below)
    yield from _on_texts(screen, taken)


def pattern_of(node: Node) -> str:
    return f"{node.role} {re.sub(r'[0-9]+', '0', node.name)}"


def _below(screen: Sequence[Node], at: int) -> list[Node]:
    return list(takewhile(lambda node: node.depth > screen[at].depth, screen[at + 1 :]))


def _is_ambiguous(node: Node, screen: Sequence[Node]) -> bool:
    return any(other.name == node.name and other.role != node.role and other.role in CONTROLS for other in screen)


def _in_a_box(node: Node, which: Step, taken: Sequence[Step], *, is_new: bool) -> Iterator[Move]:
    def typed(text: str) -> Step:
        return {"type": text, "in": node.name, **which}

    name = pattern_of(node)
    plain, awkward, blank = ("milk", " Zoë & <b> ", "  ")
    if node.role == "spinbutton":
        plain, awkward, blank = ("7", "-1", "")
    elif is_new:
        plain = _EDIT["type"]
    soon, later = (IN_AN_EDIT, IN_AN_EDIT) if is_new else (ENTER_TEXT, DISTURB)
    yield Move(later, f"{name} escape", [typed(plain), _ESCAPE])
    yield Move(soon, f"{name} enter", [typed(plain), _ENTER])
    yield Move(later, f"{name} blank", [typed(blank), _ENTER])
    yield Move(USE_A_CONTROL, f"{name} awkward", [typed(awkward), _ENTER])
    yield Move(later, f"{name} leave", [typed(plain), {"press": "Tab"}])
    if is_new and taken:
        yield Move(USE_A_CONTROL, f"{name} reopen", [typed(plain), _ESCAPE, taken[-1]])


def _on_a_control(node: Node, which: Step, below: Sequence[Node]) -> Iterator[Move]:
    name = pattern_of(node)
    options = [each for each in below if each.role == "option" and not re.search("selected|disabled", each.states)]
    for option in options[:_MOST_OPTIONS]:
        yield Move(USE_A_CONTROL, f"{name} {option.name}", [{"choose": option.name, "in": node.name, **which}])
    leads_away = any(each.role == "/url" and re.match(r"\w+:", each.text) for each in below)
    if node.role not in PRESSABLE or leads_away:
        return
    click = {"click": node.name, **which}
    opens_an_edit = node.role == "button" and _OPENS_AN_EDIT.search(node.name)
    yield Move(OPEN_AN_EDIT if opens_an_edit else USE_A_CONTROL, f"{name}{node.states}", [click])
    if node.role == "button":
        yield Move(OPEN_AN_EDIT if opens_an_edit else UNLIKELY, f"{name} escape", [click, _EDIT, _ESCAPE])
        yield Move(UNLIKELY, f"{name} twice", [{"double_click": node.name, **which}])


def _on_texts(screen: Sequence[Node], taken: Sequence[Step]) -> Iterator[Move]:
    """The tree does not say what a double click would open. Most often it is on typed text, or in a list."""
    typed = {step.get("type", "").strip() for step in taken}
    parents: list[Node] = []
    for node in screen:
        parents = [*(each for each in parents if each.depth < node.depth), node]
        text = node.text or node.name
        if not text or node.role.startswith("/") or any(each.role in CONTROLS for each in parents):
            continue
        in_an_item = any(each.role in _ITEMS for each in parents)
        if node.role == "row" or not (node.text or node.role in ("cell", "heading")):
            continue
        name = " ".join(each.role for each in parents)
        rank = USE_A_CONTROL if in_an_item else UNLIKELY
        if text in typed or (in_an_item and node.role != "cell"):
            rank = OPEN_AN_EDIT
        yield Move(rank, f"{name} escape", [{"double_click": text}, _EDIT, _ESCAPE])
        yield Move(rank, f"{name} twice", [{"double_click": text}])
        if in_an_item:
            yield Move(DISTURB, f"{name} hover", [{"hover": text}])
