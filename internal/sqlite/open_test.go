package sqlite_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry/internal/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func schemaAt(version int) sqlite.Schema {
	steps := []string{
		`CREATE TABLE notes (id INTEGER PRIMARY KEY, text BLOB, parent REFERENCES notes DEFERRABLE INITIALLY DEFERRED);`,
		`ALTER TABLE notes ADD COLUMN author TEXT;`,
	}
	files := fstest.MapFS{}
	for i, step := range steps[:version] {
		files[strconv.Itoa(i+1)+"_step.sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + step)}
	}
	return sqlite.Schema{Name: "notebook", ApplicationID: 7, Migrations: files}
}

func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "notes.db") }

func open(tb testing.TB, path string, schema sqlite.Schema) *sqlite.DB {
	tb.Helper()
	db, err := sqlite.Open(tb.Context(), path, schema)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, db.Close()) })
	return db
}

func exec(tb testing.TB, db *sql.DB, query string) {
	tb.Helper()
	_, err := db.ExecContext(tb.Context(), query)
	require.NoError(tb, err)
}

func queryText(t *testing.T, db *sql.DB, query string) (text string) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&text))
	return text
}

func TestOpenTakesAnyPathAndKeepsItPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither such names nor modes")
	}
	t.Chdir(t.TempDir())
	for _, path := range []string{"a b/c d.db", "a?mode=ro&b=1", "#x", "100%41%", "数据/größe", ":memory:", "file:x"} {
		db := open(t, path, schemaAt(1))
		exec(t, db.Writer, `INSERT INTO notes (text) VALUES ('hello')`)
		assert.Equal(t, "hello", queryText(t, db.Reader, `SELECT text FROM notes`))
		for _, suffix := range []string{"", "-wal", "-shm", "-lock"} {
			info, err := os.Stat(path + suffix)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode(), path+suffix)
		}
	}
}

func TestWriterIsDurableAndReadersDoNotWait(t *testing.T) {
	db := open(t, tempPath(t), schemaAt(1))
	assert.Equal(t, "wal", queryText(t, db.Writer, `PRAGMA journal_mode`))
	assert.Equal(t, "2", queryText(t, db.Writer, `PRAGMA synchronous`))
	_, err := db.Reader.ExecContext(t.Context(), `DELETE FROM notes`)
	require.ErrorContains(t, err, "readonly")

	exec(t, db.Writer, `BEGIN IMMEDIATE; INSERT INTO notes DEFAULT VALUES`)
	assert.Equal(t, "0", queryText(t, db.Reader, `SELECT count(*) FROM notes`))
}

func TestOpenMigratesAnOlderFile(t *testing.T) {
	path := tempPath(t)
	old := open(t, path, schemaAt(1))
	exec(t, old.Writer, `INSERT INTO notes (text) VALUES ('kept')`)
	require.NoError(t, old.Close())
	assert.Equal(t, "kept", queryText(t, open(t, path, schemaAt(2)).Reader, `SELECT text FROM notes WHERE author IS NULL`))
}

func TestManyCreateOneFileAtOnce(t *testing.T) {
	path := tempPath(t)
	var opening sync.WaitGroup
	for range 8 {
		opening.Go(func() {
			if db, err := sqlite.Open(t.Context(), path, schemaAt(2)); assert.NoError(t, err) {
				assert.NoError(t, db.Close())
			}
		})
	}
	opening.Wait()
}

func TestOpenRefusesAndLeavesUntouched(t *testing.T) {
	made := func(schema sqlite.Schema) []byte {
		path := tempPath(t)
		db := open(t, path, schema)
		exec(t, db.Writer, `INSERT INTO notes (text) VALUES (zeroblob(50000))`)
		require.NoError(t, db.Close())
		return readFolder(t, filepath.Dir(path))["notes.db"]
	}
	plain := func(script string) []byte {
		path := tempPath(t)
		db, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		exec(t, db, script)
		require.NoError(t, db.Close())
		return readFolder(t, filepath.Dir(path))["notes.db"]
	}
	good, otherKind := made(schemaAt(1)), schemaAt(1)
	otherKind.ApplicationID++
	const page = 4096
	for name, test := range map[string]struct {
		content []byte
		want    error
	}{
		"one byte":       {[]byte("\n"), sqlite.ErrCorrupt},
		"text":           {bytes.Repeat([]byte("not a database\n"), 1000), sqlite.ErrCorrupt},
		"truncated":      {good[:len(good)-page], sqlite.ErrCorrupt},
		"zeroed tables":  {append(good[:page:page], make([]byte, len(good)-page)...), sqlite.ErrCorrupt},
		"foreign":        {plain(`CREATE TABLE users (name)`), sqlite.ErrForeign},
		"foreign in WAL": {plain(`PRAGMA journal_mode = WAL; CREATE TABLE users (name)`), sqlite.ErrForeign},
		"another kind":   {made(otherKind), sqlite.ErrForeign},
		"newer":          {made(schemaAt(2)), sqlite.ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			require.NoError(t, os.WriteFile(path, test.content, 0o600))
			_, err := sqlite.Open(t.Context(), path, schemaAt(1))
			require.ErrorIs(t, err, test.want)
			require.ErrorContains(t, err, path)
			assert.Equal(t, map[string][]byte{"notes.db": test.content}, readFolder(t, filepath.Dir(path)))
		})
	}
}

func TestOpenReadsTheLogThatACrashLeft(t *testing.T) {
	source, path := tempPath(t), tempPath(t)
	exec(t, open(t, source, schemaAt(2)).Writer, `INSERT INTO notes (text) VALUES ('logged')`)
	crashed := readFolder(t, filepath.Dir(source))
	for _, suffix := range []string{"", "-wal"} {
		require.NoError(t, os.WriteFile(path+suffix, crashed["notes.db"+suffix], 0o600))
	}

	_, err := sqlite.Open(t.Context(), path, schemaAt(1))
	require.ErrorIs(t, err, sqlite.ErrNewer)
	after := readFolder(t, filepath.Dir(path))
	assert.Equal(t, crashed["notes.db"], after["notes.db"])
	assert.Equal(t, crashed["notes.db-wal"], after["notes.db-wal"])
	assert.Equal(t, "logged", queryText(t, open(t, path, schemaAt(2)).Reader, `SELECT text FROM notes`))
}

func TestOpenRefusesWhatIsNoFile(t *testing.T) {
	for _, path := range []string{"", t.TempDir()} {
		_, err := sqlite.Open(t.Context(), path, schemaAt(1))
		require.ErrorContains(t, err, "name a file")
	}
}

func readFolder(t *testing.T, folder string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(folder, entry.Name()))
		require.NoError(t, err)
	}
	return files
}
