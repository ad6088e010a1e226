package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ledongthuc/pdf"
)

var (
	errEncrypted = errors.New("it is encrypted")
	errDamaged   = errors.New("it is damaged, or not a PDF that this example can read")
	errNoText    = errors.New("it has no text; a scan needs OCR, as in examples/ocr")
)

// document is an open PDF that has text on at least one page.
type document struct {
	file   *os.File
	reader *pdf.Reader
	pages  int
}

func openDocument(path string) (*document, error) {
	file, err := os.Open(filepath.Clean(path))
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("it cannot be opened: %w", failed.Err)
	}
	doc := &document{file: file}
	if err := doc.load(); err != nil {
		doc.close()
		return nil, err
	}
	return doc, nil
}

func (d *document) close() { _ = d.file.Close() } // nothing was written

func (d *document) load() (err error) {
	defer catchDamage(&err)
	info, err := d.file.Stat()
	if err != nil {
		return err
	}
	if d.reader, err = pdf.NewReader(d.file, info.Size()); err != nil {
		// Only the wording tells an unsupported cipher from damage.
		if strings.Contains(err.Error(), "encrypt") {
			return errEncrypted
		}
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	d.pages = d.reader.NumPage()
	for page := 1; page <= d.pages; page++ {
		if text, err := d.text(page); err != nil || text != "" {
			return err
		}
	}
	return errNoText
}

// text returns the text of a page, counted from 1.
func (d *document) text(number int) (text string, err error) {
	defer catchDamage(&err)
	page := d.reader.Page(number)
	if page.V.IsNull() {
		return "", fmt.Errorf("%w (page %d is missing)", errDamaged, number)
	}
	return pageText(page), nil
}

// catchDamage makes an error of a panic, which is how the library reports most damage.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w (%.80v)", errDamaged, cause)
	}
}
