-- What OAuth toward upstreams keeps: accounts, registered clients and unfinished sign-ins. `sealed` is encrypted under
-- a key that is not in the store.
CREATE TABLE oauth_records (
    upstream TEXT NOT NULL,
    kind TEXT NOT NULL,
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    sealed TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- Until this time, one process alone may replace `sealed`.
    leased_until BIGINT NOT NULL,
    PRIMARY KEY (upstream, kind, owner)
);

-- The name under which agents' tokens know the person, if they signed in at the identity provider.
ALTER TABLE sessions ADD COLUMN user_name TEXT;
