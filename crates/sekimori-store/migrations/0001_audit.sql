-- `body` is the entry as JSON, and `hash` is the SHA-256 of exactly those bytes.
-- Nothing is copied into other columns, where the hash would not cover it.
CREATE TABLE audit (
    seq {integer_key},
    body TEXT NOT NULL,
    hash TEXT NOT NULL
);
