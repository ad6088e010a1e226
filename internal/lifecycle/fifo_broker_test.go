package lifecycle_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/terms"
)

// sent is a message, which a producer may put into its queue twice.
type sent struct {
	id, group string
	lane      int
	terms     terms.Terms
	at        time.Time
}

// fifoQueue models RocketMQ's orderly pop. It is blocked while a message of its last batch is neither
// acknowledged nor expired. Then it goes on from its oldest that is not acknowledged, later ones included.
type fifoQueue struct {
	lane     int
	log      []*sent
	attempts map[int]int
	// batch holds the last batch, which begins at offset.
	offset int
	batch  []*popped
}

type popped struct {
	acked bool
	until time.Time
}

// handles holds what each receipt handle stands for, with the end of its own lease.
type handles map[string]handle

type handle struct {
	*popped
	expires time.Time
}

func (h handles) issue(message *popped, until time.Time) string {
	name := fmt.Sprint("h", len(h))
	message.until, h[name] = until, handle{message, until}
	return name
}

func (h handles) answer(now time.Time, call lifecycle.Call) lifecycle.Answer {
	answer := lifecycle.Answer{Call: call, Renewed: call.Receipt}
	switch held := h[call.Receipt.Handle]; {
	case call.Verb == lease.Bury:
	case !now.Before(held.expires):
		answer.Err = broker.ErrLapsed
	case call.Verb == lease.Renew:
		answer.Renewed.Handle = h.issue(held.popped, now.Add(call.Length))
	default:
		held.acked = true
	}
	return answer
}

func (q *fifoQueue) oldestUnacked() int {
	if at := slices.IndexFunc(q.batch, func(p *popped) bool { return !p.acked }); at >= 0 {
		return q.offset + at
	}
	return q.offset + len(q.batch)
}

func (q *fifoQueue) isDrained() bool { return q.oldestUnacked() == len(q.log) }

func (q *fifoQueue) canPop(now time.Time) bool {
	return !q.isDrained() && !slices.ContainsFunc(q.batch, func(p *popped) bool { return !p.acked && now.Before(p.until) })
}

func (q *fifoQueue) pop(now time.Time, most int, issued handles) *lifecycle.Batch {
	q.offset, q.batch = q.oldestUnacked(), nil
	batch := &lifecycle.Batch{Lane: q.lane, LeasedAt: now, More: most != 5}
	for at := q.offset; at < min(q.offset+most, len(q.log)); at++ {
		message, held := q.log[at], &popped{}
		name := issued.issue(held, now.Add(broker.MinLease))
		q.attempts[at]++
		q.batch = append(q.batch, held)
		batch.Terms = append(batch.Terms, message.terms)
		batch.Deliveries = append(batch.Deliveries, broker.Delivery{
			Message: broker.Message{ID: message.id, Group: message.group, Body: []byte("body"), Born: message.at, Stored: message.at},
			Receipt: broker.Receipt{MessageID: message.id, Handle: name, First: name}, Attempt: q.attempts[at], Sequence: message.group,
		})
	}
	return batch
}
