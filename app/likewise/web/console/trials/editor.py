"""The input that a person is writing, as fields or as JSON, and what each of the editor's buttons does to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from likewise.base.json_text import NotJson, check_json, dump_json, load_exact
from likewise.base.values import JsonText
from likewise.reviews.trials.input_guide import InputGuide
from likewise.web.console.trials.doubts import mark_doubts
from likewise.web.console.trials.entries import (
    LEFT_OUT,
    Entry,
    Layout,
    add_to,
    arrange,
    entry_for,
    read_entry,
    value_of,
)
from likewise.web.console.trials.slots import Slot

MOST_FIELDS = 1000  # each sends up to four values, and the console takes 5,000 in a form


@dataclass
class Editor:
    guide: InputGuide
    slot: Slot
    root: Entry | None = None  # None: it is written as JSON
    json: str = ""
    json_problems: list[str] = field(default_factory=list)
    note: str = ""
    doubtful: bool = False  # it could be run in spite of its problems
    focus: Entry | None = None

    @classmethod
    def starting_from(cls, guide: InputGuide, text: JsonText) -> "Editor":
        editor = cls(guide, Slot.of_input(guide))
        if text:
            editor._show_fields(load_exact(text))
        return editor

    @classmethod
    def sent_in(cls, form: Mapping[str, str], guide: InputGuide) -> "Editor | None":
        editor = cls(guide, Slot.of_input(guide), json=form.get("trial_json", ""))
        if "trial_json" in form:
            return editor
        if "_trial_layout" not in form:
            return None
        try:
            editor.root = read_entry(Layout.model_validate_json(form["_trial_layout"]), form)
        except ValueError:
            return None
        arrange(editor.root, editor.slot)
        return editor

    @property
    def layout(self) -> str:
        assert self.root
        return self.root.layout().model_dump_json(exclude_defaults=True)

    @property
    def faulty(self) -> list[Entry]:
        if self.root is None:
            return []
        return [entry for entry in self.root.walk() if entry.problem]

    @property
    def problems(self) -> list[str]:
        return self.json_problems or [entry.problem for entry in self.faulty]

    def read(self) -> JsonText | None:
        """The input, or None with the problems marked."""
        if self.root is None:
            return self._read_json()
        value = value_of(self.root)
        if self.faulty:
            return None
        return dump_json(value)

    def _read_json(self) -> JsonText | None:
        try:
            check_json(self.json)
        except NotJson as error:
            self.json_problems = [self._about_json(error)]
            return None
        return self.json

    def _about_json(self, error: NotJson) -> str:
        cure = "To fill in fields instead, empty the box and press Edit as a form."
        if self.json.lstrip().startswith(("{", "[", '"')):
            return f"This cannot be read: {error}. Check its quotes, commas and brackets."
        example = min(self.guide.examples.values(), key=len, default="")
        if not example or len(example) > 200:
            example = '{"amount": 1.45}'
        return f"This box takes JSON, such as `{example}`, and not plain words or amounts with signs. {cure}"

    def doubt(self, text: JsonText) -> None:
        """Mark what looks like a slip in the input that was read."""
        root = self.root or self._fields_for(load_exact(text))
        mark_doubts(root, text, self.guide.schema)
        if self.root is None:
            self.json_problems = list(_named_problems(root))[:10]
        self.doubtful = bool(self.problems)

    def press(self, button: str, argument: str, default: JsonText) -> None:
        """A button that would lose what cannot be read yet does nothing but mark it."""
        if button == "case":
            self._start_from(self.guide.examples.get(argument, default))
        elif button == "form" and self.root is None and not self.json.strip():
            self._show_fields(load_exact(default or "null"))
        elif button in ("form", "json"):
            if text := self.read():
                (self._show_fields if button == "form" else self._show_json)(load_exact(text))
        elif self.root:
            self._change_rows(self.root, button, argument)

    def _start_from(self, text: JsonText) -> None:
        if not text:
            self.root, self.json = None, ""
        elif self.root is None:
            self._show_json(load_exact(text))
        else:
            self._show_fields(load_exact(text))

    def _change_rows(self, root: Entry, button: str, id: str) -> None:
        for entry in list(root.walk()):
            if button == "add" and entry.id == id:
                self._add(root, entry)
            elif button in ("omit", "null") and entry.id == id:
                entry.pick, entry.children, self.focus = LEFT_OUT if button == "omit" else "null", [], entry
            elif button == "remove" and any(child.id == id for child in entry.children):
                entry.children, self.focus = [child for child in entry.children if child.id != id], entry
            elif button == "show" and entry.id == id:
                self.focus = entry
        arrange(root, self.slot)

    def _add(self, root: Entry, container: Entry) -> None:
        if _size(root) >= MOST_FIELDS:
            self.note = "The form is full. Edit this input as JSON to add more."
        else:
            self.focus = add_to(container)

    def _fields_for(self, value: Any) -> Entry:
        root = entry_for(self.slot, value)
        arrange(root, self.slot)
        return root

    def _show_fields(self, value: Any) -> None:
        self.root = self._fields_for(value)
        if _size(self.root) > MOST_FIELDS:
            self._show_json(value)
            self.note = "This input is too large for a form, so it is shown as JSON."

    def _show_json(self, value: Any) -> None:
        self.root, self.json = None, dump_json(value, indent=2, inline_width=60)


def _size(root: Entry) -> int:
    return sum(1 for _ in root.walk())


def _named_problems(entry: Entry, names: tuple[str, ...] = ()) -> Iterator[str]:
    if entry.problem:
        yield ": ".join(filter(None, [", ".join(names), entry.problem]))
    for child in entry.children:
        yield from _named_problems(child, (*names, child.key or child.label.lower()))
