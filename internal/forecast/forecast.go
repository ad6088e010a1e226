// Package forecast works out how long a job will wait. It is pure.
package forecast

import (
	"cmp"
	"slices"
	"time"
)

// mostLoad is the share of the worker that streams of more urgent jobs are taken to need at most.
const mostLoad = 0.9

// Lane is a lane as it stands.
type Lane struct {
	// Waiting counts its due jobs, at the broker too. Uncounted is true if there may be more.
	Waiting   int
	Uncounted bool
	// JobTime is 0 if it has not been measured.
	JobTime time.Duration
	// PerSecond is the rate at which its jobs are expected to keep coming.
	PerSecond float64
	Paused    bool
	Share     float64
	// Interval is the least time between two of its starts.
	Interval time.Duration
}

// Slot is a slot that is or will be of use.
type Slot struct {
	// Lane is that of its job, or -1.
	Lane int
	// Ran is how long that has been running.
	Ran time.Duration
	// Left is the time until it is free, if that is known.
	Left *time.Duration
	// Yield is the time until its job can step aside, if that is known.
	Yield *time.Duration
}

// Scene is an engine as it stands, with its lanes most urgent first.
type Scene struct {
	Lanes []Lane
	Slots []Slot
	// Frozen jobs go on before the others of their lane start.
	Frozen []Slot
	// Batch is the most jobs in a slot.
	Batch    int
	Interval time.Duration
}

// Guess is a forecast for one job.
type Guess struct {
	// Position is 1 for the job that starts next.
	Position int
	// Known is false if there is no measured job time to go by, or no slot.
	Known bool
	// Wait is the time until it starts, and Run its usual time after that.
	Wait, Run time.Duration
	// LowerBound is true if there may be more ahead of it than was counted.
	LowerBound bool
}

// JobTime returns a lane's, or for want of that another's.
func (s *Scene) JobTime(lane int) time.Duration {
	took := s.Lanes[lane].JobTime
	for _, other := range s.Lanes {
		took = cmp.Or(took, other.JobTime)
	}
	return took
}

// Left returns the time until a slot's job is expected to end.
func (s *Scene) Left(slot Slot) time.Duration {
	switch {
	case slot.Left != nil:
		return *slot.Left
	case slot.Lane < 0:
		return 0
	default:
		return max(s.JobTime(slot.Lane)-slot.Ran, 0)
	}
}

// Of forecasts for a job that has so many of its own lane ahead.
func (s *Scene) Of(lane, ahead int) Guess {
	own, slots := s.Lanes[lane], float64(len(s.Slots))
	guess := Guess{Position: ahead + 1, Run: s.JobTime(lane), LowerBound: own.Paused}
	ownStarts := ahead / s.Batch
	starts, work, load := ownStarts, float64(ownStarts)*guess.Run.Seconds(), 0.0
	for i, other := range s.Lanes {
		jobTime := s.JobTime(i).Seconds()
		switch {
		case other.Paused || i == lane:
		case i > lane:
			if other.Waiting > 0 {
				load += other.Share
			}
		case other.Interval > 0 && other.Waiting > len(s.Slots):
			// Its rate leaves the rest of the worker to others.
			load += jobTime / other.Interval.Seconds() / slots
		default:
			batches := (other.Waiting + s.Batch - 1) / s.Batch
			guess.Position, guess.LowerBound = guess.Position+other.Waiting, guess.LowerBound || other.Uncounted
			starts, work, load = starts+batches, work+float64(batches)*jobTime, load+other.PerSecond*jobTime/slots/float64(s.Batch)
		}
	}
	if guess.Known = guess.Run > 0 && len(s.Slots) > 0; !guess.Known {
		return guess
	}

	// The jobs ahead take the slots in turn, as those come free.
	free := s.freeTimes(lane)
	wait := free[starts%len(free)].Seconds()
	if starts > 0 {
		wait += float64(starts/len(free)) * work / float64(starts)
	}
	wait /= 1 - min(load, mostLoad)
	starved := load > mostLoad
	if own.Share > 0 {
		onShare := float64(ownStarts+1) * guess.Run.Seconds() / own.Share / slots
		if starved || onShare < wait {
			wait, starved = onShare, false
		}
	}
	guess.LowerBound = guess.LowerBound || starved
	wait = max(wait, float64(starts)*s.Interval.Seconds(), float64(ownStarts)*own.Interval.Seconds())
	guess.Wait = time.Duration(min(wait, longest.Seconds()) * float64(time.Second))
	return guess
}

// longest keeps a forecast from overflowing.
const longest = 100 * 365 * 24 * time.Hour

func (s *Scene) freeTimes(lane int) []time.Duration {
	free := make([]time.Duration, len(s.Slots))
	for i, slot := range s.Slots {
		if free[i] = s.Left(slot); slot.Lane > lane && slot.Yield != nil {
			free[i] = min(free[i], *slot.Yield)
		}
	}
	slices.Sort(free)
	for _, job := range s.Frozen {
		if job.Lane <= lane {
			free[0] += s.Left(job)
			slices.Sort(free)
		}
	}
	return free
}
