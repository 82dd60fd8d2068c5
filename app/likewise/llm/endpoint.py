"""Where each role's calls go, and with which key."""

from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from likewise.base.errors import Fault
from likewise.base.settings import Effort, ModelApi, Settings
from likewise.llm.chat import Role

NO_MODEL = "No model is set. Set LIKEWISE_MODEL, with OPENAI_API_KEY and, for another provider, OPENAI_BASE_URL."
_OPENAI = "https://api.openai.com/v1"
_SHORTEST_KEY = 8  # a shorter one is a placeholder, and could match ordinary words


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    shared: bool  # it is the one that OPENAI_BASE_URL names
    api: ModelApi
    effort: Effort | None
    stream: bool
    timeout_s: float
    # For messages.
    url_setting: str
    key_setting: str

    @property
    def host(self) -> str:
        """Empty if `url` is no http(s) address."""
        with suppress(ValueError):
            parts = urlsplit(self.url)
            if parts.scheme in ("http", "https") and parts.port != 0:
                return parts.hostname or ""
        return ""

    def check(self) -> None:
        if not self.host:
            raise Fault(
                "provider_refused", f"{self.url_setting} is no http(s) address. Correct it and run `likewise retry`."
            )
        if (not self.key and self.url == _OPENAI) or not (self.key.isascii() and self.key.isprintable()):
            raise Fault("provider_refused", f"{self.key_setting} is not set to a key. Set it and run `likewise retry`.")

    def without_key(self, text: str) -> str:
        if len(self.key) < _SHORTEST_KEY:
            return text
        return text.replace(self.key, "***")


def endpoint_for(settings: Settings, role: Role) -> Endpoint:
    """The shared key goes only to the shared address. Proposer and planner use the spec's settings."""
    prefix = role if role in ("coder", "judge") else "spec"
    model = getattr(settings, f"{prefix}_model") or settings.model
    if not model:
        raise Fault("provider_refused", NO_MODEL)
    shared_url = (settings.openai_base_url or _OPENAI).rstrip("/")
    url, url_setting = shared_url, "OPENAI_BASE_URL"
    own_url = getattr(settings, f"{prefix}_base_url")
    if own_url:
        url, url_setting = own_url.rstrip("/"), f"LIKEWISE_{prefix.upper()}_BASE_URL"
    key, key_setting = getattr(settings, f"{prefix}_api_key"), f"LIKEWISE_{prefix.upper()}_API_KEY"
    if not key and url == shared_url:
        key, key_setting = settings.openai_api_key, "OPENAI_API_KEY"
    return Endpoint(
        model=model,
        url=url,
        key=key.get_secret_value().strip() if key else "",
        shared=url == shared_url,
        api=getattr(settings, f"{prefix}_model_api") or settings.model_api,
        effort=getattr(settings, f"{prefix}_reasoning_effort") or settings.reasoning_effort,
        stream=settings.model_stream,
        timeout_s=settings.model_timeout_s,
        url_setting=url_setting,
        key_setting=key_setting,
    )
