ALTER TABLE trials
    -- Its input was a case already, other than through a trial of the same person.
    ADD COLUMN repeats_case boolean NOT NULL DEFAULT false,
    -- Of a trial that differs: what makes its input unusual, or '' if it is plausible. 0.1.0 left it null.
    ADD COLUMN unusual text,
    -- {"reason", "at"}, once its author has taken it back. It then neither counts nor blocks.
    ADD COLUMN withdrawn jsonb;
