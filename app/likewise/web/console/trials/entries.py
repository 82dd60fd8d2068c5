"""An input as a tree of form fields. It holds what was typed as it was typed, also where that is no value yet."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from likewise.base.json_text import Digits, NotJson, check_json, dump_json, load_exact
from likewise.base.values import Value
from likewise.compare.differences import ABSENT
from likewise.verifier.search.documents import type_name
from likewise.web.console.trials.labels import labels_of
from likewise.web.console.trials.slots import Slot

# object: known keys. map: keys that are data. record: a list whose positions differ. json: what fits no other field.
Kind = Literal["object", "map", "list", "record", "string", "number", "boolean", "json"]
LEFT_OUT = "absent"  # as a `pick`, where every other is a JSON text

_CONTAINERS = ("object", "map", "list", "record")
_DEEPEST = 8
_FITS_A_COLUMN = 13  # characters
_FITS_TWO_COLUMNS = 32
_MOST_UNUSED = 2
_MOST_UNUSED_AT_THE_TOP = 6
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,4})?")
# A browser would change or drop these.
_UNTYPABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PICK_WORDS = {"true": "Yes", "false": "No", "null": "No value (null)", '""': "Empty text", LEFT_OUT: "Left out"}


class Layout(Value):
    """What a page sends back beside its fields, to say which fields it had."""

    key: str = ""
    kind: Kind
    by_choice: bool = False
    pick: str = ""  # of a container
    children: list["Layout"] = []


@dataclass
class Entry:
    kind: Kind
    key: str = ""  # in an object or a map
    by_choice: bool = False  # a list of choices comes first. Otherwise a box does, and `pick` says what a blank means
    text: str = ""
    pick: str = ""  # "": the text, or a container's children
    children: list["Entry"] = field(default_factory=list)
    problem: str = ""
    # These come from `arrange`.
    id: str = ""
    label: str = ""
    is_member: bool = False  # of an object, so that it can be left out
    optional: bool = False
    slot: Slot = field(init=False)

    @property
    def is_container(self) -> bool:
        return self.kind in _CONTAINERS

    @property
    def is_left_out(self) -> bool:
        return self.pick == LEFT_OUT and (self.by_choice or not self.text)

    @property
    def has_box(self) -> bool:
        return not self.by_choice or not (self.kind == "boolean" or self.slot.is_closed)

    @property
    def is_lines(self) -> bool:
        return self.kind == "json" or "\n" in self.text or (self.kind == "string" and self.slot.is_long_text)

    @property
    def width(self) -> str:
        """A class of the style sheet."""
        longest = max(len(self.text), self.slot.longest_text)
        if self.is_lines or longest > _FITS_TWO_COLUMNS:
            return "wide"
        return "long" if longest > _FITS_A_COLUMN else ""

    @property
    def is_either(self) -> bool:
        """Whether the person says if what they typed is a number or a text."""
        known = {name.replace("integer", "number") for name in self.slot.types} & {"string", "number"}
        return self.kind in ("string", "number") and len(known | {self.kind}) == 2

    @property
    def options(self) -> list[tuple[str, str]]:
        """Each `pick` with its words."""
        if self.by_choice:
            picks = [*self.slot.choices, *(["true", "false"] if self.kind == "boolean" else [])]
            offered = {"null": "null" in self.slot.types, LEFT_OUT: self.optional, self.pick: bool(self.pick)}
        else:
            picks = ["true", "false"] if self.slot.is_guessed else []
            offered = {'""': self.kind == "string", "null": True, LEFT_OUT: self.is_member}
        picks += [pick for pick, is_offered in offered.items() if is_offered]
        return [(pick, _PICK_WORDS.get(pick) or _unquoted(pick)) for pick in dict.fromkeys(picks)]

    @property
    def row_name(self) -> str:
        """Of a list, a map or a record: what one of its children is called."""
        if self.kind == "record":
            return "value"
        return self.slot.item.title.lower() or ("entry" if self.kind == "map" else "row")

    @property
    def is_plain_list(self) -> bool:
        return self.kind == "list" and not any(child.is_container for child in self.children)

    @property
    def folded(self) -> list[str]:
        """Of an object: the ids of the members that are not in use, if they are many, or mere guesses in a row."""
        unused = [child for child in self.children if child.is_left_out and not child.problem]
        if len(unused) == len(self.children):
            return []
        is_root = self.id == "trial"
        if len(unused) > (_MOST_UNUSED_AT_THE_TOP if is_root else _MOST_UNUSED):
            return [child.id for child in unused]
        return [child.id for child in unused if child.slot.is_guessed and not is_root]

    @property
    def can_add(self) -> bool:
        return self.kind in ("list", "map") or (self.kind == "record" and len(self.children) < self.slot.positions)

    @property
    def can_be_emptied(self) -> bool:
        """Whether it may be left out or set to null at one click. Rows go one by one, so that a slip costs little."""
        return not (self.children and self.kind in ("list", "map"))

    def can_remove(self, child: "Entry") -> bool:
        if self.kind == "record":
            return child is self.children[-1] and len(self.children) > self.slot.shortest
        return self.kind != "object"

    def walk(self) -> Iterator["Entry"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def layout(self) -> Layout:
        children, pick = [child.layout() for child in self.children], self.pick if self.is_container else ""
        return Layout(key=self.key, kind=self.kind, by_choice=self.by_choice, pick=pick, children=children)


def _unquoted(pick: str) -> str:
    value = load_exact(pick)
    if isinstance(value, str) and value.isprintable():
        return value
    return pick


def entry_for(slot: Slot, value: Any, key: str = "", depth: int = 0) -> Entry:
    """Any value gets fields that give it back exactly, whatever the slot expects. It is one of `load_exact`."""
    kind = _kind_for(slot, value, depth)
    entry = Entry(kind, key, by_choice=kind == "boolean" or (kind in ("string", "number") and bool(slot.choices)))
    if value is ABSENT:
        entry.pick = LEFT_OUT
    elif value is None or value == "" or isinstance(value, bool) or (entry.by_choice and slot.offers(value)):
        entry.pick = dump_json(value)
    elif kind == "string":
        entry.text = value
    elif kind in ("number", "json"):
        entry.text = dump_json(value, spaced=True)
    elif kind == "object":
        slot = slot.variant(value.get(slot.tag))
        keys = dict.fromkeys([*slot.keys, *value])
        entry.children = [entry_for(slot.member(name), value.get(name, ABSENT), name, depth + 1) for name in keys]
    elif kind == "map":
        entry.children = [entry_for(slot.item, inner, name, depth + 1) for name, inner in value.items()]
    else:
        entry.children = [entry_for(_slot_at(slot, kind, at), inner, "", depth + 1) for at, inner in enumerate(value)]
    return entry


def _slot_at(slot: Slot, kind: Kind, at: int) -> Slot:
    if kind == "record":
        return slot.member(at)
    return slot.item


def _kind_for(slot: Slot, value: Any, depth: int) -> Kind:
    name = _type_for(slot, value)
    if name in ("object", "array") and depth >= _DEEPEST:
        return "json"
    if name == "object":
        keys = value if isinstance(value, dict) else ()
        if not all(key.isprintable() and key for key in [*keys, *slot.keys]):
            return "json"
        return "object" if slot.keys or slot.tag else "map"
    if name == "array":
        return "record" if slot.positions else "list"
    if name == "string":
        return "json" if isinstance(value, str) and _UNTYPABLE.search(value) else "string"
    if name in ("integer", "number"):
        return "number"
    return "boolean" if name == "boolean" else "json"


def _type_for(slot: Slot, value: Any) -> str:
    if value is None or value is ABSENT:
        return next((name for name in slot.types if name != "null"), "")
    if isinstance(value, bool):
        typed = (name for name in slot.types if name in ("string", "integer", "number"))
        return next(typed, "boolean") if "boolean" in slot.types or slot.is_guessed else "boolean"
    if isinstance(value, Digits):
        return "number"
    return type_name(value)


def blank_entry(slot: Slot, key: str = "", depth: int = 0) -> Entry:
    """With the fields that must be filled in, all empty."""
    entry = entry_for(slot, ABSENT, key, depth)
    entry.pick = ""
    if entry.kind == "object":
        slot = slot.variant(None)
        for name in slot.keys:
            if name in slot.required:
                entry.children.append(blank_entry(slot.member(name), name, depth + 1))
    elif entry.kind == "record":
        entry.children = [blank_entry(slot.member(at), "", depth + 1) for at in range(slot.shortest)]
    elif entry.by_choice and slot.choices:
        entry.pick = slot.choices[0]
    return entry


def add_to(entry: Entry) -> Entry:
    """Put in a container that was left out, or add a row to it. The result is what is new."""
    if not entry.is_container:
        return entry
    was_out, entry.pick = bool(entry.pick), ""
    if was_out and entry.kind in ("object", "record"):
        entry.children = blank_entry(entry.slot).children
    elif entry.can_add:
        entry.children.append(blank_entry(_slot_at(entry.slot, entry.kind, len(entry.children))))
        return entry.children[-1]
    return entry


def read_entry(layout: Layout, form: Mapping[str, str], id: str = "trial") -> Entry:
    entry = Entry(layout.kind, form.get(f"{id}:name", layout.key), layout.by_choice)
    if entry.is_container:
        entry.pick = layout.pick if layout.pick in ("null", LEFT_OUT) else ""
        entry.children = [read_entry(child, form, f"{id}-{at}") for at, child in enumerate(layout.children)]
        return entry
    entry.text, entry.pick = form.get(id, ""), form.get(f"_{id}:pick", "")
    if entry.pick not in ("", LEFT_OUT):
        check_json(entry.pick)
    if entry.kind in ("string", "number") and f"_{id}:as" in form:
        entry.kind = "number" if form[f"_{id}:as"] == "number" else "string"
    return entry


def arrange(entry: Entry, slot: Slot, id: str = "trial", label: str = "Input") -> None:
    """Give each entry its slot, id and label, and each object a field for every key that it may have."""
    entry.slot, entry.id, entry.label = slot, id, label
    if entry.kind == "object" and not entry.pick:
        _arrange_members(entry)
        return
    for at, child in enumerate(entry.children):
        inner = _slot_at(slot, entry.kind, at)
        label = f"{entry.row_name.capitalize()} {at + 1}"
        if entry.kind == "record" and inner.title:
            label = labels_of([inner.title])[inner.title]
        arrange(child, inner, f"{id}-{at}", label)
    if not (entry.is_container or entry.by_choice or entry.pick):
        entry.pick = _meaning_of_blank(entry)


def _arrange_members(entry: Entry) -> None:
    present = {child.key: child for child in entry.children}
    slot = entry.slot
    if slot.tag in present:
        slot = slot.variant(_scalar(present[slot.tag])[0])
    members = {key: present.get(key) or entry_for(slot.member(key), ABSENT, key) for key in slot.keys}
    entry.children = list((members | {key: each for key, each in present.items() if not each.is_left_out}).values())
    labels = labels_of(child.key for child in entry.children)
    for at, child in enumerate(entry.children):
        inner = slot.member(child.key)
        child.is_member, child.optional = True, child.key not in slot.required
        arrange(child, inner, f"{entry.id}-{at}", inner.title or labels[child.key])


def _meaning_of_blank(entry: Entry) -> str:
    if entry.kind == "string" and entry.slot.has(""):
        return '""'
    if entry.optional:
        return LEFT_OUT
    return "null" if "null" in entry.slot.types else ""


def value_of(entry: Entry) -> Any:
    """Where a field cannot be read, its `problem` says why, and the value is of no use."""
    if not entry.is_container or entry.pick:
        value, entry.problem = _scalar(entry)
        if value is ABSENT and not entry.is_member:
            entry.problem = "Fill this in: it cannot be left out."
        return value
    entry.problem = ""
    values = [value_of(child) for child in entry.children]
    if entry.kind in ("list", "record"):
        return values
    found: dict[str, Any] = {}
    for child, value in zip(entry.children, values, strict=True):
        if not child.key or child.key in found:
            child.problem = "Give this a name that no other entry here has."
        if value is not ABSENT:
            found[child.key] = value
    return found


def _scalar(entry: Entry) -> tuple[Any, str]:
    """Its value, or else what is wrong."""
    text = entry.text if entry.kind == "string" else entry.text.strip()
    if entry.pick == LEFT_OUT and (entry.by_choice or not text):
        return ABSENT, ""
    if entry.pick and (entry.by_choice or not text):
        return load_exact(entry.pick), ""
    if not text:
        return None, "Fill this in." if entry.by_choice else "Fill this in, or choose what a blank stands for."
    if entry.kind == "string":
        return text, ""
    if entry.kind == "number" and not _NUMBER.fullmatch(text):
        return None, _about_numbers(text, entry.slot.example)
    try:
        check_json(text)
    except NotJson as error:
        return None, f'This box takes JSON, such as 12 or "words in quotes", but {error}.'
    return load_exact(text), ""


def _about_numbers(text: str, example: str) -> str:
    wanted = f"Write a number here, such as {example if _NUMBER.fullmatch(example) else 12}"
    if not re.search(r"[0-9]", text):
        return f"{wanted}."
    if re.fullmatch(r"-?0[0-9]+(?:\.[0-9]+)?", text):
        return f"{wanted}, with no zero in front."
    if "," in text:
        return f"{wanted}, with no commas. A point goes before any decimals."
    return f"{wanted}, with no currency sign, unit or spaces."
