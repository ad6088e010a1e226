// Package schedule decides which job runs next, in which slot, and which job
// makes room for it. It is a pure state machine: no clock, goroutine or I/O.
package schedule

import (
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/gantry/gantry/config"
)

// Settings shape a [Scheduler].
type Settings struct {
	Lanes int
	// Each of Targets workers has Slots slots, numbered target by target. 0 means one.
	Targets, Slots int
	Preempt        config.Preempt
	Cooldown       time.Duration
	// Rate limits all starts. Paces has an entry for each lane, or none.
	Rate  config.Rate
	Paces []Pace
	Batch Batching
	// Take is true if workers come for the jobs.
	Take bool
}

// Pace is how a lane's jobs are started, beyond their urgency.
type Pace struct {
	Rate  config.Rate
	Share config.Share
	// Fair takes turns among the jobs' tenants.
	Fair bool
}

// Job is a job that is due. W is whatever the caller needs to run it.
type Job[W any] struct {
	// Seq identifies the job, and gives its place in its lane: lowest first.
	Seq uint64
	// Lane 0 is the most urgent.
	Lane int
	// Priority goes before Seq: highest first.
	Priority int
	// Ready is when it began to wait for a slot.
	Ready time.Time
	// Tenant is its key in a lane that is fair.
	Tenant string
	Record Record
	// Suspect jobs may kill the engine. They never run together, so that the
	// blame falls on the right one.
	Suspect bool
	Task    Task
	Work    W
}

// Task is work that a job has begun at a target, and can go back to.
type Task struct {
	Exists bool
	Target int
	// Inherited is true if the last engine ended while it was watching the task.
	Inherited bool
}

// Record is what the scheduler has learnt about a job. Hand it back when the
// job is offered again.
type Record struct {
	cancels int
	// most is the size of the largest batch that it may be in, once one has failed.
	most int
	// tries holds, by target, the number of the newest run when this job last
	// failed there. It is nil until a failure, and is replaced rather than changed.
	tries []uint64
	// lost is true if its last run ended with the slot closed.
	lost bool
	// guilty is set once the job has failed on a worker that served others.
	guilty bool
}

func (r *Record) lastTryAt(target int) uint64 {
	if target >= len(r.tries) {
		return 0
	}
	return r.tries[target]
}

func (r *Record) noteTry(target int, run uint64) {
	tries := make([]uint64, max(len(r.tries), target+1))
	copy(tries, r.tries)
	tries[target], r.tries = run, tries
}

// Scheduler holds the ready queue and the slots.
type Scheduler[W any] struct {
	settings Settings
	lanes    []lane[W]
	targets  []target
	// slots holds the real ones, and then a place for each job that is frozen.
	slots  []slot[W]
	starts uint64
	// running leaves out the frozen.
	running, frozen, closed int
	// leaving counts the running jobs that were told to step aside.
	leaving  int
	suspects int
	// priorities holds those of the queued jobs that have one, which finding them takes.
	priorities map[uint64]int
	// withTasks lists the queued jobs that have a task.
	withTasks      []Job[W]
	halted, paused bool
	rate           limiter
	// now is the latest time that it has been told, and typical how long a run takes.
	now     time.Time
	typical time.Duration
}

type lane[W any] struct {
	queue            *btree.BTreeG[Job[W]]
	running          int
	expected, paused bool
	rate             limiter
	typical          time.Duration
	// takers counts the workers that wait for a job of the lane. It is 1 if jobs are not taken.
	takers int
	account
	// fair is nil if the oldest job is next.
	fair *fairness
}

// target is one worker.
type target struct {
	free      []int
	running   int
	lastStart uint64
	breaker   breaker
}

// member is a job in a slot.
type member[W any] struct {
	job Job[W]
	// dismissed keeps the job from going back into the queue.
	dismissed bool
	// tenant has been charged guess.
	tenant *tenant
	guess  time.Duration
}

type slot[W any] struct {
	member[W]
	// riders are the other jobs of its batch.
	riders []member[W]
	// serves is set if a worker has taken the job; see Taken.
	serves          []bool
	target          int
	running, frozen bool
	leaving         bool
	// start numbers the run; alone is true if its target had no other then.
	start uint64
	alone bool
	// rejoined is true if the slot was closed for this job's own task.
	rejoined bool
	// onShare is true if it went ahead of more urgent jobs, and so is not preempted.
	onShare bool
	// since is when it would have started, had it never been frozen.
	since, frozenAt time.Time
	closure
}

// New returns a scheduler with every slot free.
func New[W any](settings Settings) *Scheduler[W] {
	s := &Scheduler[W]{settings: settings, lanes: make([]lane[W], settings.Lanes), targets: make([]target, max(settings.Targets, 1))}
	for i := range s.lanes {
		s.lanes[i].queue = btree.NewG(8, func(a, b Job[W]) bool { return a.Priority > b.Priority || (a.Priority == b.Priority && a.Seq < b.Seq) })
		if !settings.Take {
			s.lanes[i].takers = 1
		}
	}
	s.priorities = map[uint64]int{}
	s.rate.every = settings.Rate.Interval()
	for i, pace := range settings.Paces {
		l := &s.lanes[i]
		if l.rate.every, l.share = pace.Rate.Interval(), float64(pace.Share); pace.Fair {
			l.fair = newFairness()
		}
	}
	s.slots = make([]slot[W], s.realSlots())
	for i := s.realSlots() - 1; i >= 0; i-- {
		s.setFree(i)
	}
	return s
}

func (s *Scheduler[W]) realSlots() int { return len(s.targets) * s.settings.Slots }

// TargetOf returns the target that a slot belongs to.
func (s *Scheduler[W]) TargetOf(slotIndex int) int {
	if slotIndex >= s.realSlots() {
		return s.slots[slotIndex].target
	}
	return slotIndex / s.settings.Slots
}

// slotsOf returns a target's slots, and the index of the first.
func (s *Scheduler[W]) slotsOf(target int) (slots []slot[W], first int) {
	first = target * s.settings.Slots
	return s.slots[first : first+s.settings.Slots], first
}

func (s *Scheduler[W]) setFree(slotIndex int) {
	s.slots[slotIndex] = slot[W]{}
	t := &s.targets[s.TargetOf(slotIndex)]
	t.free = append(t.free, slotIndex)
}

func (t *target) takeFree() (slotIndex int) {
	slotIndex, t.free = t.free[len(t.free)-1], t.free[:len(t.free)-1]
	return slotIndex
}

// count adds a run to the figures of the running, or with -1 takes it out.
func (s *Scheduler[W]) count(run *slot[W], change int) {
	s.running += change
	s.lanes[run.job.Lane].running += change
	s.targets[run.target].running += change
	if run.onShare {
		s.lanes[run.job.Lane].onShare += change
	}
	if run.leaving {
		s.leaving += change
	}
}

// Offer queues a job.
func (s *Scheduler[W]) Offer(job Job[W]) {
	// A restarted actor is given its last message again.
	if _, repeated := s.lanes[job.Lane].queue.ReplaceOrInsert(job); job.Task.Exists && !repeated {
		s.withTasks = append(s.withTasks, job)
	}
	if job.Priority != 0 {
		s.priorities[job.Seq] = job.Priority
	}
	if fair := s.lanes[job.Lane].fair; fair != nil {
		fair.add(job.Tenant, job.Seq)
	}
	for i := range s.targets {
		if job.Record.lastTryAt(i) == 0 {
			s.targets[i].breaker.welcome(job.Seq, job.Lane)
		}
	}
}

func (s *Scheduler[W]) dequeue(lane int, seq uint64) (job Job[W], queued bool) {
	if job, queued = s.lanes[lane].queue.Delete(Job[W]{Seq: seq, Priority: s.priorities[seq]}); job.Task.Exists {
		s.withTasks = slices.DeleteFunc(s.withTasks, func(other Job[W]) bool { return other.Seq == seq })
	}
	if job.Priority != 0 {
		delete(s.priorities, seq)
	}
	if fair := s.lanes[lane].fair; queued && fair != nil {
		fair.remove(job.Tenant, seq)
	}
	return job, queued
}

// Queued returns a job that waits for a slot.
func (s *Scheduler[W]) Queued(lane int, seq uint64) (Job[W], bool) {
	return s.lanes[lane].queue.Get(Job[W]{Seq: seq, Priority: s.priorities[seq]})
}

// Expect says whether jobs of a lane may be on their way from the broker.
// While they may, less urgent jobs do not start.
func (s *Scheduler[W]) Expect(lane int, expected bool) { s.lanes[lane].expected = expected }

// Halt starts no more jobs, and has running ones yield at their next checkpoint.
func (s *Scheduler[W]) Halt() { s.halted = true }

// Wake returns the next time at which Tick or Start could do something that
// they cannot do now, or the zero time.
func (s *Scheduler[W]) Wake(now time.Time) (wake time.Time) {
	consider := func(at time.Time) {
		if !at.IsZero() && (wake.IsZero() || at.Before(wake)) {
			wake = at
		}
	}
	for i := range s.targets {
		if b := &s.targets[i].breaker; b.open && b.probeAt.After(now) {
			consider(b.probeAt)
		}
	}
	for i := range s.lanes {
		if l := &s.lanes[i]; l.queue.Len() > 0 && !l.paused {
			if !l.rate.admits(now) {
				consider(l.rate.next)
			} else if !s.rate.admits(now) {
				consider(s.rate.next)
			} else if s.settings.Batch.Size > 1 {
				if at, _ := s.ripeAt(l); at.After(now) {
					consider(at)
				}
			}
		}
	}
	for i := 0; s.closed > 0 && i < len(s.slots); i++ {
		if !s.slots[i].bequeathed {
			consider(s.slots[i].closedUntil)
		}
	}
	return wake
}

// Running counts the jobs that have started and not finished, frozen or not.
func (s *Scheduler[W]) Running() int { return s.running + s.frozen }

// Waiting counts a lane's queued jobs.
func (s *Scheduler[W]) Waiting(lane int) int { return s.lanes[lane].queue.Len() }

// BreakerOpen reports whether only probing jobs start at a target.
func (s *Scheduler[W]) BreakerOpen(target int) bool { return s.targets[target].breaker.open }
