-- Where a run's pull request was last seen. It is found on the host by its branch, so this only shows the way there.
CREATE TABLE pull_requests (
    run_id text PRIMARY KEY REFERENCES runs,
    url    text NOT NULL
);
