package main

import (
	"testing"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPageTextKeepsWordsAndLinesApart(t *testing.T) {
	for name, test := range map[string]struct{ operators, want string }{
		"gaps for spaces":   {"[(tw)27(o)-333(words)]TJ", "two words"},
		"a move per letter": {"(o)Tj 5 0 Td (n)Tj 5 0 Td (e)Tj", "one"},
		"a change of font":  {"(plain)Tj /F2 9 Tf 30 0 Td (bold)Tj", "plain bold"},
		"lines":             {"(a)Tj 0 -12 Td (b)Tj T* (c)Tj (d)' 1 0 0 1 9 9 Tm (e)Tj", "a\nb\nc\nd\ne"},
	} {
		t.Run(name, func(t *testing.T) {
			source := fpdf.New("P", "mm", "A4", "")
			source.AddPage()
			source.RawWriteStr("BT 50 700 Td " + test.operators + " ET")
			doc, err := openDocument(save(t, t.TempDir(), "page.pdf", source))
			require.NoError(t, err)
			defer doc.close()

			text, err := doc.text(1)
			require.NoError(t, err)
			assert.Equal(t, test.want, text)
		})
	}
}
