-- The tasks that a task was made to accept handoffs from.
CREATE TABLE task_senders (sender TEXT NOT NULL, task TEXT NOT NULL, PRIMARY KEY (sender, task));

-- A handoff belongs to the task that receives it, and is erased with that.
CREATE TABLE handoffs (id TEXT PRIMARY KEY, task TEXT NOT NULL, created_at BIGINT NOT NULL, {padding} body TEXT NOT NULL);
CREATE INDEX handoffs_by_task ON handoffs (task, created_at);
