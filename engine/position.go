package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

// aheadInLane counts, for each queued record, the jobs of its own lane that go before it.
func (e *Engine) aheadInLane(records []*ledger.Record, activity *Activity) []int {
	ahead, held := make([]int, len(records)), map[int][]int{}
	for i, r := range records {
		if r.State != gantry.StateQueued {
			continue
		}
		if submission, ok := e.submitted.Peek(r.ID); ok && len(r.History) == 0 {
			ahead[i] = activity.Lanes[r.Lane].Queued + e.backlogs[r.Lane].before(submission.ticket)
		} else {
			held[r.Lane] = append(held[r.Lane], i)
		}
	}
	for lane, indexes := range held {
		var queue []lifecycle.Queued
		var parked bool
		e.inspect(func(machine *lifecycle.Machine) { queue, parked = machine.Queue(lane) })
		slices.SortFunc(queue, inTurn)
		if parked {
			e.countParked(records, indexes, ahead, activity.Lanes[lane].Queued)
		}
		for _, i := range indexes {
			own := lifecycle.Queued{Seq: records[i].Seq, Priority: records[i].Priority, Tenant: records[i].Tenant}
			switch at, inMemory := slices.BinarySearchFunc(queue, own, inTurn); {
			case parked && (!inMemory || at >= len(queue)/2):
				// Jobs that are being parked, or have their leases renewed, are in memory out of turn.
			case e.settings.Lanes[lane].FairBy != "":
				ahead[i] = aheadInFairLane(queue, at, own.Tenant)
			default:
				ahead[i] = at
			}
		}
	}
	return ahead
}

func inTurn(a, b lifecycle.Queued) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Seq, b.Seq))
}

// countParked counts from the newest down, so that the ledger's index is read once at most.
func (e *Engine) countParked(records []*ledger.Record, indexes, ahead []int, queued int) {
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(records[b].Seq, records[a].Seq) })
	until := uint64(math.MaxInt64)
	_ = e.useLedger(func(l *ledger.Ledger) error { // A ledger that cannot be read is an alarm already.
		for _, i := range indexes {
			later, err := l.DueBetween(records[i].Lane, records[i].Seq, until)
			if err != nil {
				return err
			}
			queued -= later
			ahead[i], until = max(queued, 0), records[i].Seq
		}
		return nil
	})
}

// aheadInFairLane takes each tenant to get as many turns as the job's own.
func aheadInFairLane(queue []lifecycle.Queued, at int, tenant string) (ahead int) {
	jobs, turns := map[string]int{}, 0
	for i, other := range queue {
		if other.Tenant != tenant {
			jobs[other.Tenant]++
		} else if i < at {
			turns++
		}
	}
	for _, count := range jobs {
		ahead += min(count, turns+1)
	}
	return ahead + turns
}
