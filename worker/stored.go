package worker

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

// receiptName is the file that shows a download's folder to be complete.
const receiptName = "receipt.json"

type receipt struct {
	// Name is the server's name for the file, and File that on disk.
	Name   string `json:"name"`
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
}

// storeDownload writes a body into a folder of its own. No text of the
// message's reaches the file's path, but for a plain extension.
func storeDownload(folder, name string, body io.Reader, limit config.Size) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return diskFault(err)
	}
	file, err := os.CreateTemp(folder, "")
	if err != nil {
		return diskFault(err)
	}
	defer func() { _ = file.Close() }() // Sync reports what went wrong.

	digest, disk := sha256.New(), &stickyWriter{to: file}
	size, err := io.Copy(io.MultiWriter(disk, digest), io.LimitReader(body, int64(limit)+1))
	switch {
	case disk.err != nil:
		return diskFault(disk.err)
	case err != nil:
		return fmt.Errorf("%w: the download broke off: %w", gantry.ErrInput, withoutURL(err))
	}
	if err := checkSize(size, limit); err != nil {
		return err
	}
	described := describe(template.File{Content: io.NewSectionReader(file, 0, size)}, cmp.Or(name, "input"))
	done := receipt{Name: name, File: "input" + extensionOf(described.Name), SHA256: hex.EncodeToString(digest.Sum(nil))}
	text, _ := json.Marshal(done) // It has only plain fields.
	if err = errors.Join(file.Sync(), file.Close()); err == nil {
		err = errors.Join(os.Rename(file.Name(), filepath.Join(folder, done.File)), os.WriteFile(filepath.Join(folder, receiptName), text, 0o600))
	}
	if err != nil {
		return diskFault(err)
	}
	return nil
}

func openDownload(folder string) (opened input, err error) {
	defer func() {
		if err != nil {
			err = gantry.Snooze(0) // The folder is removed, and the file fetched again.
		}
	}()
	var done receipt
	text, err := os.ReadFile(filepath.Join(folder, receiptName)) //nolint:gosec // The folder is the engine's own.
	if err == nil {
		err = json.Unmarshal(text, &done)
	}
	if err != nil {
		return opened, err
	}
	path, err := filepath.Abs(filepath.Join(folder, done.File))
	if err != nil {
		return opened, err
	}
	file, err := os.Open(path) //nolint:gosec // The folder is the engine's own.
	if err != nil {
		return opened, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return opened, errors.Join(err, file.Close())
	}
	opened.File = template.File{Name: done.Name, Path: path, Content: io.NewSectionReader(file, 0, size)}
	opened.version, opened.close = done.SHA256, func() { _ = file.Close() } // It was only read.
	return opened, nil
}

// stickyWriter remembers an error, so that a copy's two sides can be told apart.
type stickyWriter struct {
	to  io.Writer
	err error
}

func (w *stickyWriter) Write(data []byte) (written int, err error) {
	written, err = w.to.Write(data)
	w.err = cmp.Or(w.err, err)
	return written, err
}
