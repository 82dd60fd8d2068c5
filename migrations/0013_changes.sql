-- A change that the model drafted is a finding of its task, once a person has approved it.
ALTER TABLE findings DROP CONSTRAINT findings_kind_check;
ALTER TABLE findings ADD CONSTRAINT findings_kind_check
    CHECK (kind IN ('answer', 'ruling', 'waiver', 'input', 'change'));

-- Both answers of each case that differs in a task's latest attempt, for a waiver to pin.
CREATE TABLE differing_answers (
    task_id text PRIMARY KEY REFERENCES tasks,
    attempt integer NOT NULL,
    answers jsonb NOT NULL
);

-- An approver's consent that cases from live traffic land in the repository.
ALTER TABLE decisions ADD COLUMN land_live_inputs boolean NOT NULL DEFAULT false;
