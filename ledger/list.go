package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/gantry/gantry"
)

// Filter selects records. A zero field selects all.
type Filter struct {
	State gantry.State
	// Lane is nil for every lane.
	Lane *int
	Key  string
	// Since is the earliest time of sending.
	Since time.Time
	// Error is part of the last error's text.
	Error string
	// Before is a Seq; only earlier records match.
	Before uint64
}

// Matches reports whether the filter selects a record.
func (f *Filter) Matches(r *Record) bool {
	return (f.State == "" || r.State == f.State) && (f.Lane == nil || r.Lane == *f.Lane) && (f.Key == "" || r.Key == f.Key) &&
		!r.Sent.Before(f.Since) && strings.Contains(r.Error, f.Error) && (f.Before == 0 || r.Seq < f.Before)
}

// List returns up to limit records that match, newest first, without checkpoints.
func (l *Ledger) List(filter Filter, limit int) (records []*Record, err error) {
	conditions, args := []string{"1 = 1"}, []any{}
	narrow := func(wanted bool, condition string, value any) {
		if wanted {
			conditions, args = append(conditions, condition), append(args, value)
		}
	}
	// A key narrows more than a state, so its index is the one to use.
	narrow(filter.Key != "", "job_key = ?", filter.Key)
	narrow(filter.Key == "" && filter.State != "", "state = ?", string(filter.State))
	narrow(filter.Before != 0, "seq < ?", filter.Before)
	narrow(!filter.Since.IsZero(), "sent_at >= ?", filter.Since.UnixMicro())
	narrow(filter.Error != "", "error LIKE ? ESCAPE '!'", "%"+likeEscaper.Replace(filter.Error)+"%")
	if filter.Lane != nil {
		narrow(true, "lane + 0 = ?", l.laneIDs[*filter.Lane])
	}
	err = l.eachRecord(func(record *Record) bool {
		// The last word is ours, since databases differ on the letter case of LIKE.
		if filter.Matches(record) {
			record.Checkpoint = nil
			records = append(records, record)
		}
		return len(records) < limit
	}, `SELECT `+recordColumns+` FROM jobs WHERE `+strings.Join(conditions, " AND ")+` ORDER BY seq DESC`, args...)
	return slices.Clip(records), err
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")
