package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/terms"
	"github.com/gantry/gantry/ledger"
)

// strideRig answers a FIFO lane's commits and calls at once, and lists the ids in each.
type strideRig struct {
	machine       *lifecycle.Machine
	now           time.Time
	offered       map[string]uint64
	commits, acks [][]string
	unblocked     []lifecycle.Source
}

// newStrideRig receives a batch that was cut short. An id's letter is its sequence.
func newStrideRig(t *testing.T, ids ...string) *strideRig {
	settings, err := config.Config{Slots: 2, Lanes: []config.Lane{{Name: "edits", Order: config.OrderFIFO}}}.Resolve()
	require.NoError(t, err)
	r := &strideRig{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), offered: map[string]uint64{}}
	r.machine = lifecycle.New(r.now, lifecycle.Options{
		Settings: settings, Start: ledger.Start{Counts: []map[gantry.State]int{nil}}, MayHave: func(string) bool { return false },
	})
	batch := &lifecycle.Batch{Source: "broker-1", LeasedAt: r.now, More: true, Terms: make([]terms.Terms, len(ids))}
	for _, id := range ids {
		batch.Deliveries = append(batch.Deliveries, broker.Delivery{
			Message: broker.Message{ID: id, Stored: r.now}, Receipt: broker.Receipt{MessageID: id, Handle: id, First: id}, Attempt: 1, Sequence: id[:1],
		})
	}
	r.machine.Received(r.now, batch)
	r.carryOut()
	return r
}

func (r *strideRig) carryOut() {
	effects := r.machine.Effects(r.now)
	r.unblocked = append(r.unblocked, effects.Unblocked...)
	for _, job := range effects.Offers {
		r.offered[job.ID] = job.Seq
	}
	var acked, stored []string
	for _, call := range append([]lifecycle.Call(nil), effects.Calls...) {
		acked = append(acked, call.Receipt.MessageID)
		r.machine.Answered(r.now, lifecycle.Answer{Call: call})
	}
	if effects.Commit != nil {
		for _, change := range effects.Commit.Changes {
			stored = append(stored, change.ID)
		}
		r.machine.Committed(r.now, nil, false)
	}
	if acked != nil {
		r.acks = append(r.acks, acked)
	}
	if stored != nil {
		r.commits = append(r.commits, stored)
	}
	if acked != nil || effects.Commit != nil {
		r.carryOut()
	}
}

func (r *strideRig) run(ids ...string) {
	for _, id := range ids {
		r.machine.Started(r.now, r.offered[id], 0)
		r.machine.Finished(r.now, &lifecycle.Run{Seq: r.offered[id], Outcome: gantry.OutcomeDone})
		r.carryOut()
	}
}

// sleep returns how long it was until the machine's next tick.
func (r *strideRig) sleep() time.Duration {
	slept := r.machine.Wake(r.now).Sub(r.now)
	r.now = r.now.Add(slept)
	r.machine.Tick(r.now)
	r.carryOut()
	return slept
}

func TestQuickSequencesShareCommitsAndAcknowledgements(t *testing.T) {
	r := newStrideRig(t, "a1", "b1", "a2", "b2")
	r.run("a1", "b1", "a2")
	assert.Empty(t, r.unblocked)
	r.run("b2")
	assert.Equal(t, [][]string{{"a1", "b1"}, {"a2", "b2"}}, r.commits)
	assert.Equal(t, [][]string{{"a1", "b1", "a2", "b2"}}, r.acks)
	assert.Equal(t, []lifecycle.Source{{Name: "broker-1"}}, r.unblocked)
}

func TestASlowJobHoldsUpNeitherAnotherSequenceNorAnAcknowledgement(t *testing.T) {
	r := newStrideRig(t, "a1", "b1", "a2")
	r.run("a1")
	assert.Less(t, r.sleep(), time.Millisecond)
	assert.Contains(t, r.offered, "a2")
	assert.Less(t, r.sleep(), 100*time.Millisecond)
	assert.Equal(t, [][]string{{"a1"}}, r.acks)
	assert.Empty(t, r.unblocked)
}
