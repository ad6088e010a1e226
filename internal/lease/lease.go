// Package lease keeps receipt handles alive and settles them. It is pure: it
// says which broker calls to make, and is told how they went.
//
// A lease has at most one call under way, and only its newest handle is kept,
// because RocketMQ answers OK to an old handle and then delivers again.
package lease

import (
	"errors"
	"time"

	"github.com/google/btree"

	"github.com/gantry/gantry/broker"
)

const (
	// Term is the length of a renewed lease, and so the longest that a message
	// stays hidden after its engine has died.
	Term = 30 * time.Second

	firstRepeat   = 100 * time.Millisecond
	longestRepeat = time.Second
)

// Verb is a kind of broker call, and the aim of a lease.
type Verb uint8

// The verbs.
const (
	// Renew keeps the message hidden.
	Renew Verb = iota
	// Ack removes the message.
	Ack
	// Bury copies the message to the dead-letter topic, and then acks it.
	Bury
	// Release gives the message back.
	Release
)

func (v Verb) String() string { return [...]string{"renew", "ack", "bury", "release"}[v] }

// Lease is one delivery's hold on its message. O is its owner's type.
type Lease[O any] struct {
	Owner   O
	Lane    int
	Receipt broker.Receipt
	Expires time.Time

	aim Verb
	// returnAt is when a released message may be delivered again.
	returnAt time.Time
	number   uint64
	// next is the time of the next call; zero while one is under way.
	next     time.Time
	calling  bool
	failures int
}

// Call is a broker call to make.
type Call[O any] struct {
	Lease   *Lease[O]
	Verb    Verb
	Receipt broker.Receipt
	// Length is the new lease, for Renew and Release.
	Length time.Duration
	asked  time.Time
}

// Answer is how a [Call] went.
type Answer[O any] struct {
	Call[O]
	// Renewed replaces the receipt after a Renew.
	Renewed broker.Receipt
	Err     error
}

// Fate is what an [Answer] means for the lease.
type Fate uint8

// The fates. A lease that is Settled or Lapsed has left the table.
const (
	Held Fate = iota
	Troubled
	Buried
	Settled
	Lapsed
)

// Table holds leases.
type Table[O any] struct {
	// Calls are the calls to make. The owner takes them and empties the slice.
	Calls []Call[O]

	timetable *btree.BTreeG[*Lease[O]]
	added     uint64
	held      int
}

// NewTable returns an empty table.
func NewTable[O any]() *Table[O] {
	return &Table[O]{timetable: btree.NewG(16, func(a, b *Lease[O]) bool {
		if order := a.next.Compare(b.next); order != 0 {
			return order < 0
		}
		return a.number < b.number
	})}
}

// Add starts renewing a lease.
func (t *Table[O]) Add(now time.Time, owner O, lane int, receipt broker.Receipt, expires time.Time) *Lease[O] {
	t.added++
	t.held++
	l := &Lease[O]{Owner: owner, Lane: lane, Receipt: receipt, Expires: expires, number: t.added}
	t.plan(l, renewalTime(now, expires))
	return l
}

// renewalTime leaves two thirds of the lease in which to repeat a failed call.
func renewalTime(now, expires time.Time) time.Time { return now.Add(expires.Sub(now) / 3) }

// Settle aims a lease at Ack or Bury.
func (t *Table[O]) Settle(now time.Time, l *Lease[O], aim Verb) {
	if l.aim == aim {
		return
	}
	l.aim = aim
	if !l.calling {
		t.timetable.Delete(l)
		t.call(now, l)
	}
}

// Release gives the message back, to be delivered no sooner than returnAt.
func (t *Table[O]) Release(now time.Time, l *Lease[O], returnAt time.Time) {
	l.returnAt = returnAt
	t.Settle(now, l, Release)
}

// Aim returns what the lease is after.
func (l *Lease[O]) Aim() Verb { return l.aim }

// Tick makes the calls that are due.
func (t *Table[O]) Tick(now time.Time) {
	for {
		l, ok := t.timetable.Min()
		if !ok || l.next.After(now) {
			return
		}
		t.timetable.DeleteMin()
		t.call(now, l)
	}
}

// Wake returns the time of the next call, or the zero time.
func (t *Table[O]) Wake() time.Time {
	if l, ok := t.timetable.Min(); ok {
		return l.next
	}
	return time.Time{}
}

// Len counts the leases.
func (t *Table[O]) Len() int { return t.held }

// Answer takes the result of a call.
func (t *Table[O]) Answer(now time.Time, answer Answer[O]) Fate {
	l := answer.Lease
	if !l.calling {
		return Held
	}
	l.calling = false
	if answer.Err != nil {
		return t.failed(now, l, answer.Err)
	}
	l.failures = 0
	switch answer.Verb {
	case Ack, Release:
		t.held--
		return Settled
	case Bury:
		l.aim = Ack
		t.call(now, l)
		return Buried
	case Renew:
		l.Receipt, l.Expires = answer.Renewed, answer.asked.Add(answer.Length)
	}
	if l.aim == Renew {
		t.plan(l, renewalTime(now, l.Expires))
	} else {
		t.call(now, l)
	}
	return Held
}

func (t *Table[O]) failed(now time.Time, l *Lease[O], err error) Fate {
	if errors.Is(err, broker.ErrLapsed) || now.After(l.Expires) {
		t.held--
		return Lapsed
	}
	t.plan(l, now.Add(min(firstRepeat<<min(l.failures, 10), longestRepeat)))
	l.failures++
	if l.failures == 1 {
		return Troubled
	}
	return Held
}

func (t *Table[O]) plan(l *Lease[O], next time.Time) {
	l.next = next
	t.timetable.ReplaceOrInsert(l)
}

func (t *Table[O]) call(now time.Time, l *Lease[O]) {
	l.calling, l.next = true, time.Time{}
	call := Call[O]{Lease: l, Verb: l.aim, Receipt: l.Receipt, asked: now}
	switch l.aim {
	case Renew:
		call.Length = Term
	case Release:
		call.Length = min(max(l.returnAt.Sub(now), 0), broker.MaxLease)
	case Ack, Bury:
	}
	t.Calls = append(t.Calls, call)
}
