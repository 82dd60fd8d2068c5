"""What a coder is told about a failed attempt. Held-out cases reach it only as a count."""

from collections.abc import Collection

from likewise.base.text import counted, shorten
from likewise.base.values import digest
from likewise.compare.evidence import Evidence, Mismatch

_MAX_SHOWN = 12
_MAX_OUTPUT = 4000


def describe_failure(evidence: Evidence, revealed: Collection[str] = ()) -> str:
    parts = list(evidence.reasons)
    shown = _to_show(evidence, revealed)
    parts += [_describe(mismatch) for mismatch in shown]
    just_revealed = {each.id for each in evidence.mismatches if each.held_out and each.id in revealed}
    hidden = evidence.held_out_failures - len(just_revealed)
    if hidden:
        parts.append(
            f"Held out and also failing, so not shown: {counted(hidden, 'case')}. Fix the cause, not the examples."
        )
    for check in evidence.checks:
        if not check.passed:
            parts.append(f"Output of `{check.run}`:\n{shorten(check.output.strip(), _MAX_OUTPUT)}")
    if evidence.visible_log.strip():
        parts.append(f"The new side printed:\n{shorten(evidence.visible_log.strip(), _MAX_OUTPUT)}")
    return "\n\n".join(parts)


def _to_show(evidence: Evidence, revealed: Collection[str]) -> list[Mismatch]:
    """What was just revealed, then each group's smallest example, then further ones."""

    def allowed(mismatches: list[Mismatch]) -> list[Mismatch]:
        return [each for each in mismatches if not each.held_out or each.id in revealed]

    listed = allowed(evidence.mismatches)
    firsts = [each for group in evidence.groups for each in allowed(group.examples)[:1]]
    ordered = [each for each in listed if each.held_out] + firsts + listed
    return list({(each.id, each.path): each for each in ordered}.values())[:_MAX_SHOWN]


def _describe(mismatch: Mismatch) -> str:
    place = f"at `{mismatch.path}`" if mismatch.path else "in its whole answer"
    origin = f" It is {mismatch.change}." if mismatch.change else ""
    return (
        f"Case {mismatch.id} differs {place}.{origin}\n  input: {mismatch.input}\n"
        f"  old:   {mismatch.old or '(absent)'}\n  new:   {mismatch.new or '(absent)'}"
    )


def failure_signature(evidence: Evidence) -> str:
    """Equal when the same cases are wrong in the same way, and the same checks fail on the same tests."""
    wrong = sorted((each.id, each.path, each.new or "") for each in evidence.mismatches)
    checks = [(check.run, check.signature) for check in evidence.checks if not check.passed]
    log_tail = evidence.visible_log.strip().splitlines()[-3:]
    return digest(evidence.verdict, evidence.reasons, wrong, checks, [without_digits(line) for line in log_tail])


def without_digits(output: str) -> str:
    """Digits hold times, addresses and line numbers, which vary between runs of the same failure."""
    return "".join(character for character in output if not character.isdigit())


def case_to_reveal(evidence: Evidence) -> str | None:
    """The smallest held-out failure, when the coder has no visible one to work on."""
    if evidence.found or evidence.counts.mismatch > evidence.held_out_failures:
        return None
    return next((each.id for each in evidence.mismatches if each.held_out), None)
