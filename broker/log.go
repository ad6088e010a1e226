package broker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry/gantry/config"
)

// Log is one topic, read by offset and without leases. Package pull makes a
// reader of it. It is for one goroutine.
type Log interface {
	// Locate returns where a start lies in every queue.
	Locate(ctx context.Context, start config.Start) (Offsets, error)
	// Fetch returns the next few messages of a queue, and does not wait for any.
	Fetch(ctx context.Context, request Fetch) (Page, error)
	// Committed returns the offsets that a reader's group has. It refuses a group
	// that is seen to receive by lease, which a commit would make skip or repeat.
	Committed(ctx context.Context, group string) (Offsets, error)
	// Commit stores offsets of a reader's group.
	Commit(ctx context.Context, group string, offsets Offsets) error
	// Move makes a lane's group go on from the offsets, and leaves its other queues
	// alone. What the group has received and not acknowledged is still its own, but a FIFO
	// group gets all from the offsets on anew, in order.
	Move(ctx context.Context, lane config.Lane, to Offsets, dryRun bool) (Moved, error)
	// Close ends every connection.
	Close() error
}

// Queue is one part of a topic, within which offsets rise. The embedded broker has one.
type Queue struct {
	// Source is the name of the broker.
	Source string
	ID     int
}

// String gives a form such as "broker-a/3".
func (q Queue) String() string { return q.Source + "/" + strconv.Itoa(q.ID) }

// MarshalText writes the form of [Queue.String], so that [Offsets] can be kept as JSON.
func (q Queue) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText reads the form of [Queue.String].
func (q *Queue) UnmarshalText(text []byte) error {
	slash := strings.LastIndexByte(string(text), '/')
	id, err := strconv.Atoi(string(text[slash+1:]))
	if slash < 1 || err != nil || id < 0 {
		return fmt.Errorf("%.64q is not a queue; write the broker's name and the queue's number, as in broker-a/0", text)
	}
	*q = Queue{string(text[:slash]), id}
	return nil
}

// Offsets holds, for each queue, the offset that is read next.
type Offsets map[Queue]int64

// Queues lists the queues in order.
func (o Offsets) Queues() []Queue {
	return slices.SortedFunc(maps.Keys(o), func(a, b Queue) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
	})
}

// Entry is a message at its place in a topic. Its ID is the id of its job.
type Entry struct {
	Message
	Queue Queue
	// Offset rises within the queue. On the embedded broker it has gaps.
	Offset int64
	// Damage says why the body is missing: it was corrupt, or too large.
	Damage error
}

// Fetch asks for the messages at and after an offset.
type Fetch struct {
	Queue  Queue
	Offset int64
	// Group is the reader's, or empty. Its offsets do not change.
	Group string
	// Tag lets the broker leave out messages that this tag expression does not select.
	Tag string
}

// Page is the answer to a [Fetch].
type Page struct {
	Entries []Entry
	// Next is the offset to go on from. It is the one asked for if nothing more can be read now.
	Next int64
}

// Moved is the outcome of [Log.Move].
type Moved struct {
	Queues []Move
	// FIFO is true if the group keeps the order of message groups.
	FIFO bool
}

// Move is what changes for a group in one queue.
type Move struct {
	Queue Queue `json:"queue"`
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	// Repeated counts the messages that come again, and Skipped those that no longer
	// come. On RocketMQ they include messages that the lane's filter leaves out.
	Repeated int64 `json:"repeated"`
	Skipped  int64 `json:"skipped"`
}

// IsReservedProperty reports whether RocketMQ keeps the name for itself, and hides it from consumers.
func IsReservedProperty(name string) bool { return reservedProperties[name] }
