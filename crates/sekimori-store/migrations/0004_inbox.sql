-- Times are Unix milliseconds. A `body` is JSON, and was redacted before it came here.
CREATE TABLE inbox_sources (
    name TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    progress TEXT,
    holder TEXT,
    lease_until BIGINT NOT NULL,
    wanted_at BIGINT,
    ran_at BIGINT,
    problem TEXT
);

-- An item with no deadline has the largest one, since the databases sort NULL differently.
CREATE TABLE inbox_items (
    id TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    triage_at BIGINT,
    done_at BIGINT,
    body TEXT NOT NULL
);
CREATE INDEX inbox_items_open ON inbox_items (deadline, received_at, id) WHERE done_at IS NULL;
CREATE INDEX inbox_items_done ON inbox_items (done_at, id) WHERE done_at IS NOT NULL;
CREATE INDEX inbox_items_to_triage ON inbox_items (triage_at) WHERE triage_at IS NOT NULL;

-- Retention erases `body` and keeps the row, so that the message is not collected again.
CREATE TABLE inbox_messages (
    source TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    id TEXT NOT NULL,
    item TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    dropped_at BIGINT,
    body TEXT,
    PRIMARY KEY (source, fingerprint)
);
CREATE INDEX inbox_messages_by_id ON inbox_messages (source, id);
CREATE INDEX inbox_messages_by_item ON inbox_messages (item, received_at) WHERE body IS NOT NULL;
CREATE INDEX inbox_messages_dropped ON inbox_messages (dropped_at, fingerprint) WHERE dropped_at IS NOT NULL;

-- What each reply says, and how it stands, is in the ledger.
CREATE TABLE inbox_replies (
    approval TEXT PRIMARY KEY,
    item TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    kind TEXT,
    stage TEXT NOT NULL
);
CREATE INDEX inbox_replies_by_item ON inbox_replies (item, created_at);
CREATE INDEX inbox_replies_by_stage ON inbox_replies (stage, created_at);

CREATE TABLE inbox_switches (name TEXT PRIMARY KEY, is_on BIGINT NOT NULL, set_by TEXT NOT NULL, set_at BIGINT NOT NULL);
