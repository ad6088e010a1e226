-- +goose Up

-- Times are Unix microseconds. Only this schema is SQLite's own: the queries
-- keep to what PostgreSQL and MySQL take too.

-- A lane is known by its topic and group, so it may be renamed or moved.
CREATE TABLE lanes (
    id             INTEGER PRIMARY KEY,
    topic          TEXT NOT NULL,
    consumer_group TEXT NOT NULL,
    name           TEXT NOT NULL,
    UNIQUE (topic, consumer_group)
) STRICT;

CREATE TABLE engine (
    running      INTEGER NOT NULL, -- 1 from a start until a clean stop
    slots_in_use INTEGER NOT NULL
) STRICT;
INSERT INTO engine VALUES (0, 0);

CREATE TABLE jobs (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL,
    origin     INTEGER NOT NULL, -- the lane that received it
    lane       INTEGER NOT NULL, -- the lane that runs it
    state      TEXT NOT NULL,
    job_key    TEXT,
    joined     TEXT,             -- the id of the job that did its work
    sent_at    INTEGER NOT NULL,
    wake_at    INTEGER,          -- its due time; 0 once due; NULL once ended
    attend_at  INTEGER,          -- when a lease or its expiry needs the engine
    ended_at   INTEGER,
    has_output INTEGER NOT NULL,
    error      TEXT NOT NULL,
    detail     TEXT NOT NULL,    -- JSON: what no query looks at
    checkpoint BLOB
) STRICT;

CREATE INDEX jobs_by_id ON jobs (id);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_key ON jobs (job_key, ended_at) WHERE job_key IS NOT NULL;
CREATE INDEX jobs_to_wake ON jobs (lane, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX jobs_to_attend ON jobs (lane, attend_at) WHERE attend_at IS NOT NULL;
CREATE INDEX jobs_to_forget ON jobs (ended_at) WHERE ended_at IS NOT NULL AND state <> 'dead';
CREATE INDEX jobs_with_output ON jobs (ended_at) WHERE ended_at IS NOT NULL AND has_output = 1;
CREATE INDEX jobs_promoted ON jobs (origin) WHERE lane <> origin;

-- Apart from jobs, so that a new receipt handle does not rewrite a body.
CREATE TABLE messages (
    seq        INTEGER PRIMARY KEY,
    envelope   TEXT NOT NULL, -- JSON
    body_crc32 INTEGER NOT NULL,
    body       BLOB NOT NULL
) STRICT;

CREATE TABLE output (
    seq      INTEGER NOT NULL,
    start_at INTEGER NOT NULL, -- in bytes
    data     BLOB NOT NULL,
    PRIMARY KEY (seq, start_at)
) STRICT;

-- Counts of jobs, so that neither a start nor a status reads every row.
CREATE TABLE tally (
    lane      INTEGER NOT NULL,
    state     TEXT NOT NULL,
    sent_hour INTEGER NOT NULL,
    jobs      INTEGER NOT NULL,
    PRIMARY KEY (lane, state, sent_hour)
) STRICT, WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER tally_insert AFTER INSERT ON jobs BEGIN
    INSERT INTO tally VALUES (new.lane, new.state, new.sent_at / 3600000000, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER tally_update AFTER UPDATE OF lane, state, sent_at ON jobs
WHEN old.lane <> new.lane OR old.state <> new.state OR old.sent_at <> new.sent_at BEGIN
    UPDATE tally SET jobs = jobs - 1 WHERE lane = old.lane AND state = old.state AND sent_hour = old.sent_at / 3600000000;
    INSERT INTO tally VALUES (new.lane, new.state, new.sent_at / 3600000000, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER tally_delete AFTER DELETE ON jobs BEGIN
    UPDATE tally SET jobs = jobs - 1 WHERE lane = old.lane AND state = old.state AND sent_hour = old.sent_at / 3600000000;
END;
-- +goose StatementEnd
