package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/gantry/gantry"
)

// Batching is how jobs share a slot. A Size under 2 means that they do not.
type Batching struct {
	Size int
	Wait time.Duration
}

// mostBeside returns the size of the largest batch that a job may be in.
func (s *Scheduler[W]) mostBeside(job *Job[W]) int {
	if job.Suspect {
		return 1
	}
	return cmp.Or(job.Record.most, s.settings.Batch.Size)
}

// ripeAt returns when a lane's next batch has waited long enough, if it has one.
func (s *Scheduler[W]) ripeAt(l *lane[W]) (at time.Time, ok bool) {
	head, ok := l.head()
	if ok && l.queue.Len() < s.mostBeside(&head) {
		at = head.Ready.Add(s.settings.Batch.Wait)
	}
	return at, ok
}

// gathering reports whether every lane waits for its batch to fill. Once any is ripe the most
// urgent goes, full or not: it may neither be overtaken nor keep a slot idle that is wanted.
func (s *Scheduler[W]) gathering() bool {
	for i := 0; s.settings.Batch.Size > 1 && i < len(s.lanes); i++ {
		if at, ok := s.ripeAt(&s.lanes[i]); ok && s.lanes[i].open(s.now) && !at.After(s.now) {
			return false
		}
	}
	return s.settings.Batch.Size > 1
}

// board fills a slot with the jobs that come next in its lane.
func (s *Scheduler[W]) board(run *slot[W]) {
	l := &s.lanes[run.job.Lane]
	for most := s.mostBeside(&run.job); len(run.riders)+1 < most; {
		next, ok := l.head()
		if most = min(most, s.mostBeside(&next)); !ok || len(run.riders)+1 >= most {
			return
		}
		run.riders = append(run.riders, s.seat(next))
	}
}

// Riders returns the jobs that share a slot with the one that Start has given it.
func (s *Scheduler[W]) Riders(slotIndex int) (jobs []Job[W]) {
	for _, rider := range s.slots[slotIndex].riders {
		jobs = append(jobs, rider.job)
	}
	return jobs
}

// batched finds a running job that shares its slot.
func (s *Scheduler[W]) batched(seq uint64) *member[W] {
	for i := 0; s.settings.Batch.Size > 1 && i < len(s.slots); i++ {
		run := &s.slots[i]
		if at := slices.IndexFunc(run.riders, func(rider member[W]) bool { return rider.job.Seq == seq }); at >= 0 {
			return &run.riders[at]
		} else if len(run.riders) > 0 && run.job.Seq == seq {
			return &run.member
		}
	}
	return nil
}

// FinishBatch is Finish for a slot with riders, whose endings follow the first job's.
// With shared, those are one error that names no job.
func (s *Scheduler[W]) FinishBatch(now time.Time, slotIndex int, endings []Ending, shared bool) []Verdict[W] {
	s.pass(now)
	ended := s.slots[slotIndex]
	s.charge(&ended)
	has := func(outcome gantry.Outcome) bool {
		return slices.ContainsFunc(endings, func(ending Ending) bool { return ending.Outcome == outcome })
	}
	var ofSlot Ending
	if has(gantry.OutcomeUnknown) {
		ofSlot.Outcome = gantry.OutcomeUnknown
	}
	closed, served := s.vacate(now, slotIndex, ofSlot), has(gantry.OutcomeDone)

	verdicts := make([]Verdict[W], len(endings))
	for i, ending := range endings {
		one := ended
		if one.alone = false; i > 0 {
			one.member = ended.riders[i-1]
		}
		failed := ending.Outcome == gantry.OutcomeRetry || ending.Outcome == gantry.OutcomeFail || ending.Outcome == gantry.OutcomeUnknown
		split := shared && failed && !ending.Interrupted && !ending.Final
		if split {
			one.job.Record.most, ending.Interrupted = (len(endings)+1)/2, true
		}
		ending.OwnFault = ending.OwnFault || (served && failed)
		verdicts[i] = s.judge(now, &one, ending)
		verdicts[i].Split = split
	}
	verdicts[0].SlotClosed = closed
	return verdicts
}

func (s *Scheduler[W]) batchSize() int { return max(s.settings.Batch.Size, 1) }
