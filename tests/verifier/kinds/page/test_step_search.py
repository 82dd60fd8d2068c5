"""Which steps search takes, given what the old page showed."""

import json
from itertools import islice
from random import Random

from likewise.verifier.kinds.page.knowledge import PageKnowledge
from likewise.verifier.kinds.page.screen import Node, node_of

ESCAPE = {"press": "Escape"}


def answer(*screens, requests=()):
    steps = [{"url": "/", "screen": screen, "requests": []} for screen in screens]
    steps[-1]["requests"] = list(requests)
    return json.dumps({"output": {"steps": steps}})


def tried(document, given, count=None):
    made = PageKnowledge().variations(document, given, Random(0))
    return [each["steps"] for each in islice(made, count)]


def test_from_a_bare_page_text_is_entered_first():
    screen = ['- link "Help":', "  - /url: /help", '- textbox "New"', "- paragraph: Welcome"]
    assert tried({}, answer(screen), 1) == [[{"type": "milk", "in": "New"}, {"press": "Enter"}]]


def test_a_box_that_a_step_has_opened_is_tried_before_all_else():
    before, click = ['- button "Open"', '- textbox "Find"'], {"click": "Open"}
    first = tried({"steps": [click]}, answer(before, [*before, '- textbox "Title": tea']), 4)
    assert [click, {"type": "edited", "in": "Title"}, ESCAPE] in first
    assert all(steps[1]["in"] == "Title" for steps in first)


def test_only_what_is_offered_is_used():
    screen = ["- checkbox", "- checkbox", '- button "Save" [disabled]', '- link "Away":', "  - /url: https://a.invalid"]
    nameless = {"click": "", "role": "checkbox"}
    assert sorted(tried({}, answer(screen)), key=str) == [[nameless | {"nth": 1}], [nameless]]


def test_an_answer_is_made_to_fail_and_to_come_late():
    click, screen = {"click": "Load"}, ['- button "Load"']
    made = tried({"steps": [click]}, answer(screen, screen, requests=[{"method": "GET", "path": "/a"}]))
    assert [{"api": "fail", "path": "GET /a", "status": 500}, click] in made
    assert [{"api": "hold", "path": "GET /a"}, click, {"api": "release"}] in made


def test_a_quoted_line_of_a_snapshot_is_read():
    line = """  - 'textbox "It''s due: \\"now\\"" [disabled]': "12\""""
    assert node_of(line) == Node(1, "textbox", 'It\'s due: "now"', " [disabled]", "12")
