// Package lifecycle decides what happens to a job on each event. It is a pure
// state machine: events go in with their time, and [Effects] come out.
//
//	received ─> queued ─> running ─┬─> done
//	              ^ ^        │     └─> dead
//	              │ └─ yield, busy
//	              └─── retrying, delayed (snooze)
package lifecycle

import (
	"math/rand/v2"
	"time"

	"github.com/google/btree"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/schedule"
)

// Call and Answer are the broker calls that a machine asks for, and their results.
type (
	Call   = lease.Call[*Job]
	Answer = lease.Answer[*Job]
)

// Job is a message that the engine holds.
type Job struct {
	// Seq identifies the job while it is held, and gives its place in its lane.
	Seq        uint64
	Lane       int
	Message    broker.Message
	State      gantry.State
	Failures   int
	Due        time.Time
	Checkpoint []byte
	Record     schedule.Record

	leases []*lease.Lease[*Job]
	// excused is set while the job waits for an unwell worker.
	excused bool
	// buried is set once the dead-letter topic has its copy.
	buried bool
}

// Effects are what the machine wants done. They are valid until the next event.
type Effects struct {
	// Offers are jobs for the ready queue.
	Offers []*Job
	Calls  []Call
	Events []gantry.Event
}

// Machine holds every job from its receipt until its leases are settled.
type Machine struct {
	lanes    []lane
	bySeq    map[uint64]*Job
	waiting  *btree.BTreeG[*Job]
	leases   *lease.Table[*Job]
	finished finished
	jitter   *rand.Rand
	effects  Effects
	lastSeq  uint64
	halted   bool
}

type lane struct {
	config.Lane
	jobs   map[string]*Job
	credit credit
	counts Counts
}

// Counts are a lane's jobs by state: those held now, and those ended so far.
type Counts struct {
	Delayed, Queued, Running, Retrying, Done, Dead int
}

func (c *Counts) of(state gantry.State) *int {
	switch state {
	case gantry.StateDelayed:
		return &c.Delayed
	case gantry.StateQueued:
		return &c.Queued
	case gantry.StateRunning:
		return &c.Running
	case gantry.StateRetrying:
		return &c.Retrying
	case gantry.StateDone:
		return &c.Done
	default:
		return &c.Dead
	}
}

// New returns a machine for resolved settings. The seed drives retry jitter.
func New(settings config.Config, seed uint64) *Machine {
	m := &Machine{
		bySeq:    map[uint64]*Job{},
		leases:   lease.NewTable[*Job](),
		finished: newFinished(),
		jitter:   rand.New(rand.NewPCG(seed, 0)), //nolint:gosec // Jitter is no secret.
		waiting: btree.NewG(16, func(a, b *Job) bool {
			if order := a.Due.Compare(b.Due); order != 0 {
				return order < 0
			}
			return a.Seq < b.Seq
		}),
	}
	for _, settingsOfLane := range settings.Lanes {
		m.lanes = append(m.lanes, lane{Lane: settingsOfLane, jobs: map[string]*Job{}, credit: newCredit(settings.Slots)})
	}
	return m
}

// Effects returns what has piled up since the last call.
func (m *Machine) Effects() Effects {
	effects := m.effects
	effects.Calls = m.leases.Calls
	m.effects = Effects{Offers: effects.Offers[:0], Events: effects.Events[:0]}
	m.leases.Calls = m.leases.Calls[:0]
	return effects
}

// Tick wakes the jobs and renews the leases that are due.
func (m *Machine) Tick(now time.Time) {
	for {
		job, ok := m.waiting.Min()
		if !ok || job.Due.After(now) {
			break
		}
		m.waiting.DeleteMin()
		m.enqueue(now, job)
	}
	m.leases.Tick(now)
}

// Wake returns the time of the next useful Tick, or the zero time.
func (m *Machine) Wake() time.Time {
	wake := m.leases.Wake()
	if job, ok := m.waiting.Min(); ok && (wake.IsZero() || job.Due.Before(wake)) {
		return job.Due
	}
	return wake
}

// Counts returns a lane's figures.
func (m *Machine) Counts(lane int) Counts { return m.lanes[lane].counts }

// Settled reports whether no lease is left but those of running jobs.
func (m *Machine) Settled() bool {
	left := m.leases.Len()
	for _, job := range m.bySeq {
		if job.State == gantry.StateRunning {
			left -= len(job.leases)
		}
	}
	return left == 0
}

func (m *Machine) setState(job *Job, state gantry.State) {
	lane := &m.lanes[job.Lane]
	if job.State != "" {
		*lane.counts.of(job.State)--
	}
	*lane.counts.of(state)++
	job.State = state
	m.setExcused(job, false)
}

func (m *Machine) setExcused(job *Job, excused bool) {
	switch {
	case excused && !job.excused:
		m.lanes[job.Lane].credit.excused++
	case !excused && job.excused:
		m.lanes[job.Lane].credit.excused--
	}
	job.excused = excused
}

func (m *Machine) emit(now time.Time, job *Job, event gantry.Event) {
	event.Time, event.Lane, event.JobID, event.State = now, m.lanes[job.Lane].Name, job.Message.ID, job.State
	m.effects.Events = append(m.effects.Events, event)
}

// Note puts an event from elsewhere in line with the machine's own.
func (m *Machine) Note(event gantry.Event) { m.effects.Events = append(m.effects.Events, event) }
