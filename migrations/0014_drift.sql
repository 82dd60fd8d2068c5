-- The branch that a run started from, and what was seen there last.
CREATE TABLE drift_watches (
    run_id     text PRIMARY KEY REFERENCES runs,
    branch     text,         -- null if the run started from a tag or a bare commit
    head       text,
    basis      text,         -- a digest of what the rows in `drift` were worked out from
    checked_at timestamptz,  -- when the last look that succeeded began
    tried_at   timestamptz,
    problem    text          -- why the last look failed
);
-- Earlier runs did not store their branch, so they follow the name that they were started with, unless it is like HEAD~2.
INSERT INTO drift_watches (run_id, branch) SELECT id, ref FROM runs WHERE outcome IS NULL AND ref !~ '[~^@]';

-- A task whose old code differs on that branch. The audit record keeps every acknowledgement; this has the one in force.
CREATE TABLE drift (
    task_id         text PRIMARY KEY REFERENCES tasks,
    run_id          text NOT NULL REFERENCES runs,
    files           jsonb NOT NULL,  -- each changed path, with its blob there; null if it is deleted
    acknowledged_by text,
    acknowledged_at timestamptz
);
CREATE INDEX drift_of_run ON drift (run_id);

CREATE TRIGGER drift_feeds_outbox AFTER INSERT ON events FOR EACH ROW
    WHEN (NEW.kind = 'drift') EXECUTE FUNCTION feed_outbox();
