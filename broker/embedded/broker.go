package embedded

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/internal/filter"
	"github.com/gantry/gantry/internal/sqlite"
)

// ErrClosed is the error of every call after [Broker.Close], and of the polls that it ends.
var ErrClosed = sqlite.ErrClosed

//go:embed migrations/*.sql
var migrationFiles embed.FS

// applicationID is "GaBr" in ASCII.
const applicationID = 0x47614272

// Broker is an embedded broker.
type Broker struct {
	db        *sqlite.DB
	committer *sqlite.Committer
	wakeups   wakeups
	closed    chan struct{}
	close     func() error

	// Only writes use these, and the committer runs one at a time.
	filters map[filterText]filter.Filter
	present map[topicGroup]bool
}

var _ broker.Broker = (*Broker)(nil)

// Open opens the broker in the given file, creating the file and its folder if
// need be. It refuses a damaged file, another kind of database and a file from
// a newer version, and leaves them as they are.
func Open(path string) (*Broker, error) {
	return open(func(schema sqlite.Schema) (*sqlite.DB, error) {
		return sqlite.Open(context.Background(), path, schema)
	})
}

// OpenMemory opens a broker that touches no disk and forgets everything at
// Close. It is for tests. In a [testing/synctest] bubble, open and close it
// inside the bubble.
func OpenMemory() (*Broker, error) {
	return open(func(schema sqlite.Schema) (*sqlite.DB, error) {
		return sqlite.OpenMemory(context.Background(), schema)
	})
}

func open(openDB func(sqlite.Schema) (*sqlite.DB, error)) (*Broker, error) {
	migrations, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := openDB(sqlite.Schema{Name: "Gantry broker file", ApplicationID: applicationID, Migrations: migrations})
	if err != nil {
		return nil, err
	}
	b := &Broker{
		db:        db,
		committer: sqlite.NewCommitter(db.Writer),
		closed:    make(chan struct{}),
		filters:   map[filterText]filter.Filter{},
		present:   map[topicGroup]bool{},
	}
	b.close = sync.OnceValue(func() error {
		close(b.closed)
		b.committer.Close()
		return db.Close()
	})
	return b, nil
}

// Close ends the waiting polls and closes the file. Leases stay as they are.
func (b *Broker) Close() error { return b.close() }

// write commits a change, and names the action in its error.
func (b *Broker) write(ctx context.Context, action string, write sqlite.Write) error {
	err := b.committer.Do(ctx, write)
	if err == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("embedded broker: %s: %w", action, err)
}
