"""Which mutants to try, and in what order. The order depends on the source and the citations alone."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import chain, zip_longest

from likewise.base.globs import matches
from likewise.infra.git.tree import Tree
from likewise.project.plan import Project, TaskPlan
from likewise.project.sides import side_words
from likewise.spec.claims import Spec
from likewise.verifier.kinds.table import harness_for
from likewise.verifier.source.citations import in_task
from likewise.verifier.source.source_file import read_source
from likewise.verifier.strength.mutations import Mutation, mutations

_CITED_FOR_EACH_UNCITED = 4
_STRING = re.compile(r"""[A-Za-z]{0,2}(['"`])(.*)\1""")


def sample(project: Project, task: TaskPlan, spec: Spec, base: Tree) -> Iterator[Mutation]:
    """Every mutation once. Claims take turns, and code that none of them cites gets every fifth turn."""
    cited_files = {citation.path for claim in spec.claims for citation in claim.citations if citation.lines}
    imported = sorted(
        path for path in cited_files.difference(task.source) if _may_be_old_code(project, task, path, base)
    )
    by_line: dict[tuple[str, int], list[Mutation]] = {}
    parts = harness_for(project.config.verify.old, task.name).lines_run(base)
    for path in [*task.source, *imported]:
        for mutation in mutations(read_source(base, path, project.config.encoding)):
            if path in parts and mutation.line not in parts[path]:
                continue
            if path in imported or in_task(task, path, mutation.line):
                by_line.setdefault((path, mutation.line), []).append(mutation)
    cited = [
        dict.fromkeys((citation.path, line) for citation in claim.citations for line in citation.lines)
        for claim in spec.claims
    ]
    shares = [_spread([each for place in places for each in by_line.get(place, [])]) for places in cited]
    taken = set(chain(*cited))
    rest = _spread(
        [each for place, found in by_line.items() if place not in taken for each in found if place[0] not in imported]
    )
    in_turn = list(dict.fromkeys(filter(None, chain(*zip_longest(*shares)))))
    # Each claim has its first turn before any uncited line, so that a small limit still reaches every claim.
    yield from in_turn[: len(shares)]
    later = [iter(in_turn[len(shares) :])] * _CITED_FOR_EACH_UNCITED
    yield from filter(None, chain.from_iterable(zip_longest(rest, *later)))


def _may_be_old_code(project: Project, task: TaskPlan, path: str, base: Tree) -> bool:
    """A claim may cite a module that the source imports. Harnesses and cases are never mutated."""
    config = project.config
    words = [*side_words(config.verify.old, task.name), *side_words(config.verify.new, task.name)]
    named = " ".join([*words, project.config_name])
    return path in base.files() and path not in named and not matches(project.hidden, path)


def _spread(found: list[Mutation]) -> list[Mutation]:
    """Shuffled by a hash. Everything is changed once before anything twice, and within that the lines take turns."""
    changes: Counter[object] = Counter()
    turns: Counter[tuple[int, str, int]] = Counter()
    ranks = {}
    for mutation in sorted(found, key=_shuffled):
        changes[_subject(mutation)] += 1
        repeat = changes[_subject(mutation)]
        turns[repeat, mutation.path, mutation.line] += 1
        ranks[mutation] = (repeat, turns[repeat, mutation.path, mutation.line])
    return sorted(ranks, key=ranks.__getitem__)


def _shuffled(mutation: Mutation) -> bytes:
    """The changes of one token tie, so they keep their order: a moved boundary comes before a reversed one."""
    return blake2b(repr((mutation.path, mutation.start, mutation.before)).encode(), digest_size=8).digest()


def _subject(mutation: Mutation) -> object:
    """A string is one subject wherever it stands."""
    if string := _STRING.fullmatch(mutation.before):
        return string[2]
    return mutation.path, mutation.start, mutation.before
