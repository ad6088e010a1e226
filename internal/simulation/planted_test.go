// The race detector finds nothing more here than in the schedules, and takes ten times as long.
//go:build !race

package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/ledger"
	"github.com/gantry/gantry/messages"
)

// plantedBugs each falsify one thing on its way into or out of a machine.
var plantedBugs = []struct {
	name   string
	breaks rule
	tamper func(any)
}{
	{"the acknowledgement goes out before the commit", nothingLost, on(func(effects *lifecycle.Effects) {
		for _, change := range changesOf(effects) {
			if change.State.Ended() && len(change.Leases) > 0 {
				receipt := broker.Receipt{MessageID: change.ID, Handle: change.Leases[0].Handle}
				effects.Calls = append(effects.Calls, lifecycle.Call{Lease: &lease.Lease[*lifecycle.Job]{Owner: &lifecycle.Job{}}, Verb: lease.Ack, Receipt: receipt})
			}
		}
	})},
	{"a checkpoint is committed without its output", nothingLost, onChange(func(change *ledger.Change) {
		if !change.State.Ended() {
			change.Output = nil
		}
	})},
	{"a dead letter is forwarded with its newest handle", nothingLost, on(func(effects *lifecycle.Effects) {
		for i := range effects.Calls {
			if call := &effects.Calls[i]; call.Verb == lease.Bury && call.Receipt.First != call.Receipt.Handle {
				call.Receipt.First = ""
			}
		}
	})},
	{"the ledger is not told that the worker is in use", withinSlots, on(func(report *messages.Report) {
		for _, step := range report.Steps {
			if step.Started != nil {
				step.Started.SlotsInUse = 0
			}
		}
	})},
	{"every job is queued as the most urgent", urgentFirst, on(func(job *messages.Job) { job.Lane = 0 })},
	{"a page of the ledger hides that more follows", urgentFirst, on(func(found *ledger.Found) {
		for i := range found.Pages {
			found.Pages[i].Next = nil
		}
	})},
	{"a job wakes a millisecond late", urgentFirst, on(func(wake *time.Time) {
		if !wake.IsZero() {
			*wake = wake.Add(time.Millisecond)
		}
	})},
	{"the old handle is kept after a renewal", waitingIsFree, on(func(answer *lifecycle.Answer) { answer.Renewed = answer.Receipt })},
	{"a preemption spends an attempt", waitingIsFree, on(func(report *messages.Report) {
		for _, step := range report.Steps {
			if step.Finished != nil && step.Finished.Run.Outcome == gantry.OutcomeYield {
				step.Finished.Run.Outcome, step.Finished.Run.Requeued = gantry.OutcomeRetry, false
			}
		}
	})},
	{"a duplicate is not recognised", notRepeated, on(func(found *ledger.Found) { clear(found.Jobs) })},
	{"the work of a key is forgotten", notRepeated, on(func(found *ledger.Found) { clear(found.Keys) })},
	{"a job wakes from the ledger a millisecond early", neverEarly, on(func(found *ledger.Found) {
		for _, page := range found.Pages {
			for _, record := range page.Records {
				if !record.Due.IsZero() {
					record.Due = record.Due.Add(-time.Millisecond)
				}
			}
		}
	})},
	{"a job is parked without its message", eitherCopy, onChange(func(change *ledger.Change) { change.Message = nil })},
	{"the group's delivery limit is ignored", eitherCopy, on(func(batch *lifecycle.Batch) { batch.MaxAttempts = 0 })},
	{"a backlog is never rescued", eitherCopy, on(func(batch *lifecycle.Batch) { batch.Expecting = false })},
	{"a failed delivery counts as made", nothingLost, on(func(result *lifecycle.Delivered) {
		if !result.Final {
			result.Error = ""
		}
	})},
	{"a result is delivered before its commit", nothingLost, on(func(effects *lifecycle.Effects) {
		for _, change := range changesOf(effects) {
			if change.State == gantry.StateDelivering && change.Message != nil {
				effects.Deliveries = append(effects.Deliveries, lifecycle.Delivery{Record: change.Record, Message: *change.Message})
			}
		}
	})},
	{"a retry forgets that only the delivery failed", notRepeated, onChange(func(change *ledger.Change) { change.Delivery.Worked = false })},
	{"a result that is being delivered cannot be joined", notRepeated, on(func(found *ledger.Found) {
		for i, holders := range found.Keys {
			if holders.Done != nil && holders.Done.State == gantry.StateDelivering {
				found.Keys[i].Done = nil
			}
		}
	})},
	{"a job's own fault counts against the worker", bookkeeping, on(func(ending *schedule.Ending) { ending.OwnFault = false })},
	{"a frozen job is thawed in the first slot", withinSlots, on(func(move *schedule.Move) {
		if move.From > move.To {
			move.To = 0
		}
	})},
	{"a slot is freed while its task computes", withinSlots, on(func(ending *schedule.Ending) { ending.Attached = false })},
	{"any job with a task may take over a slot", withinSlots, on(func(job *messages.Job) { job.Task.Inherited = job.Task.Exists })},
	{"a finished task keeps its right to a slot", withinSlots, on(func(report *messages.Report) {
		for _, step := range report.Steps {
			if step.Persist != nil {
				step.Persist.Task.Watched = step.Persist.Task.Exists
			}
		}
	})},
	{"a reply is dropped", bookkeeping, on(func(effects *lifecycle.Effects) { effects.Replies = nil })},
}

func TestPlantedBugsAreCaught(t *testing.T) {
	const mostSeeds = 1000
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			for seed := uint64(1); seed <= mostSeeds; seed++ {
				if _, broken := simulate(options{seed: seed, tamper: bug.tamper}); broken != nil && broken.rule == bug.breaks {
					t.Logf("seed %d: %v", seed, broken)
					return
				}
			}
			require.Failf(t, "the bug went unnoticed", "%d schedules kept to %q", mostSeeds, bug.breaks)
		})
	}
}

func on[T any](tamper func(*T)) func(any) {
	return func(value any) {
		if typed, ok := value.(*T); ok {
			tamper(typed)
		}
	}
}

func onChange(tamper func(*ledger.Change)) func(any) {
	return on(func(effects *lifecycle.Effects) {
		changes := changesOf(effects)
		for i := range changes {
			tamper(&changes[i])
		}
	})
}

func changesOf(effects *lifecycle.Effects) []ledger.Change {
	if effects.Commit == nil {
		return nil
	}
	return effects.Commit.Changes
}
