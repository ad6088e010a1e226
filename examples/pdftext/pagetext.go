package main

import (
	"strings"

	"github.com/ledongthuc/pdf"
)

// wordGap is the least gap that parts two words, in thousandths of the font's size.
const wordGap = 150

// pageText follows a page's drawing operators. The library's GetPlainText runs
// words together where spaces are drawn as gaps, as in every PDF from TeX.
func pageText(page pdf.Page) string {
	contents := page.V.Key("Contents")
	if contents.IsNull() {
		return ""
	}
	t := &typist{page: page, encodings: map[string]pdf.TextEncoding{}}
	pdf.Interpret(contents, func(stack *pdf.Stack, operator string) {
		operands := make([]pdf.Value, stack.Len())
		for i := len(operands) - 1; i >= 0; i-- {
			operands[i] = stack.Pop()
		}
		t.apply(operator, operands)
		t.previous = operator
	})
	return strings.TrimSpace(strings.ToValidUTF8(t.text.String(), "\uFFFD"))
}

// typist turns drawing operators into lines of text.
type typist struct {
	page      pdf.Page
	encodings map[string]pdf.TextEncoding
	encoding  pdf.TextEncoding
	previous  string
	// height is where the pen is, and lineHeight where it last wrote.
	height, lineHeight float64
	text               strings.Builder
}

func (t *typist) apply(operator string, operands []pdf.Value) {
	switch operator {
	case "BT":
		t.height = 0
	case "Tf":
		t.setFont(operands[0].Name())
	case "Tm":
		t.height = operands[5].Float64()
	case "Td", "TD":
		t.height += operands[1].Float64()
		// Some programs move before every letter, so a move parts words only at a change of font.
		if t.previous == "Tf" && t.height == t.lineHeight {
			t.text.WriteByte(' ')
		}
	case "T*":
		t.height--
	case "'", `"`:
		t.height--
		t.write(operands[len(operands)-1])
	case "Tj":
		t.write(operands[0])
	case "TJ":
		for i := range operands[0].Len() {
			if piece := operands[0].Index(i); piece.Kind() == pdf.String {
				t.write(piece)
			} else if piece.Float64() < -wordGap {
				t.text.WriteByte(' ')
			}
		}
	}
}

func (t *typist) setFont(name string) {
	if t.encodings[name] == nil {
		font := t.page.Font(name)
		t.encodings[name] = font.Encoder()
	}
	t.encoding = t.encodings[name]
}

func (t *typist) write(piece pdf.Value) {
	if t.height != t.lineHeight {
		t.text.WriteByte('\n')
		t.lineHeight = t.height
	}
	text := piece.RawString()
	if t.encoding != nil {
		text = t.encoding.Decode(text)
	}
	// A form feed in the output means the end of a page.
	t.text.WriteString(strings.ReplaceAll(text, "\f", "\uFFFD"))
}
