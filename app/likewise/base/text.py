"""Bytes to text: files as people save them, legacy source in its own encoding, and text safe to store."""

import codecs
import re
from collections.abc import Sequence
from itertools import islice

import charset_normalizer

from likewise.base.errors import BadInput

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# The encodings that are guessed, each with a penalty added to charset-normalizer's measure of mess. A word or two
# reads about as well in several of them, and such ties go to Western European, then to Chinese.
_PENALTIES = {"cp1252": -0.1, "gb18030": 0, "cp932": 0.02, "euc_kr": 0.08, "cp1251": 0.7}
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 256  # the library's measures stay at zero on less text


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
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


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


def decode_source(data: bytes, stated: str | None = None) -> tuple[str, str]:
    """Read source code, giving its text and the encoding that turns that text back into the same bytes.

    Unicode goes before the `stated` encoding, because a port in UTF-8 sits beside its legacy source.
    """
    for encoding in filter(None, (unicode_encoding(data), stated)):
        if round_trips(data, encoding):
            return data.decode(encoding), encoding
    encoding = _guess_encoding(data)
    return data.decode(encoding), encoding


def round_trips(data: bytes, encoding: str) -> bool:
    try:
        return data.decode(encoding).encode(encoding) == data
    except UnicodeError:
        return False


def _guess_encoding(data: bytes) -> str:
    # Code is nearly all ASCII, which would drown the few lines that tell encodings apart.
    lines = islice((line for line in data.splitlines() if not line.isascii()), _SAMPLE_LINES)
    # The letter keeps a lone accent, once repeated, from looking like a run of accents.
    sample = b"\n".join(lines) + b"\nx\n"
    sample *= _SAMPLE_BYTES // len(sample) + 1
    matches = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=16_384, threshold=10, cp_isolation=list(_PENALTIES), preemptive_behaviour=False
    )
    scores = {
        encoding: match.chaos - 2 * match.multi_byte_usage + _PENALTIES[encoding]
        for match in matches
        for encoding in match.could_be_from_charset
        if round_trips(data, encoding)
    }
    return min(scores, key=scores.__getitem__, default="latin-1")  # Latin-1 holds any bytes
