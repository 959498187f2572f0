-- Times are Unix milliseconds. `ends_at` is the expiry, until someone ends the task sooner.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    app TEXT NOT NULL,
    agent TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    ended_by TEXT,
    is_closed BIGINT NOT NULL,
    has_content BIGINT NOT NULL,
    steps BIGINT NOT NULL,
    text_bytes BIGINT NOT NULL
);
CREATE INDEX tasks_by_age ON tasks (created_at, id);
CREATE INDEX tasks_by_app ON tasks (app, created_at, id);
CREATE INDEX tasks_open ON tasks (ends_at) WHERE is_closed = 0;
CREATE INDEX tasks_with_content ON tasks (ends_at) WHERE has_content = 1;

CREATE TABLE task_tokens (digest TEXT PRIMARY KEY, task TEXT NOT NULL);
CREATE INDEX task_tokens_by_task ON task_tokens (task);

-- Retention erases these three: the request and policy, the timeline, and the text that was handed over.
CREATE TABLE task_contents (task TEXT PRIMARY KEY, {padding} body TEXT NOT NULL);
CREATE TABLE task_steps (task TEXT NOT NULL, seq BIGINT NOT NULL, {padding} body TEXT NOT NULL, PRIMARY KEY (task, seq));
CREATE TABLE task_texts (task TEXT NOT NULL, seq BIGINT NOT NULL, {padding} body TEXT NOT NULL, PRIMARY KEY (task, seq));

-- Labels, and digests of secrets and of trusted values. A scope is a task or an agent.
CREATE TABLE marks (scope TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (scope, mark));
