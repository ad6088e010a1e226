-- +goose Up

-- JSON: the seq of each job whose task fills one of the slots in use.
ALTER TABLE engine ADD COLUMN watchers TEXT NOT NULL DEFAULT 'null';

ALTER TABLE lanes ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
