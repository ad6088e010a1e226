package lifecycle

import (
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/ledger"
)

// Queued is what decides a due job's place in its lane.
type Queued struct {
	Seq      uint64
	Priority int
	Tenant   string
}

// Queue returns a lane's due jobs that are in memory, in no order, and the place from which the ledger has more, or nil.
func (m *Machine) Queue(lane int) (queue []Queued, parked *ledger.Place) {
	for _, job := range m.bySeq {
		if job.Lane == lane && job.State == gantry.StateQueued {
			queue = append(queue, Queued{job.Seq, job.Priority, job.Tenant})
		}
	}
	if first := m.lanes[lane].shelves[ledger.Backlog].first(); first != nil {
		parked = new(*first)
	}
	return queue, parked
}

// OldestQueued returns, for each lane, since when its due jobs in memory have been waiting, or the zero time.
func (m *Machine) OldestQueued() []time.Time {
	oldest := make([]time.Time, len(m.lanes))
	for _, job := range m.bySeq {
		if job.State == gantry.StateQueued {
			oldest[job.Lane] = earliest(oldest[job.Lane], job.WaitingSince())
		}
	}
	return oldest
}
