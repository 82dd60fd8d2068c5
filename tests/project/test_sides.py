"""A side that names a kind: its mistakes, what it protects, and what it leaves as it was."""

import pytest

from likewise.base.errors import BadInput
from likewise.base.toml_files import parse_toml
from likewise.project.config import Config
from likewise.project.plan import Project, describe_project, plan_tasks


def config(old, new='"run new"', write="new/**"):
    text = f'goal = "g"\nsource = "old/*"\nwrite = "{write}"\n[verify]\nold = {old}\nnew = {new}\ncases = "c.jsonl"'
    return parse_toml(text.encode(), "likewise.toml", Config)


def project(files, *sides, **keys):
    read = config(*sides, **keys)
    [task] = plan_tasks(read, "likewise.toml", files, bytes)
    return describe_project(read, "likewise.toml", [task], files), task


@pytest.mark.parametrize(
    ("side", "said"),
    [
        ("{}", "`verify.old`: say how to run this side, with one of the keys call, command, http, sql, page."),
        ('{ call = "a.py:f", command = "a" }', "has `call` and `command`; keep one"),
        ('{ cal = "a.py:f" }', "`verify.old.cal` is not a key. Did you mean `call`?"),
        ('{ call = "a.py" }', '`verify.old.call`: give a file and a function in it, such as "legacy/ship.py:cost".'),
        ('{ call = "a.rb:f" }', "for another language use `command`"),
        ('{ call = "../a.py:f" }', "give a path inside the folder"),
        ('{ command = "a | b" }', "commands run with no shell"),
        ('"a | b"', "`verify.old`: commands run with no shell"),
        ('{ command = "a", with = "b" }', "`with` names the interpreter of a `call`"),
        ('{ sql = "a.sql" }', "`sql` needs a database; add"),
        ('{ sql = "a.sql", database = { engine = "oracle" } }', "'postgres', 'sqlite' or 'duckdb'"),
        ('{ sql = "a.sql", database = { engine = "sqlite", shema = [] } }', "Did you mean `schema`?"),
        ("5", "give a command, or a table"),
    ],
)
def test_a_mistake_in_a_side_is_named_once_with_its_cure(side, said):
    with pytest.raises(BadInput) as refusal:
        config(side)
    assert said in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_files_that_judge_are_protected_and_the_code_under_test_is_not():
    files = ["old/a.py", "new/a.py", "db/old.sql", "db/move.sql"]
    database = '{ engine = "sqlite", schema = "db/old.sql"'
    old = f'{{ call = "old/a.py:f", database = {database} }} }}'
    new = f'{{ command = "python3 new/a.py", database = {database}, migrate = ["db/move.sql"] }} }}'
    described, task = project(files, old, new, write="**")
    assert [path for path in files if not described.may_write(task, path)] == ["db/old.sql"]
    assert "/db/move.sql" in project(files, old, new)[0].protected


def test_a_stored_side_opens_as_it_was_written():
    old = '{ call = "old/a.py:f", with = "python2.7", database = { engine = "sqlite", schema = ["a.sql"] } }'
    described, _ = project(["old/a.py"], old)
    assert Project.model_validate_json(described.model_dump_json()) == described
    assert described.model_dump()["config"]["verify"]["new"] == "run new"
