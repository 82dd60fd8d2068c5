-- Each action that on-call confirmed in the console. A form names the next number, so only one sending of it counts.
CREATE TABLE confirmations (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,                   -- a task's or a run's id, a stall's cause, or '' for the freeze
    number  integer NOT NULL,
    digest  text NOT NULL,                   -- of the action and of what its question showed
    actor   text NOT NULL,
    title   text NOT NULL,
    done    boolean NOT NULL DEFAULT false,  -- false with no refusal: under way, or its server died
    refusal text,
    at      timestamptz NOT NULL DEFAULT now(),
    UNIQUE (subject, number)
);

CREATE INDEX rollouts_untold ON rollouts (changed_at) WHERE untold;
