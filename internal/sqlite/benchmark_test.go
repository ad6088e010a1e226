package sqlite_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/internal/sqlite"
)

// BenchmarkStatement compares the ways to run one small query.
func BenchmarkStatement(b *testing.B) {
	const query = `SELECT id FROM notes WHERE id >= ? AND parent IS NULL ORDER BY id LIMIT `
	db := open(b, tempPath(b), schemaAt(1))
	exec(b, db.Writer, `INSERT INTO notes (id) VALUES (5)`)
	prepare := func(query string) *sql.Stmt {
		statement, err := db.Writer.PrepareContext(b.Context(), query)
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, statement.Close()) })
		return statement
	}
	constant, parameter, background := prepare(query+"2"), prepare(query+"?"), context.Background()
	limit := 2
	for name, run := range map[string]func() *sql.Row{
		"unprepared":      func() *sql.Row { return db.Writer.QueryRowContext(background, query+"2", 5) },
		"prepared":        func() *sql.Row { return constant.QueryRowContext(background, 5) },
		"cancellable":     func() *sql.Row { return constant.QueryRowContext(b.Context(), 5) },
		"limit parameter": func() *sql.Row { return parameter.QueryRowContext(background, 5, 2) },
		"changing limit":  func() *sql.Row { limit ^= 1; return parameter.QueryRowContext(background, 5, limit) },
	} {
		b.Run(name, func(b *testing.B) {
			var id int
			for b.Loop() {
				if err := run().Scan(&id); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkOpenOneGigabyte(b *testing.B) {
	path := tempPath(b)
	db := open(b, path, schemaAt(1))
	for range 16 {
		exec(b, db.Writer, `
			WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 16384)
			INSERT INTO notes (text) SELECT zeroblob(4000) FROM n`)
	}
	require.NoError(b, db.Close())
	for b.Loop() {
		db, err := sqlite.Open(b.Context(), path, schemaAt(1))
		require.NoError(b, err)
		require.NoError(b, db.Close())
	}
}
