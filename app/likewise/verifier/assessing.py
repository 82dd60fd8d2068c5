"""Assess a task's risk from its old code, its patch and its evidence."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from likewise.compare.evidence import Evidence, Strength
from likewise.infra.git.tree import Tree
from likewise.spec.brief import Judgement
from likewise.spec.claims import ClaimStatuses, Spec
from likewise.verifier import risk
from likewise.verifier.hazards import hazards
from likewise.verifier.oracle import Oracle
from likewise.verifier.risk import Concern, Risk
from likewise.verifier.source.citations import in_task
from likewise.verifier.source.source_file import Source, read_source

_NGRAM_TOKENS = 8  # so many tokens in a row, the same in both files, count as copied
_COPIED_SHARE = 0.7
_FEWEST_NGRAMS = 20
_NO_CONCERN = (
    "Every case agrees, a complete search found no difference, every claim is covered, the cases notice every "
    "planted fault, and no sensitive code was found."
)


def assess_spec(oracle: Oracle, spec: Spec) -> Risk:
    """What is known before any code is written: the plan, the paths, and what the old code does."""
    task, base, encoding = oracle.task, oracle.base, oracle.project.config.encoding
    # A pattern stands for the files that it will match: `db/migrations/**` for `db/migrations/x`.
    targets = [pattern.removeprefix("./").lstrip("/") for pattern in task.write if not pattern.startswith("!")]
    old_code = {}
    for path in task.source:
        lines = enumerate(read_source(base, path, encoding).code_lines, 1)
        old_code[path] = {number: line for number, line in lines if in_task(task, path, number)}
    concerns = [
        *risk.configured(oracle.project.config.review, task, targets),
        *hazards("The old code", old_code),
        *risk.from_spec(spec),
    ]
    return risk.weigh(concerns, "Nothing in the plan, the old code or the spec raises the risk.")


def assess(
    oracle: Oracle,
    *,
    spec: Spec,
    strength: Strength | None,
    standings: Sequence[ClaimStatuses],
    evidence: Evidence,
    parent: Tree,
    candidate: Tree,
    judgement: Judgement | None,
    replans: int,
    rollbacks: int,
) -> Risk:
    """The risk of releasing `candidate`, which is `parent` with the task's patch."""
    changes = parent.changes(candidate)
    encoding = oracle.project.config.encoding
    written = {path: read_source(candidate, path, encoding) for path, entry in changes.items() if entry}
    added = {path: _added_code(source, parent) for path, source in written.items()}
    concerns = [
        *risk.configured(oracle.project.config.review, oracle.task, list(changes)),
        *hazards("The patch", added),
        *_unread(written),
        *_copies(oracle, [source for path, source in written.items() if path not in oracle.task.source]),
        *risk.from_evidence(evidence),
        *risk.from_search(evidence),
        *risk.from_spec(spec),
        *risk.from_claim_statuses(spec, standings),
        *risk.from_strength(strength),
        *risk.from_history(judgement, replans, rollbacks),
    ]
    if removed := [path for path, entry in changes.items() if not entry and path not in oracle.task.source]:
        concerns.append(Concern("medium", f"The patch deletes {risk.some(removed)}."))
    return risk.weigh(concerns, _NO_CONCERN)


def _added_code(source: Source, parent: Tree) -> dict[int, str]:
    """Lines of code that the file did not have before, or had fewer times."""
    known = Counter[str]()
    if source.path in parent.files():
        known.update(map(str.strip, read_source(parent, source.path, source.encoding).code_lines))
    surplus = Counter(map(str.strip, source.code_lines)) - known
    return {number: line for number, line in enumerate(source.code_lines, 1) if line.strip() in surplus}


def _unread(written: Mapping[str, Source]) -> Iterator[Concern]:
    if opaque := [path for path, source in written.items() if source.data and not source.lines]:
        yield Concern("medium", f"The patch has binary or very large files, which were not read: {risk.some(opaque)}.")


def _copies(oracle: Oracle, written: list[Source]) -> Iterator[Concern]:
    """A copy passes every case and has migrated nothing. Text is compared, so a copy inside a string is found too."""
    old: set[int] = set()
    for path in oracle.task.source:
        old |= _ngrams(read_source(oracle.base, path, oracle.project.config.encoding).code)
    for source in written:
        ngrams = _ngrams(source.code) or _ngrams(source.text)
        shared = len(ngrams & old)
        share = shared / max(min(len(ngrams), len(old)), 1)
        if share >= _COPIED_SHARE and (shared >= _FEWEST_NGRAMS or shared == len(old)):
            yield Concern("medium", f"{source.path} mostly copies the old source ({share:.0%} alike).")


def _ngrams(text: str) -> set[int]:
    words = re.findall(r"\w+|\S", text.lower())
    return {hash(tuple(words[at : at + _NGRAM_TOKENS])) for at in range(len(words) - _NGRAM_TOKENS + 1)}
