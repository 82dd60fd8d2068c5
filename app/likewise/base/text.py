"""Bytes to text: files as people save them, legacy source in its own encoding, and text safe to store."""

import codecs
import re
from collections.abc import Sequence

from likewise.base.errors import BadInput

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NON_ASCII_PAIR = re.compile(rb"[\x80-\xff].", re.DOTALL)
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def clean(text: str) -> str:
    """Replace NUL and lone surrogates, which Postgres refuses."""
    return _UNSTORABLE.sub("\ufffd", text)


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end, and say how much is left out."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half} characters left out] {text[-half:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], limit: int = 5) -> str:
    """Such as "a, b and 3 more"."""
    shown = ", ".join(names[:limit])
    if len(names) <= limit:
        return shown
    return f"{shown} and {len(names) - limit:,} more"


def unicode_encoding(start: bytes) -> str:
    """The Unicode encoding that a file's first bytes announce."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if len(start) >= 2 and (start[0] == 0) != (start[1] == 0):
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8"


def check_size(name: str, size: int, limit: int, cure: str = "Check that it is the right file.") -> None:
    if size > limit:
        raise BadInput(f"{name} is larger than {limit // 2**20} MB. {cure}")


def decode_file(data: bytes, name: str) -> str:
    """Read a file that a person wrote for Likewise. No byte order mark is left, and lines end in LF."""
    encoding = unicode_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name}, line {line}: this is not {encoding.upper()}. Save the file as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def decode_source(data: bytes) -> tuple[str, str]:
    """Read source code, giving its text and the encoding that turns that text back into the same bytes."""
    for encoding in (unicode_encoding(data), *(["gb18030"] if _looks_chinese(data) else [])):
        try:
            return data.decode(encoding), encoding
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1"), "latin-1"


def _looks_chinese(data: bytes) -> bool:
    # An accented Latin letter is nearly always followed by ASCII; a common Chinese character is two high bytes.
    pairs = _NON_ASCII_PAIR.findall(data)
    return sum(pair[1] >= 0xA1 for pair in pairs) * 2 > len(pairs)
