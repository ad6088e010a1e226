// Package ledger is an engine's SQL store: parked jobs, checkpoints, results,
// dead letters and finished ids. Programs reach it through package engine.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/sqlite"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

const applicationID = 'G'<<24 | 'L'<<16 | 'D'<<8 | 'G'

// ErrDamaged means that the ledger's file is damaged, which will not heal.
var ErrDamaged = sqlite.ErrCorrupt

var errBadRecord = errors.New("a record cannot be decoded")

// explain names the file and the fix if err comes from damage.
func (l *Ledger) explain(err error) error {
	if !sqlite.IsDamage(err) && !errors.Is(err, errBadRecord) {
		return err
	}
	return fmt.Errorf("the ledger %s: %w: %w; restore a backup, or move the file away and the broker will deliver the waiting jobs again",
		l.path, ErrDamaged, err)
}

// Ledger is an open ledger. Its methods may be called from any goroutine.
type Ledger struct {
	db        *sqlite.DB
	committer *sqlite.Committer
	// path is empty for a ledger in memory.
	path string
	// laneIDs holds the stored id of each lane of the settings.
	laneIDs []int64
	ids     idFilter

	statementsMu sync.Mutex
	statements   map[string]*sql.Stmt
}

// Open opens the ledger in a file, which it creates if need be. It refuses a
// damaged file or one from a newer version, and leaves it as it is.
func Open(ctx context.Context, path string, lanes []config.Lane) (*Ledger, error) {
	return open(ctx, path, lanes, func(schema sqlite.Schema) (*sqlite.DB, error) { return sqlite.Open(ctx, path, schema) })
}

// OpenMemory opens a ledger that touches no disk and lasts until Close. It is for tests.
func OpenMemory(ctx context.Context, lanes []config.Lane) (*Ledger, error) {
	return open(ctx, "", lanes, func(schema sqlite.Schema) (*sqlite.DB, error) { return sqlite.OpenMemory(ctx, schema) })
}

func open(ctx context.Context, path string, lanes []config.Lane, openDB func(sqlite.Schema) (*sqlite.DB, error)) (*Ledger, error) {
	migrations, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := openDB(sqlite.Schema{Name: "Gantry ledger", ApplicationID: applicationID, Migrations: migrations})
	if err != nil {
		return nil, err
	}
	l := &Ledger{db: db, committer: sqlite.NewCommitter(db.Writer), path: path, statements: map[string]*sql.Stmt{}}
	if err := l.committer.Do(ctx, func(tx *sqlite.Tx) error { return l.register(tx, lanes) }); err != nil {
		return nil, errors.Join(fmt.Errorf("write the ledger: %w", err), l.Close())
	}
	return l, nil
}

// Close closes the ledger. Every other call must have returned.
func (l *Ledger) Close() error {
	l.committer.Close()
	return l.db.Close()
}

// The test of origin leads the planner to the small index of promoted jobs.
const undoPromotions = `UPDATE jobs SET lane = origin WHERE lane <> origin AND origin > 0 AND ? IN (lane, origin)`

func (l *Ledger) register(tx *sqlite.Tx, lanes []config.Lane) error {
	var last int64
	if err := tx.QueryRow(`SELECT coalesce(max(id), 0) FROM lanes`).Scan(&last); err != nil {
		return err
	}
	l.laneIDs = make([]int64, len(lanes))
	for i, lane := range lanes {
		var name string
		err := tx.QueryRow(`SELECT id, name FROM lanes WHERE topic = ? AND consumer_group = ?`, lane.Topic, lane.Group).Scan(&l.laneIDs[i], &name)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			last++
			l.laneIDs[i] = last
			_, err = tx.Exec(`INSERT INTO lanes (id, topic, consumer_group, name) VALUES (?, ?, ?, ?)`, last, lane.Topic, lane.Group, lane.Name)
		case err == nil && name != lane.Name:
			_, err = tx.Exec(`UPDATE lanes SET name = ? WHERE id = ?`, lane.Name, l.laneIDs[i])
		}
		if err != nil {
			return err
		}
	}
	// A promotion to or from a lane that has gone is undone, or no lane would run the job.
	for id := int64(1); id <= last; id++ {
		if !slices.Contains(l.laneIDs, id) {
			if _, err := tx.Exec(undoPromotions, id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Ledger) laneIndex(id int64) int { return slices.Index(l.laneIDs, id) }
