-- Transactions that notify commit one at a time, across the whole server. So a writer notifies only for a thread that
-- someone follows. Servers renew their rows, and write them again after a restart, which is why none is logged.
CREATE UNLOGGED TABLE followed_threads (
    thread_id  text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

CREATE FUNCTION notify_followers(id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('likewise_streams', thread_id) FROM followed_threads WHERE thread_id = id AND expires_at > now();
END $$;

CREATE FUNCTION notify_of_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM notify_followers(NEW.thread_id);
    RETURN NULL;
END $$;

CREATE FUNCTION notify_of_end() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM notify_followers(NEW.id);
    RETURN NULL;
END $$;

CREATE FUNCTION notify_of_token() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('likewise_streams', OLD.id);
    RETURN NULL;
END $$;

-- Deferred to the commit, so that they also see a follower who came while the transaction was under way.
CREATE CONSTRAINT TRIGGER events_wake_streams AFTER INSERT ON events DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION notify_of_event();
CREATE CONSTRAINT TRIGGER ends_wake_streams AFTER UPDATE OF finished ON threads DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.finished AND NOT OLD.finished) EXECUTE FUNCTION notify_of_end();

CREATE TRIGGER tokens_wake_streams AFTER UPDATE OR DELETE ON tokens FOR EACH ROW EXECUTE FUNCTION notify_of_token();
