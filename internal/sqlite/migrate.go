package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

// prepareFile checks the file and brings it to the newest schema.
func prepareFile(ctx context.Context, writer *sql.DB, path string, schema Schema) (err error) {
	provider, err := newProvider(writer, schema)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	newest := sources[len(sources)-1].Version
	version, err := inspect(ctx, path, schema, newest)
	if errors.Is(err, ErrCorrupt) {
		// Damage lasts. What looks like it while another process writes does not.
		version, err = inspect(ctx, path, schema, newest)
	}
	if err != nil {
		return err
	}
	if version == newest {
		return useWAL(ctx, writer)
	}

	// Two processes may start at once, and goose has no lock for SQLite.
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another process to migrate: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if err := useWAL(ctx, writer); err != nil {
		return err
	}
	return migrate(ctx, writer, schema)
}

// useWAL is kept by the file, so it holds for every later connection.
func useWAL(ctx context.Context, writer *sql.DB) error {
	var mode string
	if err := writer.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode); err != nil {
		return fmt.Errorf("turn on the write-ahead log: %w", err)
	}
	if mode != "wal" {
		return errors.New("the file system does not support SQLite's write-ahead log; use a local disk")
	}
	return nil
}

func migrate(ctx context.Context, writer *sql.DB, schema Schema) error {
	provider, err := newProvider(writer, schema)
	if err != nil {
		return err
	}
	// The mark comes first, so that a crash never leaves tables in an unmarked file.
	if _, err := writer.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", schema.ApplicationID)); err != nil {
		return fmt.Errorf("mark the file: %w", err)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// newProvider reads the migrations and does not connect. It fails if there are none.
func newProvider(writer *sql.DB, schema Schema) (*goose.Provider, error) {
	provider, err := goose.NewProvider(goose.DialectSQLite3, writer, schema.Migrations,
		goose.WithDisableGlobalRegistry(true), goose.WithLogger(goose.NopLogger()))
	if err != nil {
		return nil, fmt.Errorf("read the migrations: %w", err)
	}
	return provider, nil
}
