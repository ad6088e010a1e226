package ledger

import (
	"time"

	"github.com/gantry/gantry"
)

// Record is all that the ledger knows of a job, but for its message and output.
// Lanes are given by their index in the settings.
type Record struct {
	// Seq identifies the record, and gives the job's place in its lane.
	Seq uint64
	ID  string
	// Origin received the message and owns its leases; Lane runs the job. They
	// differ after a promotion.
	Origin, Lane int
	State        gantry.State
	Key          string
	// Joined is the id of the job with the same key that did this one's work.
	Joined string
	Sent   time.Time
	Ended  time.Time
	// Attend is when a lease or the expiry next needs the engine, or zero.
	Attend time.Time
	// HasOutput is true while the ledger holds output of this job.
	HasOutput  bool
	Error      string
	Checkpoint []byte
	Detail
}

// Detail is the part of a [Record] that no query looks at. It is stored as JSON,
// so its tags are part of the format.
type Detail struct {
	Due     time.Time `json:"due,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Tenant is the job's key for fairness.
	Tenant string `json:"tenant,omitempty"`
	// Sequence is set if the job must keep its order with others, and After is the id of the one that it waits for.
	Sequence string `json:"sequence,omitempty"`
	After    string `json:"after,omitempty"`
	// Reopened is true if a command has come after its end, which gives it no place in its sequence again.
	Reopened bool `json:"reopened,omitempty"`
	// Priority is the message's own, on a PRIORITY topic.
	Priority int `json:"priority,omitempty"`
	// Started is true once the job has had a slot.
	Started  bool `json:"started,omitempty"`
	Failures int  `json:"failures,omitempty"`
	// Overcome counts the failures before the last finished slice, which no longer count against the job.
	Overcome int `json:"overcome,omitempty"`
	Replays  int `json:"replays,omitempty"`
	// Crashes counts the engine's deaths in a row while this job was running.
	Crashes    int  `json:"crashes,omitempty"`
	Cancelling bool `json:"cancelling,omitempty"`
	// Buried is true once the broker's dead-letter topic has its copy.
	Buried bool `json:"buried,omitempty"`
	// BodySize is 0 for a job whose message was damaged or has not arrived.
	BodySize int `json:"body_size,omitempty"`
	// OutputSize is the length of the output up to the checkpoint, or the end.
	OutputSize int64 `json:"output_size,omitempty"`
	// JoinedSeq is the record of the job that Joined names.
	JoinedSeq uint64          `json:"joined_seq,omitempty"`
	Progress  gantry.Progress `json:"progress,omitzero"`
	Leases    []Lease         `json:"leases,omitempty"`
	History   []Entry         `json:"history,omitempty"`
	// Parts holds where each slice's output ends.
	Parts    []int64  `json:"parts,omitempty"`
	Task     Task     `json:"task,omitzero"`
	Delivery Delivery `json:"delivery,omitzero"`
}

// Task says where a worker has a task of the job, whose id is in the checkpoint.
type Task struct {
	Exists bool   `json:"exists,omitempty"`
	Target string `json:"target,omitempty"`
	// Watched is true while the task fills a slot that the job holds. Only
	// [Engine.Watchers] says whether that still held when an engine ended.
	Watched bool `json:"watched,omitempty"`
}

// Delivery is how far the report of a job's end has come.
type Delivery struct {
	// Ending is the state that is reported, and that the job takes afterwards.
	Ending gantry.State `json:"ending,omitempty"`
	// Worked is true if the work succeeded, whatever becomes of the delivery.
	Worked   bool   `json:"worked,omitempty"`
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"error,omitempty"`
}

// Succeeded reports whether the job is done, or will be once that is delivered.
func (r *Record) Succeeded() bool {
	return r.State == gantry.StateDone || (r.State == gantry.StateDelivering && r.Delivery.Ending == gantry.StateDone)
}

// WorkOver reports whether the job has ended, or has only its delivery left.
func (r *Record) WorkOver() bool { return r.State.Ended() || r.State == gantry.StateDelivering }

// WaitingSince returns when the job was sent or, if that is later, due.
func (r *Record) WaitingSince() time.Time {
	if r.Due.After(r.Sent) {
		return r.Due
	}
	return r.Sent
}

// HasResult reports whether all the job's own output is still there, which may be none.
func (r *Record) HasResult() bool { return r.Joined == "" && (r.OutputSize == 0 || r.HasOutput) }

// Lease is a hold on the job's message at the broker.
type Lease struct {
	Handle string `json:"handle"`
	// First is the handle of the receipt, if it is not Handle.
	First   string    `json:"first,omitempty"`
	Expires time.Time `json:"expires"`
	RenewAt time.Time `json:"renew_at"`
	// Last is true if the broker would dead-letter the message rather than deliver it again.
	Last bool `json:"last,omitempty"`
}

// Entry is one line of a job's history.
type Entry struct {
	Time    time.Time        `json:"time"`
	Event   gantry.EventKind `json:"event"`
	Attempt int              `json:"attempt,omitempty"`
	Error   string           `json:"error,omitempty"`
}

// Shelf is an order in which a lane's records are read.
type Shelf int

// The shelves.
const (
	// Backlog holds the jobs that are due, oldest first.
	Backlog Shelf = iota
	// Timers holds the jobs that wait for a time, soonest first.
	Timers
	// Chores holds the jobs with a lease or an expiry, by when it needs attention.
	Chores

	// Shelves is their number.
	Shelves = 3
)

// Place is a position on a shelf.
type Place struct {
	// At is in Unix microseconds, and 0 on the Backlog.
	At  int64
	Seq uint64
}

// Before reports whether p comes first.
func (p Place) Before(other Place) bool {
	return p.At < other.At || (p.At == other.At && p.Seq < other.Seq)
}

// PlaceOn returns the record's place on a shelf, if it is on that one.
func (r *Record) PlaceOn(shelf Shelf) (Place, bool) {
	timed := r.State == gantry.StateDelayed || r.State == gantry.StateRetrying || r.State == gantry.StateDelivering
	switch shelf {
	case Backlog:
		return Place{Seq: r.Seq}, !timed && !r.State.Ended()
	case Timers:
		return Place{At: max(r.Due.UnixMicro(), 1), Seq: r.Seq}, timed
	default:
		return Place{At: max(r.Attend.UnixMicro(), 1), Seq: r.Seq}, !r.Attend.IsZero()
	}
}
