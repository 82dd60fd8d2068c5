-- The inbox finds reviews with questions without reading the others. This is a column because the planner keeps no
-- statistics for a condition on JSON: it would guess that nearly every review has questions, and not use the index.
ALTER TABLE reviews ADD COLUMN has_questions boolean GENERATED ALWAYS AS (subject -> 'questions' <> '[]') STORED;
CREATE INDEX reviews_open_with_questions ON reviews (tier, seq) WHERE status = 'open' AND has_questions;
ANALYZE reviews;

-- The inbox reads each distinct approver's name, to find every spelling of the reader's.
CREATE INDEX decisions_approvers ON decisions (actor) WHERE action = 'approve';

-- The kinds are listed in reviews/review_kinds.py, and checked in the transaction that stores a review.
ALTER TABLE reviews DROP CONSTRAINT reviews_kind_check;
