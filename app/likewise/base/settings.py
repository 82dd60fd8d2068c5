"""The one reader of the environment, and of `.env` in the current folder."""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from likewise.base.errors import BadInput
from likewise.base.text import check_size, decode_file

MAX_ENV_BYTES = 2**20
_OUR_LINE = re.compile(r"\s*(?:(?:export|set)\s+|\$env:)?((?:LIKEWISE|OPENAI)_\w+)")


def _split(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]
Seconds = Annotated[float, Field(le=10**9, allow_inf_nan=False)]


def _default_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "likewise"


class Settings(BaseSettings):
    """Each field is `LIKEWISE_<NAME>`, and is explained in `.env.example`."""

    model_config = SettingsConfigDict(
        env_prefix="LIKEWISE_", env_ignore_empty=True, extra="ignore", frozen=True, populate_by_name=True
    )

    database_url: SecretStr | None = None
    home: Path = Field(default_factory=_default_home)
    repos: Names = []
    pass_env: Names = []
    sandbox: Literal["auto", "required", "off"] = "auto"
    lease_s: Seconds = Field(default=30, ge=1)
    url: str | None = None
    token: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"

    model: str | None = None
    spec_model: str | None = None
    coder_model: str | None = None
    judge_model: str | None = None
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    model_output: Literal["tools", "json"] = "tools"
    model_timeout_s: Seconds = Field(default=300, gt=0)
    context_tokens: int = Field(default=128_000, ge=2000)
    reply_tokens: int = Field(default=16_000, ge=100)
    prices: Names = []
    replay: Path | None = None

    public_url: str | None = None
    webhook_urls: Names = []
    webhook_secret: SecretStr | None = None
    notify_urls: Names = []
    escalate_urls: Names = []
    remind_s: Seconds = Field(default=86_400, gt=0)

    # Internal, for tests of crash safety: see fault_points.py.
    fault_points: Names = []

    @field_validator("home", "replay")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        if path is None:
            return None
        try:
            return path.expanduser().absolute()
        except RuntimeError:
            raise ValueError(f"there is no home folder {path.parts[0]}") from None

    @property
    def cache(self) -> Path:
        """Safe to delete at any time."""
        return self.home / "cache"

    @property
    def has_model(self) -> bool:
        return bool(self.model or self.replay)

    def passed_env(self, names: Sequence[str]) -> dict[str, str]:
        """The variables that a config asks for, if the operator allows them."""
        if refused := [name for name in names if name not in self.pass_env]:
            raise BadInput(
                f"The config asks for the variable {', '.join(refused)}, which is not allowed here. "
                "Add it to LIKEWISE_PASS_ENV, or remove it from `env`."
            )
        return {name: os.environ[name] for name in names if name in os.environ}


def host_env(only: Sequence[str] | None = None) -> Mapping[str, str]:
    """This process's variables, for git and hooks, without Likewise's own secrets."""
    names = os.environ if only is None else filter(os.environ.__contains__, only)
    return {name: os.environ[name] for name in names if not name.startswith(("LIKEWISE_", "OPENAI_"))}


def load_settings() -> Settings:
    """The environment wins over `.env`."""
    try:
        return Settings(**_from_file(Path(".env")))
    except ValidationError as error:
        problems = [f"{_variable(str(detail['loc'][0]))}: {detail['msg']}." for detail in error.errors()]
        raise BadInput("\n".join(problems) + " Correct it in the environment or in .env.") from None


def _variable(field: str) -> str:
    if field.lower().startswith("openai_"):
        return field.upper()
    return f"LIKEWISE_{field.upper()}"


def _from_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    check_size(str(path), path.stat().st_size, MAX_ENV_BYTES)
    saved = dict(_assignments(decode_file(path.read_bytes(), str(path)), path))
    variables = {field: _variable(field) for field in Settings.model_fields}
    return {field: saved[name] for field, name in variables.items() if saved.get(name) and not os.environ.get(name)}


def _assignments(text: str, path: Path) -> Iterator[tuple[str, str]]:
    """Other programs may share the file, so only a broken line of ours is refused. Its value may be a secret."""
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        if binding.key and binding.value is not None and "\0" not in binding.value:
            yield binding.key, binding.value
        elif ours := _OUR_LINE.match(written):
            line = binding.original.line + written.count("\n", 0, ours.end())
            raise BadInput(f"{path}, line {line}: this cannot be read. Write {ours[1]}=value, and close any quote.")
