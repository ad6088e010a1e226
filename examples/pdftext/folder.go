package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// file is a PDF for the demo. One that cannot be read has no pages.
type file struct {
	path  string
	pages int
}

// name is the file's name, quoted if it could upset a terminal.
func (f file) name() string {
	name := filepath.Base(f.path)
	if strconv.CanBackquote(name) {
		return name
	}
	return strconv.Quote(name)
}

// findPDFs lists the PDFs in a folder, bad ones included, unless all are bad.
func findPDFs(folder string) ([]file, error) {
	folder = expandHome(folder)
	entries, err := os.ReadDir(folder)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the folder %s: %w", folder, failed.Err)
	}
	var (
		files  []file
		faults []error
	)
	for _, entry := range entries {
		found := file{path: filepath.Join(folder, entry.Name())}
		if !isPDF(found.path) {
			continue
		}
		if doc, err := openDocument(found.path); err != nil {
			faults = append(faults, fmt.Errorf("  %s: %w", found.name(), err))
		} else {
			found.pages = doc.pages
			doc.close()
		}
		files = append(files, found)
	}
	switch len(files) {
	case 0:
		return nil, fmt.Errorf("there is no .pdf file in %s (subfolders are not searched); name no folder to run on samples", folder)
	case len(faults):
		return nil, fmt.Errorf("no PDF in %s can be read:\n%w", folder, errors.Join(faults...))
	}
	return files, nil
}

// isPDF lets a broken link through, so that it is reported.
func isPDF(path string) bool {
	if !strings.EqualFold(filepath.Ext(path), ".pdf") {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

// expandHome does what some shells leave undone in "make demo DIR=~/papers".
func expandHome(path string) string {
	rest, found := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
