"""Files that a harness attaches to its answers, such as screenshots. They are shown to people, never compared."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from likewise.base.errors import NotFound
from likewise.base.json_text import Json
from likewise.base.settings import Settings
from likewise.base.text import clean
from likewise.compare.evidence import Attachment
from likewise.verifier.harness.disk import UnreadableFile, read_inside, store

MAX_FILE_BYTES = 10 * 2**20
MAX_FILES = 200  # of one side, for one batch
MAX_TOTAL_BYTES = 100 * 2**20


def attachment_path(settings: Settings, sha256: str) -> Path:
    return settings.cache / "attachments" / sha256


def read_attachment(settings: Settings, sha256: str) -> bytes:
    data = None
    if re.fullmatch("[0-9a-f]{64}", sha256):
        with suppress(OSError):
            data = attachment_path(settings, sha256).read_bytes()
    if data is None or hashlib.sha256(data).hexdigest() != sha256:
        raise NotFound("This attachment is not in this machine's cache. Verify the task again to make it anew.")
    return data


class Collector:
    def __init__(self, settings: Settings, folder: Path, side: Literal["old", "new"]) -> None:
        self._settings = settings
        self._folder = folder
        self._side = side
        self._bytes = 0
        self.kept: list[Attachment] = []
        self.warnings: set[str] = set()  # they name no case, which might be held out

    def add(self, case_id: str, names: Json) -> None:
        if not isinstance(names, list):
            names = [names]
        for name in names:
            try:
                self._keep(case_id, name)
            except UnreadableFile as why:
                self.warnings.add(f"A file that the {self._side} harness attached was left out: {why}.")

    def _keep(self, case_id: str, name: Json) -> None:
        if not isinstance(name, str):
            raise UnreadableFile("`files` must be a list of paths")
        if len(self.kept) >= MAX_FILES or self._bytes >= MAX_TOTAL_BYTES:
            raise UnreadableFile(f"a batch keeps {MAX_FILES} files or {MAX_TOTAL_BYTES // 2**20} MB")
        data = read_inside(self._folder, name, MAX_FILE_BYTES)
        sha256 = hashlib.sha256(data).hexdigest()
        store(attachment_path(self._settings, sha256), data)
        self._bytes += len(data)
        self.kept.append(Attachment(case=case_id, side=self._side, name=clean(name)[-200:], sha256=sha256))
