-- Until when a `deploy` may be running. Its worker keeps moving this on, and the command is killed before it passes.
ALTER TABLE release_lines DROP COLUMN lapsed_at, ADD COLUMN deploying_until timestamptz;
