import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.errors import BadInput
from likewise.base.text import decode_source
from likewise.base.toml_files import parse_toml
from likewise.project.config import Config
from likewise.project.config_fields import command_words
from likewise.project.plan import describe_project, plan_tasks
from likewise.project.task_table import parse_task_table

TOP = 'goal = "迁移 pricing"\nsource = ["legacy/*.sql"]\nwrite = ["new/{task}.yml"]\n'
VERIFY = '[verify]\nold = "sh harness/old.sh"\nnew = "sh harness/new.sh"\ncases = "cases/{task}.jsonl"\n'
FILES = {"legacy/a.sql", "legacy/b.sql", "harness/old.sh", "harness/new.sh", "tasks.csv"}
TABLE = 'name,goal,after,risk,skip\n月报,Port it,,high,\nb,"One, two",月报,,no\nc,,,,yes\n'


def config(top="", rest=""):
    return parse_toml((TOP + top + VERIFY + rest).encode(), "likewise.toml", Config)


def plan(top="", rest="", table=""):
    return plan_tasks(config(top, rest), "likewise.toml", FILES, lambda path: table.encode())


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_config_and_table_read_the_same_however_they_are_saved(save):
    assert parse_toml(save(TOP + VERIFY), "likewise.toml", Config) == config()
    assert parse_task_table(save(TABLE), "tasks.csv") == parse_task_table(TABLE.encode(), "tasks.csv")


@pytest.mark.parametrize(
    "table",
    [
        "name;goal;after;risk;skip\n月报;Port it;;high;\nb;One, two;月报;;no\nc;;;;yes\n",
        "name\tgoal\tafter\trisk\tskip\n月报\tPort it\t\thigh\t\nb\tOne, two\t月报\t\tno\nc\t\t\t\tyes\n",
        "Migration plan,,,,\n,,,,\n" + TABLE + ",,,,\n",
        TABLE.replace("name,goal,after,risk,skip", " Name , GOAL,After,Risk,Skip").replace("high", "High"),
    ],
    ids=["semicolons", "tabs", "title and blank rows", "other case"],
)
def test_table_from_a_spreadsheet_reads_as_a_clean_one(table):
    entries, skipped = parse_task_table(table.encode(), "tasks.csv")
    assert [(entry.name, entry.goal, entry.after, entry.risk) for entry in entries] == [
        ("月报", "Port it", [], "high"),
        ("b", "One, two", ["月报"], None),
        ("c", None, [], None),
    ]
    assert skipped == {"c"}


@pytest.mark.parametrize(
    ("top", "rest", "words"),
    [
        ('gaol = "x"\n', "", ["`gaol`", "`goal`"]),
        ("", "mutant = 3\n", ["`verify.mutant`", "`mutants`"]),
        ("", 'rules = [{ path = "a", unorderd = true }]\n', ["`verify.rules[1].unorderd`", "`unordered`"]),
        ("", "holdout = 2\n", ["`verify.holdout`", "less than 1"]),
        ("", "mutants = true\n", ["`verify.mutants`", "integer"]),
        ("", "mutants =\n", ["not valid TOML", "line 8"]),
        ('checks = [{ run = "make && make test" }]\n', "", ["`checks[1].run`", "no shell"]),
        ('read = ["../secrets"]\n', "", ["`read[1]`", "inside"]),
        ('read = ["docs/*.md"]\n', "", ["`read`", "matches no file"]),
        ("", '[rollout]\nset = "flag"\n', ["`set` and `get`"]),
        ("", "[rollout]\nsteps = [50, 25]\n", ["`steps`", "100"]),
        ("", "[review]\napprovals = { high = 0 }\n", ["`review.approvals.high`"]),
        ("", '[[task]]\nname = "a"\nafter = ["aa"]\n', ["`aa`", "Did you mean `a`"]),
        ("", '[[task]]\nname = "a"\nafter = ["b"]\n[[task]]\nname = "b"\nafter = ["a"]\n', ["cycle", "a -> b -> a"]),
        ("", '[[task]]\nname = "a"\n[[task]]\nname = "a"\n', ["2 tasks are named `a`"]),
        ("", '[[task]]\nname = "../a"\n', ["cannot name a task"]),
    ],
)
def test_wrong_config_names_the_file_the_key_and_the_cure(top, rest, words):
    with pytest.raises(BadInput) as refusal:
        plan(top, rest)
    assert all(word in str(refusal.value) for word in ["likewise.toml", *words]), refusal.value


def test_plan_each_gives_every_file_a_task_of_its_own():
    tasks = plan(rest='[plan]\neach = "legacy/*.sql"\n[[task]]\nname = "a"\nafter = ["b"]\n')
    assert [(task.name, task.source, task.write, task.cases) for task in tasks] == [
        ("b", ["legacy/b.sql"], ["new/b.yml"], "cases/b.jsonl"),
        ("a", ["legacy/a.sql"], ["new/a.yml"], "cases/a.jsonl"),
    ]


def test_skipped_row_is_no_task_and_blocks_none():
    tasks = plan(rest='[plan]\ntable = "tasks.csv"\n', table="name,after,skip\na,,x\nb,a,\n")
    assert [(task.name, task.after) for task in tasks] == [("b", [])]


def test_nothing_that_judges_a_patch_is_writable():
    everything = parse_toml((TOP.replace("new/{task}.yml", "**") + VERIFY).encode(), "likewise.toml", Config)
    [task] = plan_tasks(everything, "likewise.toml", FILES, bytes)
    project = describe_project(everything, "likewise.toml", [task], FILES)
    paths = ["likewise.toml", "harness/new.sh", "cases/main.jsonl", "cases/other.jsonl", "new/x.yml"]
    assert [path for path in paths if project.may_write(task, path)] == ["new/x.yml"]


def test_placeholder_never_becomes_a_second_argument():
    assert command_words("flag --for={task} 5", task="a b; rm") == ["flag", "--for=a b; rm", "5"]


@pytest.mark.parametrize(
    ("text", "encoding"), [("# 计算运费\r\n", "gbk"), ("# Gebühr für Änderung\n", "latin-1"), ("# é\n", "utf-16")]
)
def test_legacy_source_is_read_in_its_own_encoding(text, encoding):
    decoded, found = decode_source(text.encode(encoding))
    assert (decoded.lstrip("\ufeff"), decoded.encode(found)) == (text, text.encode(encoding))


FRAGMENTS = st.lists(
    st.sampled_from([*(TOP + VERIFY + TABLE).splitlines(True), "[[task]]\n", '"', ";", "\0", "[", "=", "\r"])
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.one_of(st.binary(), FRAGMENTS.map(lambda parts: "".join(parts).encode())))
def test_any_bytes_give_a_result_or_a_message_that_names_the_file(data):
    for parse in (lambda: parse_toml(data, "given", Config), lambda: parse_task_table(data, "given")):
        try:
            parse()
        except BadInput as refusal:
            assert "given" in str(refusal)


def test_after_finds_a_task_whatever_its_case_unless_that_is_ambiguous():
    rest = '[plan]\ntable = "tasks.csv"\n'
    tasks = plan(rest=rest, table="name,after\nbeta,alpha\nALPHA,\n")
    assert [(task.name, task.after) for task in tasks] == [("ALPHA", []), ("beta", ["ALPHA"])]
    with pytest.raises(BadInput, match="Did you mean `ALPHA`"):
        plan(rest=rest, table="name,after\nbeta,alpa\nALPHA,\n")
    with pytest.raises(BadInput, match="`alpha`, which is no task"):
        plan(rest=rest, table="name,after\nbeta,alpha\nALPHA,\nAlpha,\n")


def test_a_file_that_setup_names_is_writable_only_where_write_names_it_and_the_schema_never_is():
    top = TOP.replace('"new/{task}.yml"', '"**", "requirements.txt", "harness/new.sh"')
    top += 'setup = [{ run = "sh install.sh requirements.txt harness/new.sh" }]\n'
    wide = parse_toml((top + VERIFY + 'inputs = "{task}.schema.json"\n').encode(), "likewise.toml", Config)
    paths = ["install.sh", "requirements.txt", "harness/new.sh", "main.schema.json"]
    [task] = plan_tasks(wide, "likewise.toml", [*FILES, *paths], bytes)
    project = describe_project(wide, "likewise.toml", [task], [*FILES, *paths])
    assert [path for path in paths if project.may_write(task, path)] == ["requirements.txt"]
