-- The audit record is read by task.
CREATE INDEX audit_thread ON audit (thread_id, id) WHERE thread_id IS NOT NULL;

-- A freeze belongs to no run, and is shown in the record of each run that it held.
CREATE INDEX audit_freezes ON audit (id) WHERE action IN ('rollout.frozen', 'rollout.unfrozen');
