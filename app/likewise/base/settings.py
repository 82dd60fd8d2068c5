"""The one reader of the environment, and of `.env` in the current folder."""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import BeforeValidator, Field, PrivateAttr, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from likewise.base.errors import BadInput
from likewise.base.text import check_size, decode_file

MAX_ENV_BYTES = 2**20
_OUR_LINE = re.compile(r"\s*(?:(?:export|set)\s+|\$env:)?((?:LIKEWISE|OPENAI)_\w+)")
_ROLE_KEYS = ("LIKEWISE_SPEC_API_KEY", "LIKEWISE_CODER_API_KEY", "LIKEWISE_JUDGE_API_KEY")


def _split(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]
Seconds = Annotated[float, Field(le=10**9, allow_inf_nan=False)]
ModelApi = Literal["auto", "chat", "responses"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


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

    committer: str = "Likewise <likewise@localhost>"
    signing_key: str | None = None
    branch_prefix: str = "likewise/"

    model: str | None = None
    spec_model: str | None = None
    coder_model: str | None = None
    judge_model: str | None = None
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    model_api: ModelApi = "auto"
    reasoning_effort: Effort | None = None
    spec_base_url: str | None = None
    spec_api_key: SecretStr | None = None
    spec_model_api: ModelApi | None = None
    spec_reasoning_effort: Effort | None = None
    coder_base_url: str | None = None
    coder_api_key: SecretStr | None = None
    coder_model_api: ModelApi | None = None
    coder_reasoning_effort: Effort | None = None
    judge_base_url: str | None = None
    judge_api_key: SecretStr | None = None
    judge_model_api: ModelApi | None = None
    judge_reasoning_effort: Effort | None = None
    model_stream: bool = True
    model_output: Literal["tools", "json"] = "tools"
    model_timeout_s: Seconds = Field(default=300, gt=0)
    context_tokens: int = Field(default=128_000, ge=2000)
    reply_tokens: int = Field(default=16_000, ge=100)
    prices: Names = []
    replay: Path | None = None

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_scopes: str = "openid email profile"
    oidc_groups_claim: str = "groups"
    oidc_roles: Names = []
    oidc_audience: str | None = None

    public_url: str | None = None
    ofrep_origins: Names = []
    webhook_urls: Names = []
    webhook_secret: SecretStr | None = None
    notify_urls: Names = []
    escalate_urls: Names = []
    remind_s: Seconds = Field(default=86_400, gt=0)

    # Internal, for tests of crash safety: see fault_points.py.
    fault_points: Names = []

    # What `.env` gives the variables in `pass_env`.
    _passed_from_file: dict[str, str] = PrivateAttr(default_factory=dict)

    @field_validator("home", "replay")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        if path is None:
            return None
        try:
            return path.expanduser().absolute()
        except RuntimeError:
            raise ValueError(f"there is no home folder {path.parts[0]}") from None

    @field_validator("committer")
    @classmethod
    def _name_and_address(cls, committer: str) -> str:
        if not re.fullmatch(r"[^<>\n]*\w[^<>\n]* <[^<>\s]+>", committer):
            raise ValueError("write a name and an address, such as Likewise <likewise@example.com>")
        return committer

    @field_validator("oidc_issuer")
    @classmethod
    def _private_route(cls, issuer: str | None) -> str | None:
        if issuer and not re.match(r"https://[^/]|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", issuer):
            raise ValueError("give the provider's https address, since tokens and keys travel there")
        return issuer

    @field_validator("oidc_roles")
    @classmethod
    def _role_and_group(cls, grants: list[str], given: ValidationInfo) -> list[str]:
        if not all(re.fullmatch(r"(orchestrator|approver|oncall|app)=\S.*", grant) for grant in grants):
            raise ValueError("write ROLE=GROUP for each, such as approver=finance,oncall=sre")
        if given.data.get("oidc_issuer") and not (grants and given.data.get("oidc_client_id")):
            raise ValueError("single sign-on needs this and LIKEWISE_OIDC_CLIENT_ID, as docs/how-to/sign-in.md shows")
        return grants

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
        if keys := [name for name in names if name.upper() in _ROLE_KEYS]:
            raise BadInput(
                f"The config asks for {', '.join(keys)}, which goes only to its model's endpoint. "
                "Give the command a key of its own, under another name."
            )
        known = {**self._passed_from_file, **os.environ}
        return {name: known[name] for name in names if name in known}


def host_env(only: Sequence[str] | None = None) -> Mapping[str, str]:
    """This process's variables, for git and hooks, without Likewise's own secrets."""
    names = os.environ if only is None else filter(os.environ.__contains__, only)
    return {name: os.environ[name] for name in names if not name.startswith(("LIKEWISE_", "OPENAI_"))}


def load_settings() -> Settings:
    """The environment wins over `.env`."""
    saved = _read_file(Path(".env"))
    try:
        settings = Settings(**_fields(saved))
    except ValidationError as error:
        problems = [f"{_variable(str(detail['loc'][0]))}: {detail['msg']}." for detail in error.errors()]
        raise BadInput("\n".join(problems) + " Correct it in the environment or in .env.") from None
    settings._passed_from_file.update({name: saved[name] for name in settings.pass_env if name in saved})
    return settings


def _variable(field: str) -> str:
    if field.lower().startswith("openai_"):
        return field.upper()
    return f"LIKEWISE_{field.upper()}"


def _read_file(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    check_size(str(path), path.stat().st_size, MAX_ENV_BYTES)
    return dict(_assignments(decode_file(path.read_bytes(), str(path)), path))


def _fields(saved: Mapping[str, str]) -> dict[str, Any]:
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
