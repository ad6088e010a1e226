package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gantry/gantry"
)

// table lines up rows for people. Every cell is made printable.
type table struct{ columns *tabwriter.Writer }

func newTable(output io.Writer) table { return table{tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)} }

// row shows an empty cell as "-", so that tools such as awk count the same columns.
func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(printable(cellText(cell)), "-")
	}
	fmt.Fprintln(t.columns, strings.Join(texts, "\t"))
}

// list writes rows under their headings. It leaves out an optional column that is empty all the way down.
func (t table) list(fixed, optional []string, rows [][]any) {
	lines := make([][]any, len(rows)+1)
	for column, heading := range slices.Concat(fixed, optional) {
		if column < len(fixed) || slices.ContainsFunc(rows, func(row []any) bool { return cellText(row[column]) != "" }) {
			lines[0] = append(lines[0], heading)
			for i, row := range rows {
				lines[i+1] = append(lines[i+1], row[column])
			}
		}
	}
	for _, line := range lines {
		t.row(line...)
	}
}

// fact is a row of a name and a value, left out if there is no value.
func (t table) fact(name string, value any) {
	if cellText(value) != "" {
		t.row(name, value)
	}
}

// gap ends one set of columns, and starts another after a blank line.
func (t table) gap() { fmt.Fprintln(t.columns) }

func (t table) flush() error { return t.columns.Flush() }

func cellText(cell any) string {
	switch cell := cell.(type) {
	case time.Time:
		if cell.IsZero() {
			return ""
		}
		return cell.Local().Format(time.RFC3339)
	case gantry.Progress:
		if cell == (gantry.Progress{}) {
			return ""
		}
		return fmt.Sprintf("%d/%d", cell.Done, cell.Total)
	default:
		return fmt.Sprint(cell)
	}
}

// shortened cuts text to a number of characters.
func shortened(text string, limit int) string {
	if characters := []rune(text); len(characters) > limit {
		return string(characters[:limit-len("...")]) + "..."
	}
	return text
}

// age writes a duration to the second.
func age(waited time.Duration) string { return max(waited, 0).Round(time.Second).String() }

// counted writes "1 job" or "2 jobs".
func counted(jobs int) string {
	if jobs == 1 {
		return "1 job"
	}
	return fmt.Sprintf("%d jobs", jobs)
}
