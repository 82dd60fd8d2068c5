"""Swap secrets for placeholders before text goes to a model, and swap them back in what it writes."""

import hashlib
import hmac
import re

PLACEHOLDER = re.compile(r"MASKED_SECRET_[0-9a-f]{8}")

_NAME = (
    r"(?:password|passwd|passphrase|pwd|(?<![a-z])pass|secret|(?:api|access|secret|private|account|signing)[_-]?key)"
)
_ASSIGNED = r"""["'\]}]{0,2}[ \t]{0,40}(?:=>|:=|[=:]|(?::[ ]?\w{1,20}|n?varchar2?\(\w{1,5}\))[ ]?:?=)[ \t]{0,40}N?"""
# Group 1 of each is the secret. No secret spans a line, so masking keeps line numbers.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"\b((?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{30,255}|github_pat_\w{30,255}|glpat-[\w-]{20,255}"
        r"|xox[abprs]-[\w-]{10,255}|AIza[\w-]{35}|[sr]k_(?:live|test)_\w{10,255}|sk-(?=[\w-]{0,60}\d)[\w-]{20,255}"
        r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,2000})",
        r"://[^\s/:@]{1,100}:(?![${%])([^\s/@]{3,200})@",
        rf"""(?i){_NAME}{_ASSIGNED}'([^'\s]{{4,500}})'""",
        rf"""(?i){_NAME}{_ASSIGNED}"(?![${{%])([^"\s]{{4,500}})\"""",
        rf"""(?i)token{_ASSIGNED}["'](?=[^"'\s]{{0,100}}\d)([\w.+/=-]{{16,500}})["']""",
        r"""(?i);[ ]?(?:password|pwd)=(?![${%])([^\s;"']{4,200})""",
        rf"""(?im)^[+-]?[ \t]{{0,40}}(?:export )?[\w.-]{{0,60}}(?:{_NAME}|token)[ ]?[=:][ ]?(?=\S{{0,100}}\d)"""
        r"""([\w@#!+/=^&*~-]{6,500})[ \t\r]{0,40}$""",
        r"""(?i)\b(?:identified by|password) '([^'\s]{4,200})'""",
        r"""(?i)connect(?:ion)?\([^,()]{1,300},\s{0,80}[^,()\s]{1,100},\s{0,80}["'](?![${%])([^"'\s]{4,200})["']""",
        r"\b(?:Bearer|Basic) (?=\S{0,100}\d)([\w.+/=-]{16,2000})",
    )
]
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){1,20000})", re.DOTALL)
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/=]{16,}")
# A name such as `passwd` often holds the place of a secret. Base64 may start with a slash too, so that is not enough.
_SYSTEM_FILE = re.compile(r"(?:/(?:etc|var|run|usr|opt|home|root|srv|tmp|mnt)|~|\.\.?)(?:/[A-Za-z0-9_.-]+)+")
_WORD = re.compile(r"[^\W\d]+")
_TRACKED_LENGTH = 8


class Vault:
    """The secrets met so far. `salt` never goes to the model, so a placeholder is no help in guessing one."""

    def __init__(self, salt: str) -> None:
        self._salt = salt.encode()
        self._secrets: dict[str, str] = {}

    def mask(self, text: str) -> str:
        """Mask what looks like a secret. The same text always gives the same result."""
        text = _KEY_BLOCK.sub(self._mask_key, text)
        for shape in _SHAPES:
            text = shape.sub(self._mask_group, text)
        return text

    def scrub(self, text: str) -> str:
        """Also mask secrets that were met elsewhere, which a log may show with nothing to mark them."""
        text = self.mask(text)
        for placeholder, secret in self._secrets.items():
            if len(secret) >= _TRACKED_LENGTH and not _WORD.fullmatch(secret):
                text = text.replace(secret, placeholder)
        return text

    def remember(self, secret: str) -> str:
        if PLACEHOLDER.search(secret):
            return secret
        mark = hmac.new(self._salt, secret.encode(errors="replace"), hashlib.sha256).hexdigest()[:8]
        self._secrets[f"MASKED_SECRET_{mark}"] = secret
        return f"MASKED_SECRET_{mark}"

    def unknown(self, text: str) -> list[str]:
        return [found for found in PLACEHOLDER.findall(text) if found not in self._secrets]

    def unmask(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda found: self._secrets.get(found[0], found[0]), text)

    def _mask_group(self, found: re.Match[str]) -> str:
        if _SYSTEM_FILE.fullmatch(found[1]):
            return found[0]
        start, end = (offset - found.start() for offset in found.span(1))
        return found[0][:start] + self.remember(found[1]) + found[0][end:]

    def _mask_key(self, found: re.Match[str]) -> str:
        return found[0].removesuffix(found[1]) + _KEY_LINE.sub(lambda line: self.remember(line[0]), found[1])
