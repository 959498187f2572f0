-- For someone who signed in at the identity provider: their groups, as a JSON array.
ALTER TABLE sessions ADD COLUMN provider_groups TEXT NOT NULL DEFAULT '[]';
