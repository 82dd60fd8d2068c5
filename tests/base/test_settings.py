import re
from pathlib import Path

import pytest

from likewise.base.errors import BadInput
from likewise.base.settings import Settings, host_env, load_settings

TEXT = "# 设置\nLIKEWISE_MODEL = small\n\nexport OPENAI_API_KEY='a$b c'\n"
TEXT += "LIKEWISE_REPOS=/srv/旧 代码, /srv/b\nLIKEWISE_URL=\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_env_file_reads_the_same_however_it_is_saved(tmp_path, monkeypatch, encoding, newline):
    monkeypatch.chdir(tmp_path)
    Path(".env").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    found = load_settings()
    assert (found.model, found.openai_api_key.get_secret_value(), found.url) == ("small", "a$b c", None)
    assert found.repos == ["/srv/旧 代码", "/srv/b"]


def test_environment_wins_over_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".env").write_text(TEXT)
    monkeypatch.setenv("LIKEWISE_MODEL", "large")
    assert load_settings().model == "large"


def test_wrong_setting_is_named(monkeypatch):
    monkeypatch.setenv("LIKEWISE_SANDBOX", "on")
    with pytest.raises(BadInput, match=r"LIKEWISE_SANDBOX.*'required'"):
        load_settings()


def test_example_file_explains_every_public_setting():
    listed = set(
        re.findall(r"^#((?:LIKEWISE|OPENAI)_\w+)=", (Path(__file__).parents[2] / ".env.example").read_text(), re.M)
    )
    assert {name.removeprefix("LIKEWISE_").lower() for name in listed} == set(Settings.model_fields) - {"fault_points"}


def test_a_passed_variable_may_stand_in_the_file_and_a_role_s_key_is_never_passed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LIKEWISE_JUDGE_API_KEY", "judges-key")
    Path(".env").write_text("LIKEWISE_PASS_ENV=AGENT_KEY,LIKEWISE_JUDGE_API_KEY\nAGENT_KEY=agents-key\n")
    settings = load_settings().model_copy()
    assert settings.passed_env(["AGENT_KEY"]) == {"AGENT_KEY": "agents-key"}
    with pytest.raises(BadInput, match="only to its model's endpoint"):
        settings.passed_env(["LIKEWISE_JUDGE_API_KEY"])
    assert not re.search("judges-key|agents-key", f"{settings!r} {settings.model_dump_json()} {host_env()}")
