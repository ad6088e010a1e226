package lifecycle

import (
	"time"

	"github.com/gantry/gantry/ledger"
)

// usageReview is how often the stored number of slots in use is brought down
// to the recent peak. Two of them pass before an idle worker is stored as idle.
const usageReview = 100 * time.Millisecond

// usage keeps in the ledger whether the engine runs, and how many calls it may
// have at a remote worker, so that the next engine does not add to them.
type usage struct {
	// stored.SlotsInUse is the least that the ledger may hold.
	stored, wanted ledger.Engine
	inUse, peak    int
	reviewAt       time.Time
	waiting        []slotWaiter
}

type slotWaiter struct {
	slots int
	reply chan<- error
}

// UseSlots replies once the ledger knows that this many slots are in use.
func (m *Machine) UseSlots(slots int, reply chan<- error) {
	u := &m.writer.usage
	u.inUse, u.peak = slots, max(u.peak, slots)
	u.wanted.SlotsInUse = max(u.wanted.SlotsInUse, slots)
	switch {
	case slots <= u.stored.SlotsInUse:
		m.reply(reply, nil)
	case m.writer.trouble != nil:
		m.reply(reply, m.writer.trouble)
	default:
		u.waiting = append(u.waiting, slotWaiter{slots, reply})
	}
}

// SlotsInUse notes how many slots are running a remote job or are closed.
func (m *Machine) SlotsInUse(now time.Time, slots int) {
	u := &m.writer.usage
	u.inUse, u.peak = slots, max(u.peak, slots)
	if slots < u.wanted.SlotsInUse && u.reviewAt.IsZero() {
		u.reviewAt = now.Add(usageReview)
	}
}

func (u *usage) close() {
	u.wanted, u.reviewAt = ledger.Engine{SlotsInUse: u.inUse}, time.Time{}
}

func (u *usage) review(now time.Time) {
	if u.reviewAt.IsZero() || u.reviewAt.After(now) {
		return
	}
	// A number that someone waits for must reach the ledger before it comes down.
	if len(u.waiting) == 0 {
		u.wanted.SlotsInUse = min(u.wanted.SlotsInUse, u.peak)
	}
	u.peak, u.reviewAt = u.inUse, time.Time{}
	if u.inUse < u.wanted.SlotsInUse {
		u.reviewAt = now.Add(usageReview)
	}
}

func (m *Machine) usageStored(stored ledger.Engine) {
	u := &m.writer.usage
	u.stored = stored
	var waiting []slotWaiter
	for _, waiter := range u.waiting {
		if waiter.slots <= stored.SlotsInUse {
			m.reply(waiter.reply, nil)
		} else {
			waiting = append(waiting, waiter)
		}
	}
	u.waiting = waiting
}

func (u *usage) takeWaiting() (replies []chan<- error) {
	for _, waiter := range u.waiting {
		replies = append(replies, waiter.reply)
	}
	u.waiting = nil
	return replies
}
