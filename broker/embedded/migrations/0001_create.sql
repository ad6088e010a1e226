-- +goose Up

-- Times are Unix nanoseconds.
CREATE TABLE messages (
    -- Never reused, since receipts and missed_from refer to it.
    seq           INTEGER PRIMARY KEY AUTOINCREMENT,
    topic         TEXT NOT NULL,
    id            TEXT NOT NULL,
    tag           TEXT NOT NULL,
    keys          TEXT NOT NULL, -- separated by spaces
    properties    TEXT NOT NULL, -- a JSON object, or empty
    message_group TEXT NOT NULL,
    born_at       INTEGER NOT NULL,
    stored_at     INTEGER NOT NULL,
    body_crc32    INTEGER NOT NULL,
    -- Last, so that reading the other columns does not read a large body.
    body          BLOB NOT NULL
) STRICT;

CREATE INDEX messages_by_topic ON messages (topic);

CREATE TABLE subscriptions (
    id             INTEGER PRIMARY KEY,
    topic          TEXT NOT NULL,
    consumer_group TEXT NOT NULL,
    tag_filter     TEXT NOT NULL,
    sql_filter     TEXT NOT NULL,
    -- The first send since the group was last heard from.
    absent_since   INTEGER,
    -- The first message that the group was not offered; 0 for a new group.
    missed_from    INTEGER,
    UNIQUE (topic, consumer_group)
) STRICT;

-- One row per message that a group has yet to acknowledge.
CREATE TABLE deliveries (
    seq          INTEGER NOT NULL,
    subscription INTEGER NOT NULL,
    attempt      INTEGER NOT NULL DEFAULT 0,
    lease_token  INTEGER NOT NULL DEFAULT 0,
    -- 0 until the first delivery.
    lease_ends   INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (seq, subscription)
) STRICT, WITHOUT ROWID;

CREATE INDEX deliveries_by_lease_end ON deliveries (subscription, lease_ends, seq);
