"""Each claim beside its old code, its statuses and a case that bears on it."""

from likewise.reviews.page.work import Work
from likewise.reviews.page_parts import ClaimView
from likewise.reviews.review_code import Repository
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import Ruling


def claim_views(work: Work, rulings: list[Ruling], spec_approved: bool, repository: Repository) -> list[ClaimView]:
    spec = work.entry.spec
    # What an attempt showed under another version of the spec says nothing about these claims.
    evidence, files = None, []
    if work.attempt and work.attempt.spec_version == work.entry.version:
        evidence, files = work.attempt.evidence, work.attempt.files
    statuses = standings(
        spec,
        work.entry.strength,
        rulings=rulings,
        spec_approved=spec_approved,
        files=files,
        evidence=evidence,
    )
    examples = {}
    if evidence:
        examples = {example.id: example for example in evidence.examples}
    ruled = {(ruling.claim, *ruling.text.split()): ruling for ruling in rulings}
    return [
        ClaimView(
            **dict(claim),
            statuses=earned.statuses,
            ruling=ruled.get((claim.id, *claim.text.split())),
            cases=earned.cases,
            code=repository.cited(claim.citations),
            example=next((examples[case] for case in earned.cases if case in examples), None),
        )
        for claim, earned in zip(spec.claims, statuses, strict=True)
    ]
