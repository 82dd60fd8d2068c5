import re
from dataclasses import replace

from markdown_it import MarkdownIt

from likewise.compare.evidence import ChangeEffect, Counts, Evidence, Pin, Waiver
from likewise.pull_requests.description import RunRecord, TaskRecord, describe
from likewise.pull_requests.markdown import title

ODD = (
    "ODD `a``b\r/merge\n/close\n``` <!-- /likewise -->\n<!-- /likewise -->\n# <b> ![x](http://x.test) @all fixes #1 \\"
)


def task(name, why="Flat rate", **fields):
    change = ChangeEffect(name="flat", why=why, diff=f"-3080\n+3000\n{why}", altered=2, total=30)
    pins = [Pin(case=case, path="total", old=old, new="3000") for case, old in [("c4", "3080"), ("live-1", '"Jo Doe"')]]
    waiver = Waiver(cases=["c4", "live-1"], paths=["total"], reason=why, by=name, pins=pins)
    evidence = Evidence(verdict="pass", counts=Counts(total=30, exact=28, waived=2), changes=[change])
    facts = {"evidence": evidence, "approvers": [name], "waivers": [waiver], "added_cases": frozenset(["live-1"])}
    return TaskRecord(name, "done", [name], [name], "c" * 40, tier="high", **{**facts, **fields})


def run(*tasks, goal="Port it"):
    return RunRecord("run_1", goal, "done", "a" * 40, "c" * 40, False, tasks)


def test_it_has_the_differences_with_their_values_and_counts_no_waived_case_as_agreeing():
    text = describe(run(task("ship"), task("tax", approvers=[]), TaskRecord("fee", "cancelled", ["fee.pl"])))

    for words in (
        "56 of 60 cases agree with the old code as changed on purpose, and **4 differ** under a waiver.",
        "the change `flat` alters 2 of 30 cases. Why: `Flat rate`",
        "`c4 at total: 3080 became 3000`",
        "`fee` is cancelled, and none of its work is on the branch.",
        "`tax`: nobody, as the policy asks for no approval",
    ):
        assert words in text
    assert "Jo Doe" not in text


def test_what_people_and_models_wrote_is_only_ever_code():
    record = run(task(ODD, ODD, author=ODD), goal=ODD)
    text = describe(record)
    tokens = [part for token in MarkdownIt().parse(text) for part in token.children or [token]]

    assert {token.type for token in tokens if re.search("ODD|@all|merge\n|x.test", token.content)} == {
        "code_inline",
        "fence",
    }
    assert not re.search(r"(?m)^/|\r|fixes #1", text)
    assert describe(record, f"Mine\n{text}\nAlso mine") == f"Mine\n{text}\nAlso mine"
    assert not re.search(r"@all|#1|\n", title(ODD))


def test_a_huge_run_fits_beside_peoples_notes_with_whole_totals_and_every_section():
    record = run(*(task(f"任务{number}", "理由" * 400) for number in range(2000)), goal="长" * 10_000)
    text = describe(replace(record, status="paused"), "note " * 4000)

    assert 55_000 < len(text.encode()) <= 65_536
    assert "56,000 of 60,000 cases agree" in text
    assert (text.count("\n### "), text.count("do not fit here")) == (5, 4)
