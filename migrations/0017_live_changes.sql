-- The values that a waiver accepts for a live input. `paths` accept any value, and come from older waivers.
ALTER TABLE waived_inputs ADD COLUMN pins jsonb NOT NULL DEFAULT '[]';

-- Live differences that an intended change may explain, until a worker has asked the old code about them.
CREATE TABLE unsettled_differences (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rollout_id  text NOT NULL REFERENCES rollouts,
    task        text NOT NULL,
    observation jsonb NOT NULL,
    due_at      timestamptz NOT NULL DEFAULT now()  -- later, after a try that failed
);
CREATE INDEX unsettled_differences_rollout ON unsettled_differences (rollout_id, id);
