package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/schedule"
)

const (
	choices = 200_000
	// choosingSlack allows for a large queue's not fitting the processor's caches.
	choosingSlack = 2
)

// measureChoosing times the scheduler alone, as the number of waiting jobs grows.
func measureChoosing(_ context.Context, l *lab) (rows []row, err error) {
	sizes := []int{10, 1000, 100_000}
	for _, fair := range []bool{false, true} {
		costs := make([][]time.Duration, len(sizes))
		for range l.rounds {
			for i, waiting := range sizes {
				cost, err := timeChoosing(waiting, fair)
				if err != nil {
					return nil, err
				}
				costs[i] = append(costs[i], cost)
			}
		}
		for i, waiting := range sizes {
			r := row{
				subject: fmt.Sprintf("plain lane, %d jobs", waiting),
				median:  fmt.Sprintf("%d ns", median(costs[i])),
				spread:  fmt.Sprintf("%d to %d", slices.Min(costs[i]), slices.Max(costs[i])),
			}
			if fair {
				r.subject = fmt.Sprintf("fair lane, %d jobs and keys", waiting)
			}
			if i > 0 {
				growth, most := float64(median(costs[i]))/float64(median(costs[0])), choosingSlack*math.Log(float64(waiting))/math.Log(float64(sizes[0]))
				r.target = verdict(fmt.Sprintf("%.1fx the cost at %d, at most %.0fx", growth, sizes[0], most), growth <= most)
			}
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// timeChoosing returns the mean time to choose a job, finish it and offer another,
// among so many that wait, each of a tenant of its own.
func timeChoosing(waiting int, fair bool) (time.Duration, error) {
	scheduler := schedule.New[struct{}](schedule.Settings{Lanes: 1, Slots: 1, Paces: []schedule.Pace{{Fair: fair}}})
	var seq uint64
	offer := func(tenant string) {
		seq++
		scheduler.Offer(schedule.Job[struct{}]{Seq: seq, Tenant: tenant})
	}
	for i := range waiting {
		offer(strconv.Itoa(i))
	}
	runtime.GC()
	now, began := time.Unix(0, 0), time.Now()
	for range choices {
		job, slot, ok := scheduler.Start(now)
		if !ok {
			return 0, errors.New("the scheduler chose no job")
		}
		now = now.Add(time.Second)
		scheduler.Finish(now, slot, schedule.Ending{Outcome: gantry.OutcomeDone})
		offer(job.Tenant)
	}
	return time.Since(began) / choices, nil
}
