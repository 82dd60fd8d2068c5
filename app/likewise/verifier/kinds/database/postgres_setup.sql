-- Runs before the user's schema. {now} is the frozen time.
CREATE SCHEMA _likewise;

-- Sequences, because a rollback leaves them as they are and every session sees the same.
CREATE SEQUENCE _likewise.draws;
CREATE SEQUENCE _likewise.ddl;

CREATE FUNCTION _likewise.note_ddl() RETURNS event_trigger LANGUAGE plpgsql
AS $$ BEGIN PERFORM pg_catalog.nextval('_likewise.ddl'); END $$;

-- A built-in function is found by its number, so it cannot be replaced, only moved out of the way.
ALTER FUNCTION pg_catalog.now() RENAME TO real_now;
ALTER FUNCTION pg_catalog.clock_timestamp() RENAME TO real_clock_timestamp;
ALTER FUNCTION pg_catalog.statement_timestamp() RENAME TO real_statement_timestamp;
ALTER FUNCTION pg_catalog.transaction_timestamp() RENAME TO real_transaction_timestamp;
ALTER FUNCTION pg_catalog.age(timestamp) RENAME TO real_age;
ALTER FUNCTION pg_catalog.age(timestamptz) RENAME TO real_age;
ALTER FUNCTION pg_catalog.random() RENAME TO real_random;
ALTER FUNCTION pg_catalog.gen_random_uuid() RENAME TO real_gen_random_uuid;
ALTER FUNCTION pg_catalog.uuidv4() RENAME TO real_uuidv4;
ALTER FUNCTION pg_catalog.uuidv7() RENAME TO real_uuidv7;

CREATE FUNCTION pg_catalog.now() RETURNS timestamptz STABLE RETURN timestamptz '{now}';
CREATE FUNCTION pg_catalog.clock_timestamp() RETURNS timestamptz STABLE RETURN now();
CREATE FUNCTION pg_catalog.statement_timestamp() RETURNS timestamptz STABLE RETURN now();
CREATE FUNCTION pg_catalog.transaction_timestamp() RETURNS timestamptz STABLE RETURN now();
CREATE FUNCTION pg_catalog.age(timestamp) RETURNS interval STABLE RETURN age(now()::date::timestamp, $1);
CREATE FUNCTION pg_catalog.age(timestamptz) RETURNS interval STABLE RETURN age(now()::date::timestamptz, $1);
CREATE FUNCTION pg_catalog.random() RETURNS float8
RETURN (hashint8(nextval('_likewise.draws')) + 2147483648::float8) / 4294967296;
CREATE FUNCTION pg_catalog.gen_random_uuid() RETURNS uuid
RETURN overlay(overlay(md5(nextval('_likewise.draws')::text) PLACING '4' FROM 13) PLACING '8' FROM 17)::uuid;
CREATE FUNCTION pg_catalog.uuidv4() RETURNS uuid RETURN gen_random_uuid();
CREATE FUNCTION pg_catalog.uuidv7() RETURNS uuid
RETURN (lpad(to_hex((extract(epoch FROM now()) * 1000)::int8), 12, '0') || '70008'
        || lpad(to_hex(nextval('_likewise.draws')), 15, '0'))::uuid;
