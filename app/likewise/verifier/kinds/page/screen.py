"""Read the lines of Playwright's ARIA snapshot, which is how a page's accessible tree is compared."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

TEXT_BOXES = ("textbox", "searchbox", "spinbutton")
PRESSABLE = (
    *("button", "link", "checkbox", "radio", "switch", "tab", "treeitem"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
)
CONTROLS = (*PRESSABLE, *TEXT_BOXES, "combobox", "listbox", "slider")
_LINE = re.compile(r"( *)- (?:'((?:[^']|'')*)'|(.*?))(?::(?: (.*))?)?")
_KEY = re.compile(r'(\S+)(?: ("(?:[^"\\]|\\.)*"|/.*/))?(.*)')


class Node(NamedTuple):
    depth: int
    role: str
    name: str
    states: str  # such as " [checked] [disabled]"
    text: str


def node_of(line: str) -> Node:
    parts = _LINE.fullmatch(line)
    key = parts and _KEY.fullmatch((parts[2] or "").replace("''", "'") or parts[3])
    if not parts or not key:
        return Node(0, "text", "", "", line)
    return Node(len(parts[1]) // 2, key[1], _unquoted(key[2] or ""), key[3], _unquoted(parts[4] or ""))


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def within(lines: Sequence[str], regions: Sequence[str]) -> list[str]:
    """The parts of the tree that have these names, wherever they stand in it."""
    kept = []
    depth = None
    for line in lines:
        node = node_of(line)
        if depth is not None and node.depth <= depth:
            depth = None
        if depth is None and node.name in regions and node.role not in (*CONTROLS, "heading"):
            depth = node.depth
        if depth is not None:
            kept.append(line[2 * depth :])
    return kept
