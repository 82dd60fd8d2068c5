-- The branch that a run started from, such as refs/heads/main. Null for a tag or a commit, and for older runs.
ALTER TABLE runs ADD COLUMN base_branch text;

-- Release 0.1.0 stored a repository's address with the login in it, and copied that into messages.
-- Only a run that may still need its login keeps it, in a column that nothing serves.
ALTER TABLE runs ADD COLUMN login text;

CREATE TEMPORARY TABLE old_addresses ON COMMIT DROP AS
SELECT repo, parts[1] || parts[3] AS bare, parts[2] AS login, parts[1] || parts[2] || '@' AS leak, parts[1] AS scheme
FROM (SELECT DISTINCT repo FROM runs) AS used, regexp_match(repo, '^([a-z][a-z0-9+.:-]*://)([^/]*)@(.*)', 'i') AS parts
WHERE parts IS NOT NULL AND repo !~* '^(git\+)?ssh:'
UNION ALL
SELECT repo, parts[1] || '@' || parts[3], NULL, parts[1] || parts[2] || '@', parts[1] || '@'
FROM (SELECT DISTINCT repo FROM runs) AS used, regexp_match(repo, '^((?:git\+)?ssh://[^/:@]*)(:[^/]*)@(.*)', 'i') AS parts
WHERE parts IS NOT NULL;

UPDATE runs SET login = old.login FROM old_addresses AS old
WHERE runs.repo = old.repo AND (
    EXISTS (SELECT 1 FROM threads WHERE run_id = runs.id AND NOT finished)
    OR EXISTS (SELECT 1 FROM rollouts WHERE run_id = runs.id AND holds)
);

-- A rollout's slot may be a digest of the address. This is `digest` of base/values.py, for texts.
CREATE FUNCTION pg_temp.digest_of(VARIADIC parts text[]) RETURNS text LANGUAGE sql AS $$
    SELECT encode(sha256(convert_to(string_agg(CASE
        WHEN ascii(letter) < 127 THEN letter
        WHEN ascii(letter) < 65536 THEN '\u' || lpad(to_hex(ascii(letter)), 4, '0')
        ELSE '\u' || to_hex(55232 + (ascii(letter) >> 10)) || '\u' || to_hex(56320 + (ascii(letter) & 1023))
    END, '' ORDER BY place), 'UTF8')), 'hex')
    FROM regexp_split_to_table(to_json(parts)::text, '') WITH ORDINALITY AS letters (letter, place)
$$;

-- Addresses that differed only in their logins are one project from here on. Its newest holder keeps the slot.
DO $$
DECLARE
    moved record;
BEGIN
    FOR moved IN
        SELECT rollouts.id, pg_temp.digest_of(flag, bare, folder) AS slot
        FROM rollouts JOIN runs ON runs.id = run_id JOIN old_addresses USING (repo)
        WHERE slot = pg_temp.digest_of(flag, repo, folder) ORDER BY rollouts.seq DESC
    LOOP
        UPDATE rollouts SET slot = moved.slot
        WHERE id = moved.id AND NOT (holds AND EXISTS (SELECT 1 FROM rollouts WHERE slot = moved.slot AND holds));
    END LOOP;
END $$;

DELETE FROM release_lines WHERE (repo, folder) IN (
    SELECT repo, folder FROM (
        SELECT repo, folder, row_number() OVER (
            PARTITION BY coalesce(bare, repo), folder ORDER BY deployed_at DESC NULLS LAST
        ) AS place
        FROM release_lines LEFT JOIN old_addresses USING (repo)
    ) AS ranked WHERE place > 1
);

ALTER TABLE audit DISABLE TRIGGER audit_append_only;
DO $$
DECLARE
    address record;
    field   record;
BEGIN
    FOR address IN SELECT DISTINCT leak, scheme FROM old_addresses LOOP
        FOR field IN
            SELECT table_name, column_name, data_type FROM information_schema.columns
            WHERE table_schema = current_schema() AND data_type IN ('text', 'jsonb') AND table_name IN (
                'runs', 'release_lines', 'threads', 'events', 'audit', 'outbox', 'deliveries', 'rollouts',
                'rollout_steps', 'trials'
            ) AND (table_name, column_name) <> ('runs', 'project')
        LOOP
            EXECUTE format(
                'UPDATE %1$I SET %2$I = replace(%2$I::text, $1, $2)::%3$s WHERE strpos(%2$I::text, $1) > 0',
                field.table_name, field.column_name, field.data_type
            ) USING
                CASE field.data_type WHEN 'text' THEN address.leak ELSE btrim(to_json(address.leak)::text, '"') END,
                address.scheme;
        END LOOP;
    END LOOP;
END $$;
ALTER TABLE audit ENABLE TRIGGER audit_append_only;

INSERT INTO audit (actor, action, reason, detail)
SELECT 'likewise', 'audit.masked', 'An upgrade removed the logins from the addresses of repositories.', '{}'
WHERE EXISTS (SELECT 1 FROM old_addresses);
