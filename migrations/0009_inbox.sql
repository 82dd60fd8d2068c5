-- The inbox finds each of these without passing over the reviews that do not wait for the reader.
CREATE INDEX reviews_open_with_questions ON reviews (tier, seq) WHERE status = 'open' AND subject -> 'questions' <> '[]';
CREATE INDEX decisions_approvers ON decisions (actor) WHERE action = 'approve';

-- The kinds are listed in reviews/review_kinds.py, and checked in the transaction that stores a review.
ALTER TABLE reviews DROP CONSTRAINT reviews_kind_check;
