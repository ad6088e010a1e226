package lifecycle

import (
	"slices"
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
	// dropped counts the times that wanted.Watchers has lost jobs, and droppedStored those
	// that the ledger has. Until it does, the next engine would give their slots back to them.
	dropped, droppedStored int
}

func newUsage(stored ledger.Engine) usage {
	return usage{
		stored: stored, inUse: stored.SlotsInUse,
		// What the last engine's jobs may take over, they may take over in this one only.
		wanted: ledger.Engine{Running: true, SlotsInUse: stored.SlotsInUse}, dropped: len(stored.Watchers),
	}
}

func (u *usage) isStored() bool { return u.stored.Equal(u.wanted) && u.droppedStored == u.dropped }

func (u *usage) covers(waiter slotWaiter) bool {
	return waiter.slots <= u.stored.SlotsInUse && waiter.dropped <= u.droppedStored
}

type slotWaiter struct {
	slots, dropped int
	reply          chan<- error
}

// UseSlots replies once the ledger knows that this many slots are in use, and
// would hand none of them to a job that has left it.
func (m *Machine) UseSlots(slots int, reply chan<- error) {
	u := &m.writer.usage
	u.inUse, u.peak = slots, max(u.peak, slots)
	u.wanted.SlotsInUse = max(u.wanted.SlotsInUse, slots)
	switch waiter := (slotWaiter{slots, u.dropped, reply}); {
	case u.covers(waiter):
		m.reply(reply, nil)
	case m.writer.trouble != nil:
		m.reply(reply, m.writer.trouble)
	default:
		u.waiting = append(u.waiting, waiter)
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

// addWatcher goes with the commit that has the job's task. The list is replaced
// rather than changed, since commits share it.
func (u *usage) addWatcher(seq uint64) {
	if !slices.Contains(u.wanted.Watchers, seq) {
		u.wanted.Watchers = append(slices.Clip(u.wanted.Watchers), seq)
	}
}

// unwatch notes that a job's task no longer fills a slot that the job holds.
func (m *Machine) unwatch(job *Job) {
	job.Task.Watched = false
	u := &m.writer.usage
	if i := slices.Index(u.wanted.Watchers, job.Seq); i >= 0 {
		u.wanted.Watchers = slices.Concat(u.wanted.Watchers[:i], u.wanted.Watchers[i+1:])
		u.dropped++
	}
}

func (u *usage) close() {
	u.wanted, u.reviewAt = ledger.Engine{SlotsInUse: u.inUse, Watchers: u.wanted.Watchers}, time.Time{}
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

func (m *Machine) usageStored(stored ledger.Engine, dropped int) {
	u := &m.writer.usage
	u.stored, u.droppedStored = stored, dropped
	var waiting []slotWaiter
	for _, waiter := range u.waiting {
		if u.covers(waiter) {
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
