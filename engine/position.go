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
		var parked *ledger.Place
		e.inspect(func(machine *lifecycle.Machine) { queue, parked = machine.Queue(lane) })
		slices.SortFunc(queue, inTurn)
		var outside []int
		for _, i := range indexes {
			own := lifecycle.Queued{Seq: records[i].Seq, Priority: records[i].Priority, Tenant: records[i].Tenant}
			switch at, inMemory := slices.BinarySearchFunc(queue, own, inTurn); {
			case parked != nil && own.Seq >= parked.Seq && (!inMemory || at >= len(queue)/2):
				// Jobs that are being parked, or have their leases renewed, are in memory out of turn.
				outside = append(outside, i)
			case e.settings.Lanes[lane].FairBy != "":
				ahead[i] = aheadInFairLane(queue, at, own.Tenant)
			default:
				ahead[i] = at
			}
		}
		if len(outside) > 0 {
			inFront := slices.DeleteFunc(queue, func(job lifecycle.Queued) bool { return job.Seq >= parked.Seq })
			e.countParked(records, outside, ahead, landmark{parked.Seq, len(inFront)}, landmark{math.MaxInt64, activity.Lanes[lane].Queued})
		}
	}
	return ahead
}

func inTurn(a, b lifecycle.Queued) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Seq, b.Seq))
}

// landmark is a Seq with a known number of its lane's queued jobs before it.
type landmark struct {
	seq   uint64
	ahead int
}

// countParked walks the ledger's index once, from the end of the lane that seems nearer.
func (e *Engine) countParked(records []*ledger.Record, indexes, ahead []int, front, back landmark) {
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(records[a].Seq, records[b].Seq) })
	middle := records[indexes[len(indexes)/2]]
	_ = e.useLedger(func(l *ledger.Ledger) error { // A ledger that cannot be read is an alarm already.
		last, err := l.LastDue(middle.Lane)
		if err != nil {
			return err
		}
		at, step := front, 1
		if middle.Seq > (front.seq+last)/2 {
			at, step = back, -1
			slices.Reverse(indexes)
		}
		for _, i := range indexes {
			seq := records[i].Seq
			between, err := l.DueBetween(middle.Lane, min(at.seq, seq), max(at.seq, seq))
			if err != nil {
				return err
			}
			at = landmark{seq, at.ahead + step*between}
			ahead[i] = max(at.ahead, 0)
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
