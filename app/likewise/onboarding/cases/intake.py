"""Add inputs to a task's cases file: no repeats, at most a sample, and masked."""

import os
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_DEPTH, NotJson, check_json, dump_json, parse_json
from likewise.base.settings import Settings
from likewise.base.text import check_size
from likewise.compare.evidence import Case
from likewise.onboarding.cases.masking import Masker
from likewise.onboarding.cases.sampling import Sample, rank_of
from likewise.onboarding.cases.tally import Tally
from likewise.verifier.harness.cases import MAX_FILE_BYTES, append_cases, parse_cases

MAX_INPUT_CHARACTERS = 2**18


@dataclass(frozen=True)
class Added:
    file: str
    count: int
    total: int  # in the file now
    tally: Tally
    masked: Counter[str] = field(default_factory=Counter)


class Intake:
    """Nothing is written before `finish`, so a file that breaks halfway adds nothing."""

    def __init__(self, folder: Path, name: str, limit: int) -> None:
        self.tally = Tally()
        self._name = name
        self._file = folder / name
        self._limit = limit
        self._sample = Sample(limit)
        self.known = self._read_known()

    @property
    def offered(self) -> int:
        return self._sample.offered

    def _read_known(self) -> dict[str, str]:
        try:
            return parse_cases(self._file.read_bytes(), self._name).inputs
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise BadInput(f"{self._name} cannot be read: {error.strerror}. Check `verify.cases`.") from None

    def offer(self, document: Any, place: str = "") -> None:
        try:
            text = dump_json(document, spaced=True)
            if text.count("[") + text.count("{") >= MAX_DEPTH:
                check_json(f"[{text}]")
        except (NotJson, RecursionError):
            self.tally.leave_out("inputs that are nested too deep", place)
            return
        if len(text) > MAX_INPUT_CHARACTERS:
            self.tally.leave_out(f"inputs of more than {MAX_INPUT_CHARACTERS // 2**10} KB", place)
        else:
            self._sample.offer(document, text, _rank(document))

    def finish(self, prefix: str, key: bytes | None, parameters: Mapping[str, Sequence[str]]) -> Added:
        """`key` masks the inputs, and None leaves them as they are."""
        chosen = self._sample.chosen()
        beyond = self._sample.offered - self._sample.repeats - len(chosen)
        self.tally.leave_out("repeats", count=self._sample.repeats)
        self.tally.leave_out(f"beyond a varied sample of {self._limit:,}; --limit takes more", count=beyond)
        known = self._read_known()
        ranks = {_rank(parse_json(text)) for text in known.values()}
        documents = [parse_json(entry.text) for entry in chosen if entry.rank not in ranks]
        masked = Counter[str]()
        if key is not None:
            masker = Masker(key)
            documents, masked = masker.masked(documents, parameters), masker.counts
        cases = {}
        for document in documents:
            if (rank := _rank(document)) not in ranks:
                case_id = f"{prefix}-{rank >> 24:010x}"
                while case_id in known:  # someone has edited that case's input
                    case_id += "+"
                cases[rank] = Case(id=case_id, input=dump_json(document, spaced=True))
        self.tally.leave_out(f"already in {self._name}", count=len(chosen) - len(cases))
        if not cases:
            return Added(self._name, 0, len(known), self.tally)
        count = self._append(list(cases.values()))
        return Added(self._name, count, len(known) + count, self.tally, masked)

    def _append(self, cases: list[Case]) -> int:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.touch()
            size = self._file.stat().st_size + sum(len(case.input.encode()) + 60 for case in cases)
        except OSError as error:
            raise BadInput(f"{self._name} cannot be written: {error.strerror}. Check `verify.cases`.") from None
        check_size(f"With these cases, {self._name}", size, MAX_FILE_BYTES, "Give a lower --limit.")
        return append_cases(self._file, cases)


def _rank(document: Any) -> int:
    return rank_of(dump_json(document, sort_keys=True))


def masking_key(settings: Settings) -> bytes:
    """Kept, so that a later import disguises a value alike, and secret, so that nobody can try every phone number."""
    file = settings.home / "masking.key"
    try:
        if not file.exists():
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(32))
            draft.rename(file)
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"{file} cannot be used: {error.strerror}. Set LIKEWISE_HOME to a folder of yours.") from None
