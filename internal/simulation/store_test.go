package simulation

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/ledger"
)

// store models the ledger, many times faster. Its rows hang on the jobs.
type store struct {
	*world
	state ledger.Engine
	bySeq map[uint64]*row
	// sql is set on the seeds that run on the real ledger too.
	sql *ledger.Ledger
}

type row struct {
	ledger.Record
	message *broker.Message
	output  []ledger.Chunk
}

func newStore(w *world) *store {
	s := &store{world: w, bySeq: map[uint64]*row{}}
	if w.plan.sql {
		s.openSQL()
	}
	return s
}

func (s *store) mayHave(id string) bool { return s.byID[id].row != nil || s.chance(s.plan.falseAlarms) }

func (s *store) start() ledger.Start {
	start := ledger.Start{Engine: s.state}
	for range s.plan.settings.Lanes {
		start.Counts = append(start.Counts, map[gantry.State]int{})
	}
	for seq, r := range s.bySeq {
		start.LastSeq = max(start.LastSeq, seq)
		start.Counts[r.Lane][r.State]++
	}
	if s.sql != nil {
		return s.startSQL(start)
	}
	return start
}

func (s *store) write(commit *ledger.Commit) {
	if commit.Engine != nil {
		s.log("ledger: engine %+v", *commit.Engine)
		s.state = *commit.Engine
	}
	if s.sql != nil {
		s.writeSQL(commit)
	}
	for i := range commit.Changes {
		s.change(&commit.Changes[i])
	}
	for i := range commit.Changes {
		s.checkRecord(s.byID[commit.Changes[i].ID])
	}
}

func (s *store) change(change *ledger.Change) {
	j := s.byID[change.ID]
	if s.trace != nil {
		s.log("ledger: %s is %s in lane%d, %d leases, attend %s", j.id, change.State, change.Lane, len(change.Leases), when(change.Attend))
	}
	switch {
	case j.row == nil && s.bySeq[change.Seq] == nil:
		j.row = &row{Record: change.Record}
		s.bySeq[change.Seq] = j.row
	case change.New || j.row != s.bySeq[change.Seq]:
		s.fail(notRepeated, "%s gets a second record, or another job's", j.id)
	}
	r := j.row
	if redelivers := r.State.Ended() && change.Succeeded() && r.State != change.State; redelivers || change.Replays > r.Replays {
		j.replayedAt, j.reported = s.now, nil
	}
	r.Record = detach(&change.Record)
	r.Sent, r.Ended, r.Attend = r.Sent.Truncate(time.Microsecond), r.Ended.Truncate(time.Microsecond), r.Attend.Truncate(time.Microsecond)
	if r.message = cmp.Or(change.Message, r.message); r.State == gantry.StateDone {
		r.message = nil
	}
	for _, chunk := range change.Output {
		r.output = slices.DeleteFunc(r.output, func(old ledger.Chunk) bool { return old.Start >= chunk.Start })
		r.output = append(r.output, ledger.Chunk{Start: chunk.Start, Data: bytes.Clone(chunk.Data)})
	}
}

func detach(record *ledger.Record) ledger.Record {
	detached := *record
	detached.Leases, detached.History, detached.Checkpoint = slices.Clone(record.Leases), slices.Clone(record.History), bytes.Clone(record.Checkpoint)
	detached.Parts = slices.Clone(record.Parts)
	return detached
}

func (r *row) read() *ledger.Record {
	if r == nil {
		return nil
	}
	return new(detach(&r.Record))
}

func (s *store) read(query *ledger.Query) *ledger.Found {
	found := &ledger.Found{}
	for _, ref := range query.Jobs {
		found.Jobs = append(found.Jobs, s.byID[ref.ID].row.read())
	}
	for _, seq := range query.Messages {
		answer := ledger.Stored{Damage: errors.New("the ledger lacks the message")}
		if r := s.bySeq[seq]; r != nil && r.message != nil {
			answer = ledger.Stored{Message: new(*r.message)}
			answer.Message.ID = ""
		}
		found.Messages = append(found.Messages, answer)
	}
	for _, key := range query.Keys {
		found.Keys = append(found.Keys, s.holders(key))
	}
	for _, scan := range query.Scans {
		found.Pages = append(found.Pages, s.scan(scan))
	}
	if s.sql != nil {
		return s.readSQL(query, found)
	}
	return found
}

func (s *store) lastDone(key string) (last *row) {
	for _, j := range s.jobs {
		if r := j.row; r != nil && r.Key == key && r.State == gantry.StateDone && r.Joined == "" && (last == nil || r.Ended.After(last.Ended)) {
			last = r
		}
	}
	return last
}

func (s *store) holders(key string) (holders ledger.Holders) {
	var open []*row
	for _, j := range s.jobs {
		if r := j.row; r != nil && r.Key == key && r.Joined == "" && !r.State.Ended() {
			open = append(open, r)
		}
	}
	slices.SortFunc(open, func(a, b *row) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, r := range open[:min(len(open), sqlKeyRows)] {
		if r.Succeeded() {
			holders.Done = r.read()
			return holders
		}
		if holders.Begun == nil && r.Started && !r.WorkOver() {
			holders.Begun = r.read()
		}
	}
	holders.Done = s.lastDone(key).read()
	return holders
}

func (s *store) scan(scan ledger.Scan) (page ledger.Page) {
	var places []ledger.Place
	for _, j := range s.jobs {
		if j.row != nil && j.row.Lane == scan.Lane {
			if place, on := j.row.PlaceOn(scan.Shelf); on && !place.Before(scan.From) {
				places = append(places, place)
			}
		}
	}
	slices.SortFunc(places, func(a, b ledger.Place) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Seq, b.Seq)) })
	for _, place := range places {
		if full := len(page.Records) == s.plan.pageSize; full || place.At > scan.Until.UnixMicro() {
			if full && s.sql != nil {
				s.reach("a page of the SQL ledger is full")
			}
			page.Next = &place
			break
		}
		page.Records = append(page.Records, s.bySeq[place.Seq].read())
	}
	return page
}

// output returns a job's output up to its checkpoint or end, or up to a gap.
func (s *store) output(record *ledger.Record) (output []byte) {
	if r := s.bySeq[cmp.Or(record.JoinedSeq, record.Seq)]; r != nil {
		for _, chunk := range r.output {
			if size := int64(len(output)); chunk.Start == size && size < record.OutputSize {
				output = append(output, chunk.Data...)
			}
		}
	}
	if s.sql != nil && record.Succeeded() {
		s.compareOutput(record, output)
	}
	return output
}
