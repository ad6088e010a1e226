package ledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/sqlite"
)

// A sweep works in small commits, so that no job's write waits long behind one.
const (
	staleOutput = `SELECT seq FROM jobs WHERE ended_at IS NOT NULL AND has_output = 1 AND ended_at < ? AND ` + unshared + ` ORDER BY ended_at LIMIT 16`
	staleJobs   = `SELECT seq FROM jobs WHERE ended_at IS NOT NULL AND state <> 'dead' AND ended_at < ? AND ` + unshared + ` ORDER BY ended_at LIMIT 128`
	// A job that joined this one may still have its result to deliver.
	unshared = `(job_key IS NULL OR NOT EXISTS (SELECT 1 FROM jobs other
		WHERE other.job_key = jobs.job_key AND other.ended_at IS NULL AND other.joined = jobs.id))`
)

// Sweep deletes the output and the records that are older than keep says.
func (l *Ledger) Sweep(ctx context.Context, now time.Time, keep config.Keep) error {
	const dropOutput = `DELETE FROM output WHERE seq = ?`
	err := l.sweep(ctx, staleOutput, now.Add(-keep.Results), dropOutput, `UPDATE jobs SET has_output = 0 WHERE seq = ?`)
	if err == nil {
		err = l.sweep(ctx, staleJobs, now.Add(-keep.Done), dropOutput, `DELETE FROM messages WHERE seq = ?`, `DELETE FROM jobs WHERE seq = ?`)
	}
	return err
}

func (l *Ledger) sweep(ctx context.Context, stale string, before time.Time, statements ...string) error {
	for {
		var seq uint64
		if found, err := l.oneRow([]any{&seq}, stale, before.UnixMicro()); err != nil || !found {
			return err
		}
		// The choice is made again in the commit, since a job may have been replayed meanwhile.
		err := l.committer.Do(ctx, func(tx *sqlite.Tx) error {
			seqs, err := readSeqs(tx.Query(stale, before.UnixMicro()))
			if err != nil {
				return err
			}
			for _, seq := range seqs {
				for _, statement := range statements {
					if _, err := tx.Exec(statement, seq); err != nil {
						return err
					}
				}
			}
			_, err = tx.Exec(`DELETE FROM tally WHERE jobs = 0`)
			return err
		})
		if err != nil {
			return err
		}
	}
}

func readSeqs(rows *sql.Rows, err error) (seqs []uint64, _ error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err reports what went wrong.
	for rows.Next() {
		var seq uint64
		if err := rows.Scan(&seq); err != nil {
			return nil, err
		}
		seqs = append(seqs, seq)
	}
	return seqs, rows.Err()
}
