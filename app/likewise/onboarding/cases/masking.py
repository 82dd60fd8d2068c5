"""Find credentials and personal data in inputs, by a field's name or a value's form, and disguise them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from likewise.base.json_text import NotJson, dump_json, parse_json
from likewise.coder.secrets import Vault
from likewise.onboarding.cases.disguises import CARD, EMAIL, IBAN, IP_ADDRESS, Disguises, is_card, is_iban

_WHO = "user|customer|client|person|patient|employee|contact|owner|holder|cardholder|member|recipient|sender|author"
# Both match the end of a name in snake case, so that `token_type` and `email_verified` stay.
_CREDENTIAL = re.compile(
    r"(?:password|passwd|passphrase|secret|token|apikey|(?:api|access|secret|private|license|subscription)_key"
    r"|(?<![a-z])(?:pass|pwd|pw|pin|otp|cvv|cvc|auth|authorization|credentials?|jwt|sig|signature|[cx]srf|sid|session))"
    r"(?:_?(?:\d|confirm|confirmation|hash))?$|sess(?:ion)?_?id$|^pass(?:wort|code)$"
)
_PERSONAL = re.compile(
    r"(?<![a-z])(?:e_?mail|(?:tele|cell|mobile)?phone|mobile|tel|fax|ssn|social_security|passport|iban|dob|birthday"
    r"|birth_?date|date_of_birth|surname|login|street|address|addr|ip|credit_?card|(?:tax|national)_id"
    rf"|(?:first|last|middle|full|given|family|maiden|nick|{_WHO})_?name|(?:card|cc|account)_?(?:number|no|num))"
    r"(?:e?s|_?(?:number|no|address|line)?_?\d?)$|姓名|电话|手机|邮箱|地址|身份证|密码"
)
_SOMEONE = re.compile(rf"(?:{_WHO}|people|billing|shipping|profile)s?$")
_FORMS: dict[str, tuple[re.Pattern[str], Callable[[str], bool]]] = {
    "email addresses": (EMAIL, bool),
    "IBANs": (IBAN, is_iban),
    "card numbers": (CARD, is_card),
    "social security numbers": (re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"), bool),
    "phone numbers": (
        re.compile(r"(?<![\w+])(?:\+[1-9](?:[ ()-]{0,2}\d){8,14}|(?:\(\d{3}\) ?|\d{3}-)\d{3}-\d{4})(?![\w-]|\.\d)"),
        bool,
    ),
    "IP addresses": (IP_ADDRESS, lambda address: not address.startswith(("127.", "0.", "255."))),
}
_QUERY = re.compile(r"[\w.%\[\]-]+=[^&\s]*(?:&[^&\s]*)*")
_ELEMENT = re.compile(r"<(?:\w+:)?(\w+)(?: [^<>]{0,200})?>([^<>]+)(?=</)")
_REFERENCE = re.compile(r"(?:\w+[ =])?\{\{responses\.[^{}]*\}\}")  # to an earlier answer, so no secret itself
_TRACKED_LENGTH = 6


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def _is_sensitive(name: str) -> bool:
    snake = _snake_case(name)
    return bool(_CREDENTIAL.search(snake) or _PERSONAL.search(snake))


class _Secrets(Vault):
    """The forms of secret that are kept from a model, with a disguise in place of a placeholder."""

    def __init__(self, disguise: Callable[[str], str]) -> None:
        super().__init__("")
        self._disguise = disguise

    def remember(self, secret: str) -> str:
        return self._disguise(secret)


class Masker:
    def __init__(self, key: bytes) -> None:
        self._disguises = Disguises(key)
        self._secrets = _Secrets(lambda secret: self._hide(secret, "secrets"))
        self._hidden: dict[str, str] = {}  # each value, with the name or form that gave it away
        self._made: set[str] = set()
        self._tracked: set[str] = set()

    @property
    def counts(self) -> Counter[str]:
        """How many values were masked, by name or form."""
        return Counter(filter(None, self._hidden.values()))

    def masked(self, inputs: Sequence[Any], parameters: Mapping[str, Sequence[str]]) -> list[Any]:
        """`parameters` names the positional arguments of each function, or of the only one under ""."""
        for document in inputs:
            self._input(document, parameters)
        # A token that its name gave away in one place may stand unnamed in another.
        self._tracked = {value for value in self._hidden if len(value) >= _TRACKED_LENGTH}
        return [self._input(document, parameters) for document in inputs]

    def _input(self, document: Any, parameters: Mapping[str, Sequence[str]]) -> Any:
        masked = self._value(document, "", False)
        if isinstance(document, dict) and isinstance(document.get("args"), list):
            names = parameters.get(str(document.get("call", "")), ())
            for at, (name, value) in enumerate(zip(names, document["args"], strict=False)):
                masked["args"][at] = self._value(value, name, _is_sensitive(name))
        return masked

    def _value(self, value: Any, name: str, hide: bool) -> Any:
        if isinstance(value, dict):
            return self._object(value, name, hide)
        if isinstance(value, list):
            return self._list(value, name, hide)
        if isinstance(value, Decimal) and (hide or is_card(str(value)) or str(value) in self._tracked):
            return Decimal(self._hide(f"{value:f}" if abs(value.adjusted()) < 40 else "0", name))
        if not isinstance(value, str) or _REFERENCE.fullmatch(value):
            return value
        if name.lower() == "cookie":
            return re.sub(r"(?<==)[^;]+", lambda found: self._hide(found[0], "cookie"), value)
        if hide:
            return self._hide(value, name)
        return self._text(value)

    def _object(self, fields: dict[str, Any], name: str, hide: bool) -> dict[str, Any]:
        # All of a credential is secret, while an address's country is what old code decides by.
        all_secret = (hide and bool(_CREDENTIAL.search(_snake_case(name)))) or name == "cookies"
        of_person = bool(_SOMEONE.search(_snake_case(name))) or any(map(_PERSONAL.search, map(_snake_case, fields)))
        masked = {}
        for key, value in fields.items():
            if key.startswith("$"):  # a typed value, such as {"$date": ...}
                masked[key] = self._value(value, name, hide)
                continue
            is_personal = (of_person and key.lower() == "name") or (hide and key.lower().startswith("line"))
            masked[self._forms(key)] = self._value(value, key, all_secret or is_personal or _is_sensitive(key))
        return masked

    def _list(self, items: list[Any], name: str, hide: bool) -> list[Any]:
        masked = []
        for before, item in zip([None, *items], items, strict=False):
            if isinstance(before, str) and before.startswith("--") and "=" not in before and _is_sensitive(before):
                masked.append(self._value(item, before, True))
            else:
                masked.append(self._value(item, name, hide))
        return masked

    def _text(self, text: str) -> str:
        if text in self._tracked:
            return self._hide(text, "")
        if text.startswith(("{", "[")):
            try:
                document = parse_json(text)
            except NotJson:
                return self._prose(text)
            masked = self._value(document, "", False)
            return text if masked == document else dump_json(masked)
        if _QUERY.fullmatch(text):
            return self._query(text)
        if text.startswith(("/", "http://", "https://")) and not re.search(r"\s", text):
            path, mark, query = self._secrets.mask(text.partition("?")[0]), *text.partition("?")[1:]
            return "/".join(map(self._segment, path.split("/"))) + mark + self._query(query)
        return self._prose(text)

    def _segment(self, segment: str) -> str:
        plain = unquote(segment)
        masked = self._prose(plain)
        if masked == plain or plain == segment:
            return segment if masked == plain else masked
        return quote(masked, safe="")

    def _query(self, query: str) -> str:
        names = [unquote_plus(pair.partition("=")[0]) for pair in query.split("&")]
        of_person = any(_PERSONAL.search(_snake_case(name)) for name in names)
        pairs = []
        for name, pair in zip(names, query.split("&"), strict=True):
            written_name, equals, written = pair.partition("=")
            plain = unquote_plus(written)
            is_key = name.lower() == "key" and len(plain) >= 16
            masked = self._value(plain, name, _is_sensitive(name) or is_key or (of_person and name == "name"))
            if masked != plain:
                written = quote(masked, safe="".join(set(written) - set("%+")))
            pairs.append(written_name + equals + written)
        return "&".join(pairs)

    def _prose(self, text: str) -> str:
        def element(found: re.Match[str]) -> str:
            if not _is_sensitive(found[1]):
                return found[0]
            return found[0].removesuffix(found[2]) + self._hide(found[2], found[1])

        def word(found: re.Match[str]) -> str:
            if found[0] in self._tracked:
                return self._hide(found[0], "")
            return found[0]

        text = self._forms(self._secrets.mask(_ELEMENT.sub(element, text)))
        return re.sub(r"\w(?:[\w.-]*\w)?", word, text)

    def _forms(self, text: str) -> str:
        for label, (form, is_real) in _FORMS.items():
            for found in reversed(list(form.finditer(text))):
                if is_real(found[0]):
                    text = text[: found.start()] + self._hide(found[0], label) + text[found.end() :]
        return text

    def _hide(self, value: str, label: str) -> str:
        """A disguise has the form of a secret, and a later rule must not disguise it again."""
        if value in self._made and value not in self._hidden and len(value) >= _TRACKED_LENGTH:
            return value
        disguise = self._disguises.of(value)
        if disguise != value:
            self._hidden.setdefault(value, label)
            self._made.add(disguise)
        if value.lower().startswith("bearer "):
            self._hidden.setdefault(value[7:], "")
        return disguise
