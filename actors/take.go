package actors

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/messages"
)

// maxTakers bounds the workers that wait at once.
const maxTakers = 10_000

// ErrTooManyTakers refuses one more waiting worker.
var ErrTooManyTakers = fmt.Errorf("%d workers are waiting for jobs already; run fewer, or have each take several", maxTakers)

// Wish is what a worker comes for.
type Wish struct {
	// Lanes has an entry for each lane.
	Lanes          []bool
	Most           int
	Wait, Duration time.Duration
	// Remote is true if the worker outlives the engine.
	Remote bool
}

// lending is what the callers of Take share.
type lending struct {
	mu      sync.Mutex
	waiting int
	byID    map[string]*Lease
}

// Take returns as soon as it has a job, or with none once the wait is over.
func (g *Group) Take(ctx context.Context, wish Wish) ([]*Lease, error) {
	lent, err := g.awaitRuns(ctx, wish)
	var leases []*Lease
	for _, each := range lent.Runs {
		run, _ := each.(*run)
		if run.recordStart() != nil || ctx.Err() != nil {
			_ = run.lease.Finish(gantry.ErrPreempted)
		} else if run.lease.begin(wish.Duration) {
			leases = append(leases, run.lease)
		}
	}
	switch {
	case len(leases) > 0 || err != nil:
		return leases, err
	case lent.Halted:
		return nil, gantry.ErrStopping
	default:
		return nil, ctx.Err()
	}
}

func (g *Group) awaitRuns(ctx context.Context, wish Wish) (messages.Lent, error) {
	defer g.lending.count(-1)
	if g.lending.count(+1) > maxTakers {
		return messages.Lent{}, ErrTooManyTakers
	}
	reply := make(chan messages.Lent, 1)
	want := &messages.Want{Lanes: wish.Lanes, Most: wish.Most, Patient: wish.Wait > 0, Remote: wish.Remote, Reply: reply}
	g.parser.send(want)
	if want.Patient {
		waiting, cancel := context.WithTimeout(ctx, wish.Wait)
		defer cancel()
		defer context.AfterFunc(waiting, func() { g.parser.send(&messages.Withdraw{Want: want}) })()
	}
	select {
	case lent := <-reply:
		return lent, nil
	case <-g.parser.stopped:
		return messages.Lent{}, ErrStopped
	}
}

// Lease finds a lease that is not over.
func (g *Group) Lease(id string) (*Lease, error) {
	g.lending.mu.Lock()
	defer g.lending.mu.Unlock()
	if lease, ok := g.lending.byID[id]; ok {
		return lease, nil
	}
	return nil, ErrLeaseOver
}

func (l *lending) count(change int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting += change
	return l.waiting
}

// file lists a lease under its id, or with nil forgets it.
func (l *lending) file(id string, lease *Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if lease == nil {
		delete(l.byID, id)
	} else {
		l.byID[id] = lease
	}
}
