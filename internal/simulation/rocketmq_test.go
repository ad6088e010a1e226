package simulation

import (
	"errors"
	"strconv"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/lifecycle"
)

var (
	errBrokerAway = errors.New("the broker is away")
	errDamaged    = errors.New("the body is corrupt")
)

// rocketMQ models the broker, traps included. It keeps no table of who holds a
// message: any handle that has not expired is answered with OK.
type rocketMQ struct {
	*world
	topics    []topic
	holds     map[string]*hold
	awayUntil time.Time
	// delivered is what a restart of the broker may deliver again.
	delivered []stored
}

type topic struct{ fresh, returned []stored }

// stored is one copy of a message.
type stored struct {
	job     *job
	at      time.Time
	attempt int
}

// hold is what one receipt handle stands for.
type hold struct {
	stored
	receivedAt, issued, expires time.Time
	renewed                     bool
	// live is true until an acknowledgement or a renewal cancels its return.
	live bool
}

func newRocketMQ(w *world) *rocketMQ {
	return &rocketMQ{world: w, topics: make([]topic, len(w.plan.settings.Lanes)), holds: map[string]*hold{}}
}

func (b *rocketMQ) away() bool { return b.now.Before(b.awayUntil) }

func (b *rocketMQ) send(j *job) {
	if b.trace != nil {
		b.log("send %s to lane%d: %d bytes, due %s, expires %s, key %q, %d steps, mishaps %v, poisonous %t",
			j.id, j.origin, j.size, when(j.terms.Due), when(j.terms.Expires), j.terms.Key, j.steps, j.mishaps, j.poisonous)
	}
	j.published = true
	b.enqueue(&b.topics[j.origin].fresh, stored{job: j, at: b.now, attempt: 1})
}

func (b *rocketMQ) enqueue(queue *[]stored, message stored) {
	*queue = append(*queue, message)
	message.job.copies++
	message.job.ready++
	message.job.stirred = b.now
	if b.engine != nil {
		b.engine.fetchers[message.job.origin].wakePoll()
	}
}

func (b *rocketMQ) hasReady(lane int) bool {
	return len(b.topics[lane].fresh)+len(b.topics[lane].returned) > 0
}

func (b *rocketMQ) receive(lane, limit int) (deliveries []broker.Delivery) {
	t := &b.topics[lane]
	for len(deliveries) < limit && b.hasReady(lane) {
		queue := &t.fresh
		if len(t.fresh) == 0 || (len(t.returned) > 0 && b.chance(0.2)) {
			queue = &t.returned
		}
		message := (*queue)[0]
		*queue = (*queue)[1:]
		message.job.copies--
		message.job.ready--
		switch {
		case b.now.Sub(message.at) > b.plan.retention:
			b.checkAgedOut(message)
			b.forsake(message.job, "the retention")
		case message.attempt > b.plan.maxDeliveries:
			b.forsake(message.job, "the delivery limit")
		default:
			deliveries = append(deliveries, b.deliver(message))
		}
	}
	return deliveries
}

func (b *rocketMQ) forsake(j *job, reason string) {
	b.log("broker: %s takes a copy of %s", reason, j.id)
	b.reach("a copy falls to " + reason)
	j.forsaken = true
}

func (b *rocketMQ) deliver(message stored) broker.Delivery {
	j := message.job
	handle := b.issue(hold{stored: message, receivedAt: b.now}, broker.MinLease)
	b.log("broker: delivers %s as %s, attempt %d", j.id, handle, message.attempt)
	b.delivered = append(b.delivered, message)
	if message.attempt == 1 {
		j.lastStored = latest(j.lastStored, message.at)
	}
	delivery := broker.Delivery{
		Message: broker.Message{ID: j.id, Topic: b.plan.settings.Lanes[j.origin].Topic, Body: bodies[:j.size], Born: j.sent, Stored: message.at},
		Receipt: broker.Receipt{MessageID: j.id, Handle: handle, First: handle}, Attempt: message.attempt,
	}
	if j.damaged {
		delivery.Body, delivery.Damage = nil, errDamaged
	}
	return delivery
}

func (b *rocketMQ) issue(h hold, length time.Duration) (handle string) {
	handle = "h" + strconv.Itoa(len(b.holds))
	h.issued, h.expires, h.live = b.now, b.now.Add(length), true
	b.holds[handle] = &h
	h.job.copies++
	b.after(length+b.between(time.Second, 12*time.Second), func() {
		if b.cancel(&h) {
			b.log("broker: %s of %s has lapsed", handle, h.job.id)
			b.revive(&h)
		}
	})
	return handle
}

func (b *rocketMQ) cancel(h *hold) (wasLive bool) {
	if wasLive, h.live = h.live, false; wasLive {
		h.job.copies--
	}
	return wasLive
}

func (b *rocketMQ) revive(h *hold) {
	b.checkLapse(h)
	if b.now.Sub(h.at) > b.plan.retention {
		b.forsake(h.job, "the retention") // a lease does not protect the body
		return
	}
	again := stored{job: h.job, at: b.now, attempt: h.attempt + 1}
	if h.renewed && b.plan.suspends {
		again.attempt = h.attempt
	}
	b.enqueue(&b.topics[h.job.origin].returned, again)
}

func (b *rocketMQ) perform(call *lifecycle.Call) (broker.Receipt, error) {
	receipt := call.Receipt
	h := b.holds[receipt.Handle]
	switch {
	case b.away():
		return receipt, errBrokerAway
	case call.Verb == lease.Bury:
		if first := b.holds[receipt.First]; first == nil || first.renewed {
			b.fail(nothingLost, "%s is buried with a renewed handle, which dead-letters another message", h.job.id)
		}
		h.job.buried = true
		return receipt, nil
	case !b.now.Before(h.expires):
		return receipt, broker.ErrLapsed
	}
	if !b.cancel(h) {
		b.log("broker: %s of %s is stale", receipt.Handle, h.job.id)
		b.reach("a stale handle is used to " + call.Verb.String())
	}
	if call.Verb == lease.Renew {
		receipt.Handle = b.issue(hold{stored: h.stored, receivedAt: h.receivedAt, renewed: true}, call.Length)
	}
	return receipt, nil
}

// repeat delivers recent messages again as if for the first time, acknowledged
// or not, as a broker does after it was killed.
func (b *rocketMQ) repeat() {
	for _, message := range b.delivered[max(len(b.delivered)-8, 0):] {
		if message.attempt == 1 && b.now.Sub(message.at) < b.plan.retention/2 && b.chance(0.6) {
			b.log("broker: duplicates %s", message.job.id)
			b.enqueue(&b.topics[message.job.origin].fresh, message)
		}
	}
}

func when(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Sub(epoch).Round(time.Microsecond).String()
}
