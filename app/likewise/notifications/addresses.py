"""The operator's addresses: Standard Webhooks for programs, Apprise for people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import httpx
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from likewise.base.errors import BadInput
from likewise.base.settings import Settings
from likewise.base.values import digest
from likewise.notifications.notices import Audience, Notice, webhook_body

_TIMEOUT_S = 15


@dataclass(frozen=True)
class Address:
    audience: Audience
    number: int
    url: str = field(repr=False)

    @property
    def key(self) -> str:
        return digest(self.audience, self.url)

    @property
    def label(self) -> str:
        """For logs and errors, which must not repeat a URL that may hold a password."""
        return f"address {self.number} of LIKEWISE_{self.audience.upper()}_URLS"


def addresses(settings: Settings) -> list[Address]:
    listed: dict[Audience, list[str]] = {
        "webhook": settings.webhook_urls,
        "notify": settings.notify_urls,
        "escalate": settings.escalate_urls,
    }
    return [
        Address(audience, number, url)
        for audience, urls in listed.items()
        for number, url in enumerate(urls, 1)
        if url not in urls[: number - 1] and not (audience == "escalate" and url in settings.notify_urls)
    ]


def check_addresses(settings: Settings) -> None:
    """Refuse, at start-up, a setting with which nothing could ever be sent. Sends nothing."""
    for address in addresses(settings):
        if address.audience == "webhook":
            _signer(settings)
            if not _is_web_url(address.url):
                raise BadInput(f"The {address.label} is no http:// or https:// URL. Correct it.")
        else:
            from apprise import Apprise

            if not Apprise().add(address.url):
                raise BadInput(f"The {address.label} is no URL that Apprise knows, such as slack://... Correct it.")


def send(address: Address, notices: Sequence[Notice], settings: Settings) -> str | None:
    """Give the reason if they did not arrive."""
    if address.audience == "webhook":
        return next(filter(None, (_post(address.url, notice, settings) for notice in notices)), None)
    from likewise.notifications.chat import tell  # Apprise is slow to import

    return tell(address.url, notices, settings.public_url)


def _post(url: str, notice: Notice, settings: Settings) -> str | None:
    body, now = webhook_body(notice, settings.public_url), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": _signer(settings).sign(notice.id, now, body),
    }
    try:
        # Streamed so that the answer's body, of any size, is never read. A redirect is not followed.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT_S) as answer:
            if answer.is_success:
                return None
            return f"it answered {answer.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__


def _signer(settings: Settings) -> Webhook:
    secret = ""
    if settings.webhook_secret:
        secret = settings.webhook_secret.get_secret_value()
    try:
        return Webhook(secret)
    except (EmptyWebhookSecretError, ValueError):
        raise BadInput(
            "Webhooks are signed with LIKEWISE_WEBHOOK_SECRET, which is unset or not base64. "
            'Make one with: echo "whsec_$(openssl rand -base64 32)"'
        ) from None


def _is_web_url(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host)
