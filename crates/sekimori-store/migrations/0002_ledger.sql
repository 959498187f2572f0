-- Times are Unix milliseconds. Flags are 0 or 1, as SQLite has no boolean.
CREATE TABLE approvals (
    seq {integer_key},
    id TEXT NOT NULL UNIQUE,
    version BIGINT NOT NULL,
    agent TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    due_at BIGINT,
    ended_at BIGINT,
    joinable BIGINT NOT NULL,
    status TEXT NOT NULL,
    asked_key TEXT NOT NULL,
    shaped_key TEXT NOT NULL,
    announce_at BIGINT,
    has_content BIGINT NOT NULL,
    has_result BIGINT NOT NULL
);
CREATE INDEX approvals_by_age ON approvals (created_at, seq);
CREATE INDEX approvals_by_state ON approvals (state, created_at, seq);
CREATE INDEX approvals_by_agent ON approvals (agent, created_at, seq);
CREATE INDEX approvals_by_agent_and_state ON approvals (agent, state, created_at, seq);
-- Each of these holds only the rows with work left, so history does not slow polling down.
CREATE INDEX approvals_due ON approvals (due_at, seq) WHERE due_at IS NOT NULL;
CREATE INDEX approvals_due_by_agent ON approvals (agent, due_at, seq) WHERE due_at IS NOT NULL;
CREATE INDEX approvals_open ON approvals (agent, ended_at) WHERE ended_at IS NULL;
CREATE INDEX approvals_asked ON approvals (asked_key) WHERE joinable = 1;
CREATE INDEX approvals_shaped ON approvals (shaped_key) WHERE joinable = 1;
CREATE INDEX approvals_unannounced ON approvals (announce_at, seq) WHERE announce_at IS NOT NULL;
CREATE INDEX approvals_with_content ON approvals (ended_at) WHERE has_content = 1;
CREATE INDEX approvals_with_result ON approvals (ended_at) WHERE has_result = 1;

-- These two hold arguments and fields' values.
CREATE TABLE contents (id TEXT PRIMARY KEY, {padding} body TEXT NOT NULL);
CREATE TABLE results (id TEXT PRIMARY KEY, {padding} body TEXT NOT NULL);

-- A budget's running total before and after each millisecond in which it was charged.
-- The totals are decimal text because they may pass 64 bits.
CREATE TABLE spends (
    budget TEXT NOT NULL,
    spent_at BIGINT NOT NULL,
    total_before TEXT NOT NULL,
    total_after TEXT NOT NULL,
    keep_until BIGINT NOT NULL,
    PRIMARY KEY (budget, spent_at)
);
CREATE INDEX spends_by_expiry ON spends (keep_until);

-- A row counts only while its holder is executing.
CREATE TABLE locks (name TEXT PRIMARY KEY, holder TEXT NOT NULL);

CREATE TABLE stop_switch (stopped BIGINT NOT NULL, set_by TEXT, set_at BIGINT);
INSERT INTO stop_switch (stopped) VALUES (0);

CREATE TABLE sessions (digest TEXT PRIMARY KEY, approver TEXT NOT NULL, expires_at BIGINT NOT NULL);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
