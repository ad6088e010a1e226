-- +goose Up

-- The messages that no group has yet to acknowledge. They stay a while, for readers and seeks.
CREATE TABLE finished (
    seq         INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    finished_at INTEGER NOT NULL,
    size        INTEGER NOT NULL
) STRICT;

CREATE INDEX finished_by_age ON finished (finished_at);

CREATE TABLE finished_total (size INTEGER NOT NULL) STRICT;
INSERT INTO finished_total VALUES (0);

-- +goose StatementBegin
CREATE TRIGGER finished_insert AFTER INSERT ON finished BEGIN
    UPDATE finished_total SET size = size + new.size;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER finished_delete AFTER DELETE ON finished BEGIN
    UPDATE finished_total SET size = size - old.size;
END;
-- +goose StatementEnd

-- Where each reader's group goes on.
CREATE TABLE reader_offsets (
    topic        TEXT NOT NULL,
    reader_group TEXT NOT NULL,
    next_seq     INTEGER NOT NULL,
    PRIMARY KEY (topic, reader_group)
) STRICT, WITHOUT ROWID;
