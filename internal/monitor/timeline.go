package monitor

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
)

const (
	// Slots is how many slots, from the first, have a timeline.
	Slots       = 32
	maxSegments = 500
	maxMarks    = 200
	// Runs of a lane that are quicker than quickRun are drawn as one, of up to quickBlock.
	quickRun   = 100 * time.Millisecond
	quickBlock = time.Second
)

// Segment is a time for which a slot was running or closed.
type Segment struct {
	// ID stays the same while the segment grows.
	ID uint64 `json:"id"`
	// Slot counts from 1.
	Slot int `json:"slot"`
	// Lane is empty for a closed slot.
	Lane string `json:"lane,omitempty"`
	// Jobs counts a batch or a string of quick jobs, of which JobID is the first.
	JobID string    `json:"job_id,omitempty"`
	Jobs  int       `json:"jobs,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	// Resumed is true if the job has run before.
	Resumed bool `json:"resumed,omitempty"`
	// Ending is the kind of event that ended it.
	Ending gantry.EventKind `json:"ending,omitempty"`
	// Marks are its last checkpoints or ends of slices.
	Marks []time.Time `json:"marks,omitempty"`
}

type timeline struct {
	slots  [Slots]track
	lastID uint64
}

type track struct {
	ended []Segment
	// open has an ID while the slot is in use.
	open Segment
}

func (t *timeline) observe(event *gantry.Event) {
	// A job that was frozen may have moved to another slot.
	at := event.Slot - 1
	if at < 0 || at >= Slots || t.slots[at].open.JobID != event.JobID {
		if event.Kind == gantry.JobCheckpoint || (event.Slot > 0 && event.Kind != gantry.JobStarted && event.JobID != "") {
			for i := range t.slots {
				if t.slots[i].open.JobID == event.JobID {
					at = i
				}
			}
		}
	}
	if at < 0 || at >= Slots {
		return
	}
	switch track := &t.slots[at]; {
	case event.Kind == gantry.JobStarted && track.open.Lane != "" && track.open.Start.Equal(event.Time):
		track.open.Jobs++
	case event.Kind == gantry.JobStarted || event.Kind == gantry.JobThawed || event.Kind == gantry.SlotClosed:
		track.end(event.Time, gantry.SlotOpened) // a closed slot goes back to the job whose task it has
		t.lastID++
		track.open = Segment{ID: t.lastID, Slot: at + 1, Lane: event.Lane, JobID: event.JobID, Start: event.Time}
		if event.JobID != "" {
			track.open.Jobs, track.open.Resumed = 1, event.Waited == 0
		}
	case track.open.JobID != event.JobID || event.Kind == gantry.JobStuck:
	case event.Kind == gantry.JobCheckpoint:
		track.open.Marks = append(track.open.Marks[max(len(track.open.Marks)-maxMarks+1, 0):], event.Time)
	default:
		track.end(event.Time, event.Kind)
	}
}

func (t *track) end(at time.Time, kind gantry.EventKind) {
	ended := &t.open
	if ended.ID == 0 {
		return
	}
	ended.End, ended.Ending = at, kind
	if last := len(t.ended) - 1; last >= 0 && t.ended[last].absorbs(ended) {
		t.ended[last].End, t.ended[last].Jobs = at, t.ended[last].Jobs+ended.Jobs
	} else {
		t.ended = append(t.ended[max(len(t.ended)-maxSegments+1, 0):], *ended)
	}
	t.open = Segment{}
}

func (s *Segment) absorbs(next *Segment) bool {
	return s.Lane == next.Lane && s.Ending == next.Ending && next.End.Sub(s.End) < quickRun && next.End.Sub(s.Start) < quickBlock
}

// Timeline returns the segments that had not ended before a time.
func (m *Monitor) Timeline(since time.Time) []Segment {
	m.mu.Lock()
	defer m.mu.Unlock()
	segments := []Segment{}
	for i := range m.timeline.slots {
		track := &m.timeline.slots[i]
		first, _ := slices.BinarySearchFunc(track.ended, since, func(s Segment, at time.Time) int { return s.End.Compare(at) })
		if segments = append(segments, track.ended[first:]...); track.open.ID != 0 {
			segments = append(segments, track.open)
		}
	}
	return segments
}
