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
	// Term is the least length of a renewed lease.
	Term = 30 * time.Second
	// leastNotice is the least time that is left for repeating a failed renewal.
	leastNotice = Term * 2 / 3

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
)

func (v Verb) String() string { return [...]string{"renew", "ack", "bury"}[v] }

// Lease is one delivery's hold on its message. O is its owner's type.
type Lease[O any] struct {
	Owner   O
	Lane    int
	Receipt broker.Receipt
	Expires time.Time
	RenewAt time.Time
	// Last is true if the broker would dead-letter the message rather than
	// deliver it again.
	Last bool

	aim    Verb
	number uint64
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
	// Length is the new lease, for Renew.
	Length time.Duration
	margin time.Duration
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
	Renewed
	Troubled
	Buried
	Settled
	Lapsed
)

// Need says how long a lease is needed: until a time, and a margin beyond it.
type Need[O any] func(now time.Time, l *Lease[O]) (until time.Time, margin time.Duration)

// Table holds leases.
type Table[O any] struct {
	// Calls are the calls to make. The owner takes them and empties the slice.
	Calls []Call[O]

	need      Need[O]
	timetable *btree.BTreeG[*Lease[O]]
	added     uint64
}

// NewTable returns an empty table.
func NewTable[O any](need Need[O]) *Table[O] {
	return &Table[O]{need: need, timetable: btree.NewG(16, func(a, b *Lease[O]) bool {
		if order := a.next.Compare(b.next); order != 0 {
			return order < 0
		}
		return a.number < b.number
	})}
}

// Add starts renewing a lease. Its exported fields must be set.
func (t *Table[O]) Add(now time.Time, l *Lease[O]) {
	t.added++
	l.number = t.added
	if l.RenewAt.After(now) {
		t.plan(l, l.RenewAt)
	} else {
		t.call(now, l)
	}
}

// Remove forgets a lease that has no call under way. It runs on at the broker.
func (t *Table[O]) Remove(l *Lease[O]) { t.timetable.Delete(l) }

// Extend renews a lease now if it falls well short of its need.
func (t *Table[O]) Extend(now time.Time, l *Lease[O]) {
	if !l.AtRest() {
		return
	}
	until, margin := t.need(now, l)
	if l.Expires.Before(until.Add(margin/2)) && l.Expires.Before(now.Add(broker.MaxLease/2)) {
		t.timetable.Delete(l)
		t.call(now, l)
	}
}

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

// Calling reports whether a call is under way.
func (l *Lease[O]) Calling() bool { return l.calling }

// AtRest reports whether nothing is to be done before RenewAt.
func (l *Lease[O]) AtRest() bool { return l.aim == Renew && !l.calling && l.failures == 0 }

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

// Planned counts the leases that wait for their next call.
func (t *Table[O]) Planned() int { return t.timetable.Len() }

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
	case Ack:
		return Settled
	case Bury:
		l.aim = Ack
		t.call(now, l)
		return Buried
	case Renew:
		l.Receipt, l.Expires = answer.Renewed, answer.asked.Add(answer.Length)
		l.RenewAt = l.Expires.Add(-max(answer.margin/3, leastNotice))
	}
	if l.aim == Renew {
		t.plan(l, l.RenewAt)
	} else {
		t.call(now, l)
	}
	return Renewed
}

func (t *Table[O]) failed(now time.Time, l *Lease[O], err error) Fate {
	if errors.Is(err, broker.ErrLapsed) || now.After(l.Expires) {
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
	if l.aim == Renew {
		until, margin := t.need(now, l)
		call.Length, call.margin = broker.MaxLease, time.Hour
		if wait := until.Sub(now); wait < broker.MaxLease-margin {
			call.Length, call.margin = wait+margin, margin
		}
	}
	t.Calls = append(t.Calls, call)
}
