"""A file of any size as text, whether or not it is gzipped."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, TextIO, cast

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_LINE_BYTES
from likewise.base.text import check_size, decode_source, unicode_encoding

MAX_IMPORT_BYTES = 2 * 2**30

_START_CHARACTERS = 2**16
_NO_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook. Save the sheet as CSV",
    b"BZh9": "packed with bzip2. Unpack it",
    b"\xfd7zXZ": "packed with xz. Unpack it",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it",
}


@dataclass(frozen=True)
class SavedFile:
    path: Path
    encoding: str

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[TextIO]:
        """No byte order mark is left, and lines end in LF."""
        with _open_bytes(self.path) as raw, io.TextIOWrapper(raw, self.encoding, errors) as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            try:
                yield text
            except UnicodeDecodeError:
                raise BadInput(f"{self} is not {self.encoding.upper()} throughout. Save it as UTF-8.") from None

    def start(self) -> str:
        with self.text("replace") as text:
            return text.read(_START_CHARACTERS)

    def lines(self, errors: str = "strict") -> Iterator[str]:
        with self.text(errors) as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_BYTES), ""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise BadInput(f"{self}, line {number}: it is too long. Check that this is the right file.")
                # Files joined by `cat` have byte order marks inside, and DOS ends a file with Ctrl-Z.
                yield line.lstrip("\ufeff").removesuffix("\x1a")

    def in_its_code_page(self) -> "SavedFile":
        """Excel saves CSV in the machine's own code page, and does not say which."""
        if self.encoding != "utf-8":
            return self
        with _open_bytes(self.path) as raw:
            lines = iter(partial(raw.readline, MAX_LINE_BYTES), b"")
            telling = b"".join(islice((line for line in lines if not line.isascii()), 200))
        return replace(self, encoding=decode_source(b"\n\n" + telling)[1])


def saved_file(path: Path) -> SavedFile:
    if not path.is_file():
        raise BadInput(f"{path} is not a file. Name a HAR file, an access log, a CSV file or a JSON array.")
    with _open_bytes(path) as raw:
        start = raw.read(8)
        raw.seek(MAX_IMPORT_BYTES)  # a gzipped file is measured as it unpacks, and no further than this
        size = raw.tell() + len(raw.read(1))
    check_size(str(path), size, MAX_IMPORT_BYTES, "Import a part of it, such as one day's traffic.")
    for mark, what in _NO_TEXT.items():
        if start.startswith(mark):
            raise BadInput(f"{path} is {what}.")
    return SavedFile(path, unicode_encoding(start))


@contextmanager
def _open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as raw:
            if raw.peek(2).startswith(b"\x1f\x8b"):
                with gzip.open(raw) as unpacked:
                    yield cast("IO[bytes]", unpacked)
            else:
                yield raw
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput(f"{path} is gzipped, and cut short or damaged. Copy it again.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the file and its permissions.") from None
