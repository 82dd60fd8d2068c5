"""The form that all real values of a field share: a moment, a decimal, a code, an address or free text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from likewise.verifier.search.documents import as_number, places

_LAYOUTS = (
    *(f"%Y-%m-%d{time}" for time in ("", "T%H:%M:%S", " %H:%M:%S", "T%H:%M", " %H:%M")),
    *("%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%Y-%m"),
    *("%H:%M", "%H:%M:%S", "%I:%M %p"),
)
_TIMED = re.compile(r"(.*?\d:\d\d(?::\d\d)?)((?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)")
_EMAIL = re.compile(r"[\w.+'-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEX = re.compile(r"#?(?:[0-9a-f]{6,}|[0-9A-F]{6,})")
_URL = re.compile(r"[a-z]+://[A-Za-z0-9.-]+(?::\d{1,4})?(?:[/?#]\S*)?")
_ZONE = re.compile(r"(?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_]+|UTC")
_CODE = re.compile(r"[A-Za-z0-9_.:/#+-]+")
_WHOLE = re.compile(r"-?[0-9]{1,15}")
_PATTERNS = {"email": _EMAIL, "uuid": _UUID, "url": _URL, "zone": _ZONE}

FormName = Literal["moment", "decimal", "email", "uuid", "url", "zone", "hex", "code", "free"]


@dataclass(frozen=True)
class Form:
    name: FormName
    layout: str = ""  # of a moment, for strftime
    templates: frozenset[str] = frozenset()  # of a code
    length: int | None = None  # of a code, if all have the same
    places: frozenset[int] = frozenset()  # of a decimal

    def fits(self, text: str) -> bool:
        if self.name == "moment":
            return read_moment(text, self.layout) is not None
        if self.name == "decimal":
            return self._fits_decimal(text)
        if self.name in _PATTERNS:
            return bool(_PATTERNS[self.name].fullmatch(text))
        if self.length is not None and len(text) != self.length:
            return False
        if self.name == "hex":
            return bool(_HEX.fullmatch(text))
        if self.name == "code":
            return self._fits_code(text)
        return True

    def _fits_decimal(self, text: str) -> bool:
        if 0 in self.places and _WHOLE.fullmatch(text):
            return True
        number = as_number(text)
        if number is None or text.endswith(".") or text.lstrip("-").startswith("."):
            return False
        if len(self.places) == 1:
            return places(number) in self.places
        return places(number) <= max(self.places)

    def _fits_code(self, text: str) -> bool:
        """Codes of one template keep it. Where real ones have several, their parts may be mixed."""
        made = template(text)
        if len(self.templates) == 1 or made in self.templates:
            return made in self.templates
        pairs = {pair for each in self.templates for pair in _neighbours(each)}
        return _neighbours(made) <= pairs


FREE = Form("free")


def form_of(values: Sequence[str]) -> Form:
    """An empty text among them is taken for a missing value, and says nothing about the others."""
    texts = [text for text in dict.fromkeys(values) if text]
    if not texts:
        return FREE
    for layout in _LAYOUTS:
        if all(read_moment(text, layout) for text in texts):
            return Form("moment", layout)
    for name in ("email", "uuid", "url", "zone"):
        if all(map(_PATTERNS[name].fullmatch, texts)):
            return Form(name)
    length = _shared_length(texts)
    numbers = [number for number in map(as_number, texts) if number is not None]
    is_serial = length is not None and length >= 4 and all(map(str.isdigit, texts))
    if len(numbers) == len(texts) and not is_serial:
        return Form("decimal", places=frozenset(map(places, numbers)))
    if all(map(_HEX.fullmatch, texts)) and not all(map(str.isdigit, texts)) and length:
        return Form("hex", length=length)
    if all(_CODE.fullmatch(text) and (text.isupper() or re.search(r"\d", text)) for text in texts):
        return Form("code", templates=frozenset(map(template, texts)), length=length)
    return FREE


def _shared_length(texts: Sequence[str]) -> int | None:
    """Versions such as 1.2.3 are equally long by chance alone."""
    if len(texts) < 2 or len(set(map(len, texts))) > 1 or re.search(r"\d\.\d", texts[0]):
        return None
    return len(texts[0])


@lru_cache(maxsize=4096)
def template(text: str) -> str:
    """`A-9` for `BOLT-128`."""
    return re.sub(r"[0-9]+", "9", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", text)))


def _neighbours(text: str) -> set[tuple[str, str]]:
    return set(zip("^" + text, text + "$", strict=True))


@lru_cache(maxsize=4096)
def read_moment(text: str, layout: str) -> tuple[datetime, str] | None:
    """The moment as the clock on the wall shows it, and what follows its seconds, such as `.250Z`."""
    if len(text) > 40 or not text[:1].isdigit():
        return None
    rest = ""
    timed = _TIMED.fullmatch(text)
    if timed:
        text, rest = timed[1], timed[2]
    try:
        moment = datetime.strptime(text, layout)
    except ValueError:
        return None
    if moment.strftime(layout) != text or not 1800 <= moment.year <= 2400:
        return None
    return moment, rest


def moment_of(value: Any, form: Form) -> datetime | None:
    """Also of a day kept as a number, such as 20260302."""
    if form.name != "moment" or type(value) not in (str, int):
        return None
    read = read_moment(str(value), form.layout)
    if read is None:
        return None
    return read[0]
