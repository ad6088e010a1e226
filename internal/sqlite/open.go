// Package sqlite is the plumbing that Gantry's stores share: it opens and
// migrates SQLite files, and commits the writes of many goroutines together.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // Registers the driver.
)

const (
	readerCount = 4

	// Another process may hold a lock for the length of its transaction.
	commonOptions = "_pragma=busy_timeout(10000)"
	// An immediate transaction waits for the write lock, where a deferred one
	// would fail at its first write. The size limit shrinks the log after a
	// burst. Without fullfsync a sync on macOS stops at the drive's cache.
	writerOptions = "_txlock=immediate&_pragma=synchronous(FULL)&_pragma=fullfsync(1)" +
		"&_pragma=foreign_keys(1)&_pragma=journal_size_limit(67108864)"
	readerOptions = "_pragma=query_only(1)"
)

// Schema describes one kind of database.
type Schema struct {
	// Name says in errors what the file should be, such as "Gantry ledger".
	Name string
	// ApplicationID marks the files of this kind. It is not 0 and never changes.
	ApplicationID int32
	// Migrations holds goose's SQL files at its root.
	Migrations fs.FS
}

// DB is an open database with the newest schema.
type DB struct {
	// Writer has one connection, since SQLite has one writer at a time.
	Writer *sql.DB
	// Reader is a pool that sees what is committed and never waits for Writer.
	Reader *sql.DB
}

// Open opens the file, creating it and its folder if need be, and migrates it.
// A commit is on disk when it returns. A file that is refused, with
// [ErrCorrupt], [ErrForeign] or [ErrNewer], is left as it is.
func Open(ctx context.Context, path string, schema Schema) (*DB, error) {
	db, err := openFile(ctx, path, schema)
	if err != nil {
		return nil, fmt.Errorf("open %s %s: %w", schema.Name, path, err)
	}
	return db, nil
}

// OpenMemory opens a database that lasts until Close. Its Reader is its Writer,
// so finish each query before the next write.
func OpenMemory(ctx context.Context, schema Schema) (*DB, error) {
	writer, err := openPool(":memory:?"+writerOptions, 1)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, writer, schema); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s in memory: %w", schema.Name, err), writer.Close())
	}
	return &DB{Writer: writer, Reader: writer}, nil
}

// Close closes every connection.
func (db *DB) Close() error {
	// The last connection to close folds the log into the file, so it is the writer.
	return errors.Join(db.Reader.Close(), db.Writer.Close())
}

func openFile(ctx context.Context, path string, schema Schema) (*DB, error) {
	path, err := ensureFile(path)
	if err != nil {
		return nil, err
	}
	writer, err := openPool(fileURI(path, writerOptions), 1)
	if err != nil {
		return nil, err
	}
	if err := prepareFile(ctx, writer, path, schema); err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader, err := openPool(fileURI(path, readerOptions), readerCount)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &DB{Writer: writer, Reader: reader}, nil
}

// ensureFile returns the file's real path, beside which SQLite keeps its log.
// It creates the file itself because SQLite would let everyone read it. The
// log inherits the mode.
func ensureFile(path string) (string, error) {
	if path == "" {
		return "", errors.New("the path is empty; name a file")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// Never open a file that exists: closing it drops this process's locks on it.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600) //nolint:gosec // The settings name the file.
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// openPool does not connect yet.
func openPool(uri string, size int) (*sql.DB, error) {
	pool, err := sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool, nil
}

func fileURI(absolutePath, options string) string {
	// A Windows path starts with its drive, and needs the slash too.
	path := "/" + strings.TrimPrefix(filepath.ToSlash(absolutePath), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: commonOptions + "&" + options}).String()
}
