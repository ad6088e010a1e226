package ledger

import "path/filepath"

// reserve is the room that a rescue leaves for results, checkpoints and other programs.
const reserve = 1 << 30

// LowOnSpace reports whether the ledger's disk is down to its reserve.
func (l *Ledger) LowOnSpace() bool {
	if l.path == "" {
		return false
	}
	free, err := freeBytes(filepath.Dir(l.path))
	return err != nil || free < reserve
}
