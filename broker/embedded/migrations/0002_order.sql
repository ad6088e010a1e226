-- +goose Up

ALTER TABLE messages ADD COLUMN priority INTEGER;

-- Empty, fifo or priority.
ALTER TABLE subscriptions ADD COLUMN kept_order TEXT NOT NULL DEFAULT '';

-- The message's priority in a priority subscription, and 0 in any other.
ALTER TABLE deliveries ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
-- The message's group in a FIFO subscription, and NULL in any other.
ALTER TABLE deliveries ADD COLUMN sequence TEXT;
-- 1 for all but the oldest of a sequence.
ALTER TABLE deliveries ADD COLUMN blocked INTEGER NOT NULL DEFAULT 0;

DROP INDEX deliveries_by_lease_end;
CREATE INDEX deliveries_by_turn ON deliveries (subscription, blocked, lease_ends, priority DESC, seq);
CREATE INDEX deliveries_by_sequence ON deliveries (subscription, sequence, seq) WHERE sequence IS NOT NULL;
