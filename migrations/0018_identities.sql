-- People who have signed in through OpenID Connect. Records carry `name`, which never changes or passes to another.
CREATE TABLE identities (
    issuer  text NOT NULL,
    subject text NOT NULL,
    name    text NOT NULL,
    folded  text NOT NULL UNIQUE,
    PRIMARY KEY (issuer, subject)
);

-- Every name that such a person may have acted under: on a token, as a local account, or in `on_behalf_of`.
-- Two people may share one. That can only refuse an approval, since no role or record follows from a row here.
CREATE TABLE identity_names (
    person text NOT NULL REFERENCES identities (folded),
    folded text NOT NULL,
    PRIMARY KEY (person, folded)
);
CREATE INDEX identity_names_by_name ON identity_names (folded);
