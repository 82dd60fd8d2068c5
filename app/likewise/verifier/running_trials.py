"""One input that a person typed, on the old and the new code."""

from collections.abc import Sequence

from likewise.base.json_text import dump_json, excerpt
from likewise.base.text import clean
from likewise.base.values import JsonText
from likewise.compare.answers import abridged, fault_text, presentable, read_reply
from likewise.compare.comparison import MAX_SHOWN_VALUE, compare_answers
from likewise.compare.evidence import Case, Example, Waiver
from likewise.infra.git.tree import Tree
from likewise.verifier.harness.batches import NOT_RUN, Harness
from likewise.verifier.harness.views import new_side
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.documents import load
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.oddities import without_oddities
from likewise.verifier.search.rings import Rings

_MAX_ANSWER = 200_000


def run_trial(oracle: Oracle, candidate: Tree, case: Case, waivers: Sequence[Waiver] = ()) -> Example:
    """A side that crashes or hangs answers with a fault, which differs from everything. Raises Fault if setup fails."""
    with oracle.harness("old", oracle.base) as harness:
        old = _answer(harness, case)
    tree = new_side(oracle.project, oracle.task, oracle.base, oracle.base.changes(candidate))
    with oracle.harness("new", tree) as harness:
        new = _answer(harness, case)
    given = excerpt(case.input, MAX_SHOWN_VALUE)
    differences = compare_answers(case.id, old, new, oracle.rules, waivers).differences
    return Example(
        id=case.id,
        input=case.input,
        old=abridged(old, _MAX_ANSWER),
        new=abridged(new, _MAX_ANSWER),
        differences=[each.model_copy(update={"input": given}) for each in differences],
    )


def why_unusual(oracle: Oracle, candidate: Tree, differing: Example) -> str:
    """What speaks against this difference being a true one, as search would judge it. "" if it is plausible.

    An oddity that has no part in the difference is no excuse, so the input is also tried without its oddities.
    """
    domain = Domain(oracle)
    why = _doubt(oracle, domain, differing)
    document = load(differing.input)
    if not why or not domain.oddities(document):
        return why
    plain = Case(id=differing.id, input=dump_json(without_oddities(domain.shape, document)))
    again = run_trial(oracle, candidate, plain)
    if _outline(again) == _outline(differing) and not _doubt(oracle, domain, again):
        return ""
    return why


def _outline(example: Example) -> object:
    return read_reply(example.old).kind, read_reply(example.new).kind, [each.path for each in example.differences]


def _doubt(oracle: Oracle, domain: Domain, differing: Example) -> str:
    document = load(differing.input)
    if oracle.input_schema and not domain.allows(document):
        return f"{oracle.input_schema.name} does not allow it"
    rings = Rings(oracle, domain, ruled_out=(), waived=())
    if ring := rings.ring(document, differing.old, differing.new):
        return ring.why
    # Both sides failed on it, or they differ in a part that was cut from a long answer.
    if rings.is_fair(document, differing.old):
        return ""
    return next((clean(oddity.words) for oddity in domain.oddities(document)), "the old code crashes on it")


def _answer(harness: Harness, case: Case) -> JsonText:
    answers: dict[str, JsonText] = {}
    batch = harness.run({case.id: case.input}, answers.__setitem__, patient=False)
    if batch.problems:
        return fault_text(" ".join([*batch.problems, batch.log.strip()[-1000:]]).strip())
    return presentable(answers.get(case.id, NOT_RUN))
