"""Mutate the new code. A change that no input notices marks logic which nothing has compared with the old code."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from zlib import crc32

from likewise.base.json_text import surely_same
from likewise.base.values import JsonText
from likewise.compare.comparison import compare_replies
from likewise.compare.evidence import Mutant
from likewise.compare.rules import scope_of
from likewise.infra.git.tree import Tree
from likewise.verifier.harness.setup import SetupFailed
from likewise.verifier.oracle import Oracle, Progress
from likewise.verifier.search.sides import Enough
from likewise.verifier.source.source_file import Source
from likewise.verifier.strength.mutant_runs import describe
from likewise.verifier.strength.mutations import Mutation, mutations

GUARD_S = 300.0
_INPUTS_A_MUTANT = 20  # each mutant starts the harness, and one that survives a handful of inputs says little
# `<` for `<=` very often changes no answer at all, so its survival says nothing about whether the line ran.
_MOVED_BOUNDARIES = ({"<", "<="}, {">", ">="}, {"lt", "le"}, {"gt", "ge"})


class PortMutants:
    def __init__(self, oracle: Oracle, tree: Tree, new_code: Sequence[Source], patience_s: float) -> None:
        self._oracle = oracle
        self._tree = tree
        self._sources = {source.path: source for source in new_code}
        self._patience_s = min(patience_s, oracle.project.config.verify.timeout_s)
        self._scope = scope_of(oracle.rules)
        verify = oracle.project.config.verify
        count = min((verify.mutants + 1) // 2, oracle.search_size // _INPUTS_A_MUTANT)
        self._left = list(islice(self._sample(), count))
        self._loaded: set[str] = set()
        self.left_out = ""

    def run(self, answers: Mapping[JsonText, JsonText], progress: Progress) -> None:
        """Drop the mutants that some input notices. `answers` has the new code's answer to each input."""
        answers = {text: answer for text, answer in answers.items() if not answer.startswith('{"fault"')}
        if not answers:
            return
        deadline, survivors = time.monotonic() + GUARD_S, []
        for done, mutation in enumerate(self._left):
            progress("Mutants of the new code", done, len(self._left))
            if self._is_noticed(mutation, answers, deadline):
                self._loaded.add(mutation.path)
            else:
                survivors.append(mutation)
            if time.monotonic() > deadline:
                self.left_out = f"The time limit of {GUARD_S:g} s ended the mutating of the new code early."
                survivors = [each for each in survivors if each != mutation]
                break
        self._left = survivors

    def survivors(self) -> list[Mutant]:
        """A file in which no mutant is noticed, such as a test, is not one that the harness runs."""
        loaded = self._loaded or self._sources.keys()
        return [describe(self._sources[each.path], each, []) for each in sorted(self._left) if each.path in loaded]

    def _sample(self) -> list[Mutation]:
        """One from every line before a second from any, and first those whose token the old code does not have."""
        oracle = self._oracle
        old = {token.text for path in oracle.task.source for token in oracle.read_source(path).tokens}
        found = []
        for source in self._sources.values():
            unchanged = set()
            if source.path in oracle.task.source:
                unchanged = set(oracle.read_source(source.path).code_lines)
            found += [each for each in mutations(source) if source.code_lines[each.line - 1] not in unchanged]
        found = [each for each in found if {each.before, each.after} not in _MOVED_BOUNDARIES]
        found.sort(key=lambda each: (each.before in old, crc32(repr(each).encode())))
        turns, ranked = Counter[tuple[str, int]](), {}
        for each in found:
            if (each.path, each.start) not in ranked:
                turns[each.path, each.line] += 1
                ranked[each.path, each.start] = (turns[each.path, each.line], each)
        return [each for _, each in sorted(ranked.values(), key=lambda pair: pair[0])]

    def _is_noticed(self, mutation: Mutation, answers: Mapping[JsonText, JsonText], deadline: float) -> bool:
        """A mutant that does not even load counts too: it shows no gap."""
        inputs = {f"input-{number}": text for number, text in enumerate(answers)}

        def take(case_id: str, text: JsonText) -> None:
            before = answers[inputs[case_id]]
            same = text == before or surely_same(before, text)
            if time.monotonic() > deadline or (not same and compare_replies(before, text, self._scope)[1]):
                raise Enough

        edited = self._sources[mutation.path].edited(mutation.start, mutation.before, mutation.after)
        try:
            with self._oracle.harness("new", self._tree, replaced={mutation.path: edited}) as harness:
                batch = replace(harness, timeout_s=self._patience_s).run(inputs, take, patient=False)
        except (Enough, SetupFailed):
            return True
        return bool(batch.failed or batch.unrun)
