-- Gives a worker a thread's lease, clears the wake-up that it is acting on, and reads what it starts from. An approver
-- waits for this, so it is one round trip. No row: the lease is held, or the thread has crashed `too_many` times.
CREATE FUNCTION take_thread(wanted text, taker text, lease_s float8, too_many integer)
RETURNS TABLE (token bigint, thread jsonb, run jsonb, project text, open_reviews text[]) LANGUAGE plpgsql AS $$
DECLARE
    taken threads;
BEGIN
    -- A revocation takes the same lock. Each statement after it sees the order that came with one.
    PERFORM pg_advisory_xact_lock(hashtext('lease'), hashtext(wanted));
    INSERT INTO leases (thread_id, worker, expires_at)
        SELECT id, taker, now() + make_interval(secs => lease_s) FROM threads
        WHERE id = wanted AND (too_many IS NULL OR crashes < too_many)
        ON CONFLICT DO NOTHING RETURNING leases.token INTO token;
    IF FOUND THEN
        UPDATE threads SET wake_at = NULL, resting = false WHERE id = wanted RETURNING * INTO taken;
        thread := to_jsonb(taken);
        SELECT to_jsonb(runs) - 'project', runs.project::text INTO run, project FROM runs WHERE id = taken.run_id;
        open_reviews := ARRAY(SELECT id FROM reviews WHERE thread_id = wanted AND status = 'open');
        RETURN NEXT;
    END IF;
END $$;
