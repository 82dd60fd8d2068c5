-- What is deployed for each project, across its runs, and whose turn it is to deploy.
CREATE TABLE release_lines (
    repo           text NOT NULL,
    folder         text NOT NULL,
    deployed       text,                   -- the commit of the last `deploy` that succeeded
    deployed_at    timestamptz,
    attempted      text,                   -- of the last one that began: a deploy that fails may have taken effect
    attempted_run  text REFERENCES runs,
    unsettled      boolean NOT NULL DEFAULT false,  -- that one is running, or has failed
    deployer       text REFERENCES threads,
    deployer_lease bigint,
    lapsed_at      timestamptz,            -- when the deployer was first seen without that lease
    PRIMARY KEY (repo, folder)
);

INSERT INTO release_lines (repo, folder, deployed, deployed_at, attempted, attempted_run)
SELECT DISTINCT ON (repo, folder) repo, folder, commit, rollouts.created_at, commit, run_id
FROM rollouts JOIN runs ON runs.id = run_id WHERE deployed ORDER BY repo, folder, rollouts.seq DESC;

-- The newest commit of each run that was given to `deploy`, whichever run has deployed since.
CREATE TABLE run_deploys (
    run_id text PRIMARY KEY REFERENCES runs,
    commit text NOT NULL
);
INSERT INTO run_deploys (run_id, commit)
SELECT DISTINCT ON (run_id) run_id, commit FROM rollouts WHERE deployed ORDER BY run_id, seq DESC;

ALTER TABLE rollouts
    ADD COLUMN read_at    timestamptz,  -- when `percent` was read back
    ADD COLUMN refused_at timestamptz;  -- since when the release line has had no commit that it may deploy for it
UPDATE rollouts SET read_at = changed_at WHERE percent IS NOT NULL;
CREATE INDEX rollouts_refused ON rollouts (refused_at) WHERE refused_at IS NOT NULL;
CREATE INDEX rollouts_unconfirmed ON rollouts (changed_at) WHERE NOT confirmed;
CREATE INDEX tasks_name ON tasks (name);

-- A task's cases, run on a tree that was up for deploying.
CREATE TABLE deploy_checks (
    task_id text NOT NULL REFERENCES tasks,
    digest  text NOT NULL,  -- of the tree and the task's added cases and waivers
    failure text,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (task_id, digest)
);

-- Live inputs on which an earlier release failed, and which this task has taken up.
CREATE TABLE inherited_inputs (
    task_id text NOT NULL REFERENCES tasks,
    digest  text NOT NULL,
    turn    integer NOT NULL,  -- the graph step that took it up
    PRIMARY KEY (task_id, digest)
);

-- The number of the last order for which the thread's traffic has been taken back.
ALTER TABLE threads ADD COLUMN withdrawn_for integer NOT NULL DEFAULT 0;
UPDATE threads SET withdrawn_for = steered WHERE steered > 0;
CREATE INDEX threads_to_withdraw ON threads (id) WHERE withdrawn_for < steered AND steering ->> 'action' <> 'rollback';

-- When the order was given that took a rollout's traffic back. The rollback is late counting from then.
ALTER TABLE rollouts ADD COLUMN ordered_at timestamptz;
