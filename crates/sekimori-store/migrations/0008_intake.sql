-- Audit entries that are on disk, and wait for their place in the chain.
CREATE TABLE audit_intake (
    batch BIGINT NOT NULL,
    writer TEXT NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (batch, writer)
);

-- Each process's last commit, by which it learns whether one that got no answer has stood.
CREATE TABLE audit_writers (writer TEXT PRIMARY KEY, batch BIGINT NOT NULL);
