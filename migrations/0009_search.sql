-- For a case that search made up: the difference that it showed, and how it was derived.
ALTER TABLE cases ADD COLUMN counterexample jsonb;

-- Inputs that the model proposed for the logic of this patch that nothing else exercises. Null until it is asked.
ALTER TABLE attempts ADD COLUMN proposed text[];

-- A ruling on whether a made-up input can occur holds for the task of that name in every run of the project.
ALTER TABLE findings DROP CONSTRAINT findings_kind_check;
ALTER TABLE findings ADD CONSTRAINT findings_kind_check CHECK (kind IN ('answer', 'ruling', 'waiver', 'input'));
CREATE INDEX findings_inputs ON findings (id) WHERE kind = 'input';
