"""Take the steps of one case, and read the page after each."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from playwright.sync_api import Error, Locator

from likewise.verifier.kinds.http.case_requests import local_path
from likewise.verifier.kinds.page.case_steps import action_of, is_observed
from likewise.verifier.kinds.page.network import local
from likewise.verifier.kinds.page.screen import CONTROLS, TEXT_BOXES, Node, node_of, within
from likewise.verifier.kinds.page.tab import Tab
from likewise.verifier.kinds.serving import CannotRun

STEP_MS = 1000  # so that what is debounced or animated has happened, unless the case says how long to wait
_ROLES = {"type": (*TEXT_BOXES, "combobox", "slider"), "choose": ("combobox", "listbox")}
_IS_EDITING = "() => document.activeElement.matches(':read-write')"
_MOST_OFFERED = 15


class Blocked(Exception):
    """A person could not take the step. The message is a clause that says why."""


class Visit:
    def __init__(self, tab: Tab, case: Mapping[str, Any]) -> None:
        self._tab = tab
        self._page = tab.page
        self._case = case
        self._regions: list[str] = case.get("regions", [])
        self._nodes: list[Node] = []
        self.seen: list[dict[str, Any]] = []

    def run(self) -> None:
        """It ends at a step that is blocked, and says so in place of what would have been seen."""
        steps = self._case.get("steps", [])
        observed = [position for position, step in enumerate(steps) if is_observed(step)]
        precede_a_wait = {
            earlier for earlier, later in zip([-1, *observed], observed, strict=False) if "wait_ms" in steps[later]
        }
        self._tab.open(local_path(self._case.get("open", "/")), self._case.get("api", {}))
        self._look(0 if -1 in precede_a_wait else STEP_MS)
        for position, step in enumerate(steps):
            try:
                self._take(step)
            except Blocked as why:
                self.seen.append({"blocked": f"`steps.{position}` cannot be taken: {why}"})
                return
            if is_observed(step):
                self._look(step.get("wait_ms", 0 if position in precede_a_wait else STEP_MS))

    def _look(self, after_ms: int) -> None:
        tab = self._tab
        tab.let_pass(after_ms)
        screen = [line for line in self._page.locator(":root").aria_snapshot().split("\n") if line]
        if screen and screen[0].startswith("- document"):
            screen = [line[2:] for line in screen[1:]] or _text_of(screen[0])
        if self._regions:
            screen = within(screen, self._regions)
        self._nodes = [node_of(line) for line in screen]
        seen = {"url": local(self._page.url), "screen": screen, "requests": tab.network.take_requests()}
        if tab.dialogs:
            seen["dialogs"] = list(tab.dialogs)
            tab.dialogs.clear()
        self.seen.append(seen)

    def _take(self, step: Mapping[str, Any]) -> None:
        action = action_of(step)
        if step.get("api") == "release":
            self._tab.network.release()
        elif action == "api":
            self._tab.network.order(step)
        elif action != "wait_ms":
            self._tab.tick()
            getattr(self, f"_{action}")(step)

    def _click(self, step: Mapping[str, Any]) -> None:
        # `force` skips waiting for what a frozen page will never do. A click still hits whatever is on top.
        self._find(step["click"], step).click(force=True)
        self._leave()

    def _double_click(self, step: Mapping[str, Any]) -> None:
        self._find(step["double_click"], step).dblclick(force=True)
        self._leave()

    def _leave(self) -> None:
        """What comes to lie under the pointer depends on layout, which is not compared."""
        self._page.mouse.move(-1, -1)

    def _hover(self, step: Mapping[str, Any]) -> None:
        self._find(step["hover"], step).hover(force=True)

    def _type(self, step: Mapping[str, Any]) -> None:
        if "in" in step:
            box = self._find(step["in"], step)
        elif self._page.evaluate(_IS_EDITING):
            box = self._page.locator(":focus").last
        else:
            return
        try:
            if not box.is_editable():
                raise Blocked("the box is read-only")
            box.fill(step["type"], force=True)
        except Error as error:
            raise Blocked(f"that text cannot be typed there ({error.message.splitlines()[0]})") from None
        # Filling sends no key, and older pages read a box when one comes up.
        self._page.keyboard.press("Shift")

    def _choose(self, step: Mapping[str, Any]) -> None:
        select = self._find(step["in"], step)
        labels = select.locator("option:enabled").evaluate_all("options => options.map(option => option.label)")
        if step["choose"] not in labels:
            raise Blocked(f'"{step["in"]}" is no <select> that offers "{step["choose"]}"')
        select.select_option(label=step["choose"], force=True)

    def _press(self, step: Mapping[str, Any]) -> None:
        if "in" in step:
            self._find(step["in"], step).focus()
        try:
            self._page.keyboard.press(step["press"])
        except Error as error:
            if "Unknown key" in error.message:
                raise CannotRun(f'"{step["press"]}" is no key. Name one as in "Enter" or "Control+a".') from None
            raise

    def _go(self, step: Mapping[str, Any]) -> None:
        way = step["go"]
        if way != "reload" and not self._tab.can_go(way):
            raise Blocked(f"there is nowhere to go {way} to")
        travel = {"back": self._page.go_back, "forward": self._page.go_forward, "reload": self._page.reload}
        travel[way](wait_until="commit")

    def _find(self, name: str, step: Mapping[str, Any]) -> Locator:
        """A control with this name, or else whatever has this label or text."""
        for candidates in self._candidates(name, step):
            found = candidates.nth(step.get("nth", 0))
            if found.is_visible():
                if found.is_disabled():
                    raise Blocked(f'"{name}" is disabled')
                return found
        offered = dict.fromkeys(f'{node.role} "{node.name}"' for node in self._nodes if node.role in CONTROLS)
        raise Blocked(f'nothing is called "{name}". The page has {", ".join(list(offered)[:_MOST_OFFERED]) or "none"}')

    def _candidates(self, name: str, step: Mapping[str, Any]) -> list[Locator]:
        root = self._root()
        role = step.get("role")
        if role:
            return [root.get_by_role(role, name=name or None, exact=True)]
        fitting = _ROLES.get(action_of(step), CONTROLS)
        roles: list[Any] = [node.role for node in self._nodes if node.name == name and node.role in fitting]
        by_role = [root.get_by_role(each, name=name or None, exact=True) for each in roles[:1]]
        by_words = [root.get_by_label(name, exact=True), root.get_by_text(name, exact=True)]
        if "in" in step:
            by_words[1] = root.get_by_placeholder(name, exact=True)
        return [*by_role, *(each.locator("visible=true") for each in by_words)]

    def _root(self) -> Locator:
        if not self._regions:
            return self._page.locator(":root")
        tops: list[Any] = [node for node in self._nodes if node.depth == 0]
        if not tops:
            raise Blocked("the page has none of the `regions`")
        return reduce(Locator.or_, (self._page.get_by_role(top.role, name=top.name, exact=True) for top in tops))


def _text_of(document_line: str) -> list[str]:
    """A document with nothing but text is given on one line."""
    if node_of(document_line).text:
        return [document_line.replace("document", "text", 1)]
    return []
