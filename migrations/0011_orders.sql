-- Every order that a thread was given. `threads.steering` repeats the last, and `threads.steered` is its number.
CREATE TABLE orders (
    thread_id text NOT NULL REFERENCES threads,
    number    integer NOT NULL,
    body      jsonb NOT NULL,
    given_at  timestamptz NOT NULL DEFAULT now(),
    refusal   text,                                 -- why it was not carried out
    PRIMARY KEY (thread_id, number)
);
INSERT INTO orders (thread_id, number, body) SELECT id, steered, steering FROM threads WHERE steering IS NOT NULL;

-- Each commit that has been, or may become, the head of a run's branch, with what it takes to make it again.
CREATE TABLE branch_commits (
    run_id text NOT NULL REFERENCES runs,
    commit text NOT NULL,
    seq    bigint GENERATED ALWAYS AS IDENTITY,
    parent text NOT NULL,                           -- the base, or the commit of an earlier row
    pack   bytea,                                   -- git's patch from `parent` to `commit`; null if too large
    pusher text REFERENCES tasks,                   -- the task whose push of it may still be on its way
    PRIMARY KEY (run_id, commit)
);
CREATE INDEX branch_commits_on_their_way ON branch_commits (pusher) WHERE pusher IS NOT NULL;

-- The branch's head when Likewise last pushed. People may add to it, and may not take it off the branch.
ALTER TABLE runs ADD COLUMN pushed_head text;
UPDATE runs SET pushed_head = head WHERE head <> base_commit;

ALTER TABLE tasks ADD COLUMN revert_commit text;    -- took its work off the branch, once it was cancelled

-- A task that has not started also waits for a dependency that was done once and is open again.
UPDATE tasks SET admitted = false, waits_for = waits_for || reopened.ids
FROM (
    SELECT waiting.id, array_agg(needed.id) AS ids
    FROM tasks AS waiting
    CROSS JOIN jsonb_array_elements_text(waiting.plan -> 'after') AS dependency (name)
    JOIN tasks AS needed ON needed.run_id = waiting.run_id AND needed.name = dependency.name
    WHERE waiting.status = 'waiting' AND needed.status NOT IN ('done', 'cancelled')
      AND needed.id <> ALL (waiting.waits_for)
    GROUP BY waiting.id
) AS reopened
WHERE tasks.id = reopened.id;
