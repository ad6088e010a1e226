package ledger

import (
	"cmp"
	"errors"
	"io"
)

// ErrOutputGone means that a job's output has been deleted.
var ErrOutputGone = errors.New("the result is older than keep.results and has been deleted")

// Output returns a reader of a done job's output, which holds one chunk at a time.
func (l *Ledger) Output(record *Record) (io.Reader, error) {
	reader := &outputReader{ledger: l, seq: cmp.Or(record.JoinedSeq, record.Seq), size: record.OutputSize}
	if reader.size == 0 {
		return reader, nil
	}
	return reader, reader.load()
}

type outputReader struct {
	ledger       *Ledger
	seq          uint64
	loaded, size int64
	chunk        []byte
}

func (r *outputReader) Read(into []byte) (int, error) {
	if len(r.chunk) == 0 {
		if r.loaded >= r.size {
			return 0, io.EOF
		}
		if err := r.load(); err != nil {
			return 0, err
		}
	}
	n := copy(into, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}

func (r *outputReader) load() error {
	found, err := r.ledger.oneRow([]any{&r.chunk}, `SELECT data FROM output WHERE seq = ? AND start_at = ?`, r.seq, r.loaded)
	if err == nil && !found {
		return ErrOutputGone
	}
	r.loaded += int64(len(r.chunk))
	return err
}
