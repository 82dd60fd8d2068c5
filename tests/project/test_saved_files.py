"""Files as they come out of editors, spreadsheets and chat windows: the right value, or the cause by name."""

from pathlib import Path

import pytest

from likewise.base.errors import BadInput
from likewise.base.settings import load_settings
from likewise.base.toml_files import parse_toml
from likewise.project.config import Config
from likewise.project.task_table import parse_task_table


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('goal =\u00a0"Port it"', "U\\+00A0 NO-BREAK SPACE"),
        ("goal = \u201cPort it\u201d", "LEFT DOUBLE QUOTATION MARK"),
        ('source = ["a"\uff0c"b"]', "FULLWIDTH COMMA"),
        ("goal = 迁移", "Put quotes around"),
        ("goal = ", "Correct it there"),
    ],
)
def test_a_character_that_only_looks_right_is_named(line, cause):
    with pytest.raises(BadInput, match=f"likewise.toml is not valid TOML: .*line 2.*{cause}"):
        parse_toml(f"# 配置\r\n{line}\r\n".encode(), "likewise.toml", Config)


def test_a_number_too_long_to_print_is_still_refused_by_its_key():
    with pytest.raises(BadInput, match="`goal`: Input should be a valid string"):
        parse_toml(b"goal = 0x" + b"f" * 5000, "likewise.toml", Config)


def test_no_break_spaces_in_a_table_are_spaces():
    table = "name,after\nlate\u00a0fees\u00a0,\ntax,late fees\n"
    entries, _ = parse_task_table(table.encode(), "tasks.csv")
    assert [(entry.name, entry.after) for entry in entries] == [("late fees", []), ("tax", ["late fees"])]


@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_a_cell_may_span_lines_but_an_open_quote_never_swallows_the_rows_below(ending):
    entries, _ = parse_task_table(f'name,goal\r\na,"One\r\ntwo"\r\nb,"Three"{ending}'.encode(), "tasks.csv")
    assert [(entry.name, entry.goal) for entry in entries] == [("a", "One\ntwo"), ("b", "Three")]
    with pytest.raises(BadInput, match=r"tasks\.csv, line 2: a quote opens here and is never closed"):
        parse_task_table(f'name,goal\r\na,"One\r\nb,Three{ending}'.encode(), "tasks.csv")


@pytest.mark.parametrize(("name", "encoding"), [("月报", "gbk"), ("Gebühr", "cp1252")])
def test_a_table_in_a_local_code_page_is_refused_and_not_guessed_at(name, encoding):
    with pytest.raises(BadInput, match=r"tasks\.csv, line 2: this is not UTF-8\. Save the file as UTF-8"):
        parse_task_table(f"name\r\n{name}\r\n".encode(encoding), "tasks.csv")


@pytest.mark.parametrize(
    "line",
    ['LIKEWISE_TOKEN="hush', "LIKEWISE_TOKEN: hush", "LIKEWISE_TOKEN\uff1dhush", "set LIKEWISE_TOKEN=hush"],
)
def test_a_broken_line_of_ours_in_the_env_file_is_named_without_its_value(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    Path(".env").write_text(f"LIKEWISE_MODEL=small\n\n{line}\n")
    with pytest.raises(BadInput, match=r"\.env, line 3: .*LIKEWISE_TOKEN=value") as refusal:
        load_settings()
    assert "hush" not in str(refusal.value)


def test_a_broken_line_of_another_program_in_the_env_file_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".env").write_text("their key: 1\n# LIKEWISE_MODEL: large\nLIKEWISE_MODEL=small\n")
    assert load_settings().model == "small"
