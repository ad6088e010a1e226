-- +goose Up

-- Dead letters lie far apart among the jobs, so grouping or searching their errors would read a page for each.
CREATE INDEX jobs_dead ON jobs (state, seq, origin, ended_at, error) WHERE state = 'dead';
