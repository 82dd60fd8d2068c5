"""Judge a candidate against the old code."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from likewise.base.globs import matching
from likewise.base.json_text import excerpt, surely_same
from likewise.base.text import counted, shorten
from likewise.base.values import JsonText
from likewise.compare.answers import abridged, is_labelled_nothing, presentable, read_reply
from likewise.compare.comparison import Kind, compare_answers, compare_replies, waived_by_case
from likewise.compare.evidence import (
    AnswerPair,
    Counterexample,
    Counts,
    Evidence,
    Example,
    Search,
    Strength,
    Waiver,
    as_change,
)
from likewise.compare.mismatches import Mismatches
from likewise.compare.rules import scope_of, show_path
from likewise.compare.verdict import decide
from likewise.infra.git.tree import Tree
from likewise.project.source_encoding import guess_warnings
from likewise.verifier.checks import run_checks
from likewise.verifier.harness.batches import NOT_RUN, BatchFailures
from likewise.verifier.harness.setup import SetupFailed
from likewise.verifier.harness.views import new_side
from likewise.verifier.oracle import MAX_LOG, Oracle, Progress, silent, spread
from likewise.verifier.patch import patch_problems
from likewise.verifier.search.changes import in_words, nearest
from likewise.verifier.search.differential import SearchRequest, SearchResult, search_for_differences
from likewise.verifier.search.documents import load
from likewise.verifier.source.source_file import Source, read_source
from likewise.verifier.strength.measuring import Propose

MAX_EXAMPLES = 60
_MAX_EXAMPLE_TEXT = 8000
_MOST_NEW_FILES = 50
_MOST_CASES_FOR_MUTANTS = 500
_MOST_CHANGES_SHOWN = 50
_MAX_DIFFERING_CHARS = 4 * 2**20
_MADE_UP = ("generated", "search")
_NOT_CODE = (".md", ".rst", ".txt", ".lock", "-lock.json", ".css", ".svg")
_NOT_DISPOSABLE = (
    "No planted fault and no made-up input ran: the code reaches a network (`network = true`), where they could "
    "destroy shared data. If it reaches only servers whose data may be lost, say so in the project's settings "
    "(`disposable = true`)."
)
_DECLARE = "If such an input cannot occur, rule it out with a JSON Schema of the inputs (`verify.inputs`)."


def verify(
    oracle: Oracle,
    candidate: Tree,
    *,
    changed: Collection[str],
    strength: Strength | None = None,
    waivers: Sequence[Waiver] = (),
    revealed: Collection[str] = (),
    visible_only: bool = False,
    search: bool = True,
    ruled_out: Collection[str] = (),
    propose: Propose | None = None,
    progress: Progress = silent,
) -> Evidence:
    """`changed` is the patch's paths. With `visible_only` no held-out case runs, so all of it may go to a coder.

    `ruled_out` holds the kinds of unusual input that a person said cannot occur. `propose` is called at most once,
    with the logic of the new code that no input exercises, and its inputs are tried on both sides.
    """
    known = {case.id for case in oracle.extra_cases}
    if strength:
        generated = [case for case in strength.generated if case.id not in known]
        if generated:
            oracle = replace(oracle, extra_cases=[*oracle.extra_cases, *generated])
    examined = oracle.examine()
    if oracle.project.config.encoding is None:
        guessed = guess_warnings(oracle.base, oracle.task.source, oracle.project.config_name)
        examined = examined.model_copy(update={"warnings": [*examined.warnings, *guessed]})
    if visible_only:
        examined = Evidence(**examined.model_dump(include={"verdict", "reasons", "sandboxed", "basis"}))
    if examined.verdict == "fault":
        return examined
    unjudged = {"verdict": "fail", "counts": Counts(total=examined.counts.total)}
    changes = oracle.base.changes(candidate)
    patch = {path: changes.get(path, oracle.base.files().get(path)) for path in changed}
    if problems := patch_problems(oracle.project, oracle.task, candidate, patch):
        return examined.model_copy(update={**unjudged, "reasons": problems})
    tree = new_side(oracle.project, oracle.task, oracle.base, changes)
    try:
        verification = _Verification(oracle, waivers, set(revealed), visible_only)
        ask = partial(
            verification.search, tree, partial(_new_code, oracle, tree, changed), ruled_out, propose, progress
        )
        return verification.run(tree, examined, strength, ask if search else None)
    except SetupFailed as failure:
        # The same setup worked on the base, so the patch is to blame if it changed what the step can see.
        step = failure.step
        blamed = matching(step.cache_on, changed) if step.cache_on and step.keep else changed
        verdict = "fail" if blamed else "fault"
        found = {"verdict": verdict, "reasons": [failure.summary]}
        return examined.model_copy(update={**unjudged, **found, "log": failure.output, "visible_log": failure.output})


def _new_code(oracle: Oracle, tree: Tree, changed: Collection[str]) -> list[Source]:
    """The files of the port: those of the patch, or all that the task may write."""
    project, task = oracle.project, oracle.task
    paths = sorted(path for path in tree.match(task.write) if project.may_write(task, path))
    differing = oracle.base.changes(tree)
    paths = [path for path in paths if path in changed] or [path for path in paths if path in differing] or paths
    code = [path for path in paths if not path.lower().endswith(_NOT_CODE)]
    return [read_source(tree, path, project.config.encoding) for path in code[:_MOST_NEW_FILES]]


class _Verification:
    def __init__(self, oracle: Oracle, waivers: Sequence[Waiver], revealed: set[str], visible_only: bool) -> None:
        self._oracle = oracle
        self._baseline = oracle.baseline
        self._scope = scope_of(oracle.rules)
        self._waivers = waivers
        self._waived = waived_by_case(waivers)
        self._revealed = revealed
        self._visible_only = visible_only
        self._inputs: Mapping[str, JsonText] = oracle.cases.inputs
        if visible_only:
            self._inputs = {case_id: text for case_id, text in self._inputs.items() if not self._is_held_out(case_id)}
        self._kinds: dict[str, Kind | None] = {}
        self._answers: dict[str, JsonText] = {}  # where it is not the old answer

    def _is_held_out(self, case_id: str) -> bool:
        return case_id in self._oracle.held_out and case_id not in self._revealed

    def run(
        self,
        tree: Tree,
        examined: Evidence,
        strength: Strength | None,
        search: Callable[[], SearchResult | None] | None,
    ) -> Evidence:
        oracle = self._oracle
        with oracle.harness("new", tree, collect=True) as harness:
            batch = harness.run(self._inputs, self._take)
        for case_id, fault in (dict.fromkeys(batch.unrun, NOT_RUN) | batch.failed).items():
            self._take(case_id, fault)
        # Tests of code that hangs would most likely hang too, and for far longer.
        checks = [] if batch.hung else run_checks(oracle, tree)
        counts = oracle.count(self._kinds)
        result = None
        agrees = decide(counts, failures=batch.problems, checks=checks)[0] != "fail"
        if search and agrees and counts.total and not counts.unstable:
            result = search()
        searched = result or SearchResult(Search())
        differing = [*searched.found, *searched.held_out]
        verdict, reasons = decide(
            counts,
            failures=[*batch.problems, *_search_failures(differing)],
            checks=checks,
            strength=strength,
            min_killed=oracle.project.config.verify.demanded_share,
            substantial=self._substantial(counts, searched),
        )
        if verdict == "inconclusive" and counts.unstable:
            reasons += [reason for reason in examined.reasons if reason not in reasons]
        mismatches = self._mismatches(batch, searched)
        warnings = [*examined.warnings, *batch.warnings]
        if not oracle.project.config.verify.may_experiment and not result and oracle.project.config.verify.mutants:
            warnings.append(_NOT_DISPOSABLE)
        if searched.search.left_out:
            warnings.append(searched.search.left_out)
        attachments = list(examined.attachments)
        if harness.collector:
            warnings += sorted(harness.collector.warnings)
            attachments += harness.collector.kept
        log = visible_log = ""
        if verdict == "fail":
            log = shorten(batch.log.strip(), MAX_LOG)
            visible_log = shorten(self._visible_log(tree, batch).strip(), MAX_LOG)
        return Evidence(
            verdict=verdict,
            reasons=reasons,
            counts=counts,
            mismatches=mismatches.listed(),
            groups=mismatches.groups(),
            held_out_failures=mismatches.held_out,
            checks=checks,
            warnings=warnings,
            examples=self._examples(strength, mismatches),
            attachments=attachments,
            log=log,
            visible_log=visible_log,
            unstable=examined.unstable,
            sandboxed=examined.sandboxed,
            basis=examined.basis,
            search=result.search if result else None,
            found=searched.found,
            unusual=[] if self._visible_only else searched.unusual,
            unexercised=searched.unexercised,
            differing=self._differing(),
        )

    def _differing(self) -> dict[str, AnswerPair]:
        pairs, room = {}, _MAX_DIFFERING_CHARS
        for case_id in (case_id for case_id, kind in self._kinds.items() if kind == "mismatch"):
            old, new = self._baseline.answers[case_id], self._answers[case_id]
            if (size := len(case_id) + len(old) + len(new)) <= room:
                pairs[case_id] = old, new
                room -= size
        return pairs

    def search(
        self,
        tree: Tree,
        new_code: Callable[[], list[Source]],
        ruled_out: Collection[str],
        propose: Propose | None,
        progress: Progress,
    ) -> SearchResult | None:
        oracle, verify = self._oracle, self._oracle.project.config.verify
        if not verify.search_size:
            return None
        if not verify.may_experiment:
            return SearchResult(Search(left_out=_NOT_DISPOSABLE))
        answers = self._baseline.answers
        agreed = {
            self._inputs[case_id]: self._answers.get(case_id, answers[case_id])
            for case_id in spread(list(self._inputs), _MOST_CASES_FOR_MUTANTS)
        }
        waived = [
            difference
            for case_id, kind in self._kinds.items()
            if kind == "waived"
            for difference in compare_replies(answers[case_id], self._answers[case_id], self._scope)[1]
        ]
        request = SearchRequest(
            tree=tree,
            new_code=new_code(),
            hidden=oracle.held_out - self._revealed,
            visible_only=self._visible_only,
            ruled_out=ruled_out,
            waived_paths={show_path(each.path, general=True) for each in waived},
            agreed=agreed,
            propose=propose,
            progress=progress,
        )
        return search_for_differences(oracle, request)

    def _substantial(self, counts: Counts, searched: SearchResult) -> bool:
        if searched.substantial:
            return True
        answers = set(islice((self._baseline.answers[case_id] for case_id in self._inputs), 1000))
        if len(answers) == 1:
            code = "\n".join(self._oracle.read_source(path).code for path in self._oracle.task.source)
            if is_labelled_nothing(read_reply(answers.pop()), code):
                return False
        return bool(counts.exact + counts.tolerated)

    def _take(self, case_id: str, text: JsonText) -> None:
        old = self._baseline.answers[case_id]
        if text == old or surely_same(old, text):
            self._kinds[case_id] = None
            return
        self._answers[case_id] = text
        if case_id in self._baseline.unstable:
            self._kinds[case_id] = "mismatch" if read_reply(text).kind == "fault" else "unstable"
        else:
            self._kinds[case_id] = compare_replies(old, text, self._scope, self._waived.get(case_id, ()))[0]

    def _mismatches(self, batch: BatchFailures, searched: SearchResult) -> Mismatches:
        hidden = {each.id for each in searched.held_out} - self._revealed
        found = Mismatches(lambda case_id: case_id in hidden or self._is_held_out(case_id))
        for each in [*searched.found, *searched.held_out]:
            differences = compare_replies(each.old, each.new, self._scope)[1]
            found.add(each.id, each.input, differences, each.as_change)
        made_up = [case_id for case_id, origin in self._oracle.cases.origins.items() if origin in _MADE_UP]
        explained = set(islice((each for each in made_up if self._kinds.get(each) == "mismatch"), _MOST_CHANGES_SHOWN))
        # Cases that never ran are counted, but the ones that stopped them make the better examples.
        unrun = set(batch.unrun) if batch.failed else set()
        for case_id, kind in self._kinds.items():
            if kind == "mismatch":
                old, new = self._baseline.answers[case_id], self._answers[case_id]
                waived = self._waived.get(case_id, ())
                differences = () if case_id in unrun else compare_replies(old, new, self._scope, waived)[1]
                change = self._change(case_id) if case_id in explained else ""
                found.add(case_id, self._inputs[case_id], differences, change)
        return found

    def _change(self, case_id: str) -> str:
        """A made-up case as a change from the nearest real one that a coder may see."""
        origins = self._oracle.cases.origins
        ids = [each for each in self._inputs if origins.get(each) not in _MADE_UP and not self._is_held_out(each)]
        real = {each: load(self._inputs[each]) for each in spread(ids, _MOST_CHANGES_SHOWN)}
        document = load(self._inputs[case_id])
        source = nearest(document, real)
        return as_change(source, in_words(real.get(source), document))

    def _visible_log(self, tree: Tree, batch: BatchFailures) -> str:
        """The log for a coder. stderr may quote held-out cases, so it comes from a new run of one visible case."""
        if not batch.log.strip() or not any(map(self._is_held_out, self._inputs)):
            return batch.log
        failing = (case_id for case_id, kind in self._kinds.items() if kind == "mismatch")
        faulty = [case_id for case_id in failing if self._answers[case_id].startswith('{"fault"')]
        if batch.hung or not (batch.problems or faulty):
            return ""
        visible = (each for each in chain(batch.failed, faulty, self._inputs) if not self._is_held_out(each))
        with self._oracle.harness("new", tree) as harness:
            again = {case_id: self._inputs[case_id] for case_id in islice(visible, 1)}
            return harness.run(again, lambda *_: None, patient=False).log

    def _examples(self, strength: Strength | None, mismatches: Mismatches) -> list[Example]:
        """For people: failures, cases that killed a mutant, cases that were let through, and a spread of the rest."""
        failing = [group.examples[0].id for group in mismatches.groups()[:5]]
        killers = []
        if strength:
            killers = [mutant.killed_by[0] for mutant in strength.mutants if mutant.killed_by]
        let_through = islice((case_id for case_id, kind in self._kinds.items() if kind in ("waived", "tolerated")), 5)
        shown = islice(dict.fromkeys(each.case for each in self._baseline.attachments), 10)
        chosen = dict.fromkeys(chain(failing, killers, let_through, shown, spread(list(self._inputs), 5)))
        return [self._example(case_id) for case_id in islice(filter(self._kinds.__contains__, chosen), MAX_EXAMPLES)]

    def _example(self, case_id: str) -> Example:
        old = self._baseline.answers[case_id]
        new = presentable(self._answers.get(case_id, old))
        differences = []
        if self._kinds[case_id] == "mismatch":
            differences = compare_answers(case_id, old, new, self._oracle.rules, self._waivers).differences
        return Example(
            id=case_id,
            input=excerpt(self._inputs[case_id], _MAX_EXAMPLE_TEXT),
            old=abridged(old, _MAX_EXAMPLE_TEXT),
            new=abridged(new, _MAX_EXAMPLE_TEXT),
            differences=differences,
        )


def _search_failures(differing: Sequence[Counterexample]) -> list[str]:
    if not differing:
        return []
    count = sum(each.count for each in differing)
    return [f"The cases pass, but the new code differs from the old on {counted(count, 'made-up input')}. {_DECLARE}"]
