package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Reasons for which [Open] refuses a file.
var (
	// ErrCorrupt means that the file is damaged, or no SQLite file at all.
	ErrCorrupt = errors.New("the file is damaged or is not a database")
	// ErrForeign means that the file is a database of another kind.
	ErrForeign = errors.New("the file is another kind of database")
	// ErrNewer means that the file has migrations that this program lacks.
	ErrNewer = errors.New("the file is from a newer version of Gantry")
)

const (
	minPageSize = 512
	// A file up to thoroughSize is checked whole, in some tens of milliseconds.
	thoroughSize = 16 << 20
)

// inspect returns the file's schema version, which is 0 for a new file. It
// writes nothing. Of a large file it reads a few pages per table, so damage
// deeper in shows only when a query gets there.
func inspect(ctx context.Context, path string, schema Schema, newest int64) (int64, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, errors.New("the path is a folder or a device; name a file")
	case info.Size() == 0 && !hasContent(path+"-wal"):
		return 0, nil
	case info.Size() < minPageSize:
		// SQLite would take some of these for empty, and write over them.
		return 0, corrupt(fmt.Errorf("it has only %d bytes", info.Size()))
	}

	version, err := readVersion(ctx, path, schema, info.Size() <= thoroughSize)
	if IsDamage(err) {
		return 0, corrupt(err)
	}
	if version > newest {
		return 0, fmt.Errorf("%w: it has format %d, and this version reads up to %d; upgrade Gantry, or choose another path",
			ErrNewer, version, newest)
	}
	return version, err
}

// IsDamage reports whether a query failed because the file is damaged.
func IsDamage(err error) bool {
	cause, ok := errors.AsType[*modernc.Error](err)
	return ok && (cause.Code()&0xff == sqlite3.SQLITE_CORRUPT || cause.Code()&0xff == sqlite3.SQLITE_NOTADB)
}

func checkEveryPage(ctx context.Context, db *sql.DB) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return corrupt(errors.New(strings.Join(strings.Fields(verdict), " ")))
}

func corrupt(cause error) error {
	return fmt.Errorf("%w: %w; restore a backup, or move the file away to start empty", ErrCorrupt, cause)
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func readVersion(ctx context.Context, path string, schema Schema, thorough bool) (version int64, err error) {
	// A read-only connection never folds a log into the file, but it does leave
	// an empty log behind. An immutable one does not, but ignores a log that is there.
	options := "mode=ro"
	if _, err := os.Stat(path + "-wal"); err != nil {
		options += "&immutable=1"
	}
	db, err := openPool(fileURI(path, options), 1)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	// Tables before the mark: a process that is creating the file writes the mark first.
	tables, err := listTables(ctx, db)
	if err != nil {
		return 0, err
	}
	var id int32
	if err := db.QueryRowContext(ctx, "PRAGMA application_id").Scan(&id); err != nil {
		return 0, err
	}
	if blank := id == 0 && len(tables) == 0; !blank && id != schema.ApplicationID {
		return 0, fmt.Errorf("%w, not a %s; choose another path", ErrForeign, schema.Name)
	}
	if slices.Contains(tables, goose.DefaultTablename) {
		query := "SELECT coalesce(max(version_id), 0) FROM " + goose.DefaultTablename
		if err := db.QueryRowContext(ctx, query).Scan(&version); err != nil {
			return 0, err
		}
	}
	if thorough {
		return version, checkEveryPage(ctx, db)
	}
	return version, probe(ctx, db, tables)
}

func listTables(ctx context.Context, db *sql.DB) ([]string, error) {
	rows, err := db.QueryContext(ctx, "SELECT name FROM sqlite_schema WHERE type = 'table'")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err reports what went wrong.
	var tables []string
	for rows.Next() {
		var table string
		if err := rows.Scan(&table); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, rows.Err()
}

// probe walks from the root of each table to its first row.
func probe(ctx context.Context, db *sql.DB, tables []string) error {
	for _, table := range tables {
		quoted := `"` + strings.ReplaceAll(table, `"`, `""`) + `"`
		if _, err := db.ExecContext(ctx, "SELECT 1 FROM "+quoted+" NOT INDEXED LIMIT 1"); err != nil { //nolint:gosec // The name is quoted.
			return err
		}
	}
	return nil
}
