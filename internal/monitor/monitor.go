// Package monitor makes of an engine's events what people and forecasts ask
// about: time series, a timeline of the slots, and how long jobs take.
package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/gantry/gantry"
)

const (
	// jobTimeMemory is about how many jobs the usual job time is taken over.
	jobTimeMemory = 32
	// A stream of arrivals is judged by its last arrivalMemory, and needs leastArrivals.
	arrivalMemory, leastArrivals = 32, 8
	// growthSamples of a lane's backlog tell whether it is growing.
	growthSamples = 10
)

// Monitor may be used from any goroutine.
type Monitor struct {
	mu       sync.Mutex
	lanes    []*lane
	byName   map[string]*lane
	timeline timeline
	// unwell holds why each target's breaker last opened.
	unwell  map[string]string
	changed bool
}

type lane struct {
	name   string
	series [len(Spans)]series
	// jobTime is the worker time of a job with all its runs. pending is that of runs since the last job's end.
	jobTime, pending time.Duration
	timed            int
	arrivals         [arrivalMemory]time.Time
	started          int
	backlogs         []int
}

// New returns a monitor of the named lanes.
func New(lanes []string) *Monitor {
	m := &Monitor{byName: map[string]*lane{}, unwell: map[string]string{}}
	for _, name := range lanes {
		m.byName[name] = &lane{name: name}
		m.lanes = append(m.lanes, m.byName[name])
	}
	return m
}

// Observe takes events in their order.
func (m *Monitor) Observe(events []gantry.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var l *lane
	for i := range events {
		event := &events[i]
		if event.Kind == gantry.JobReceived {
			continue
		}
		if l == nil || l.name != event.Lane {
			l = m.byName[event.Lane]
		}
		if l != nil && event.JobID != "" {
			m.changed = true
			l.observe(event)
		}
		if event.Kind == gantry.BreakerOpened || event.Kind == gantry.WorkerMisconfigured {
			m.unwell[event.Target] = event.Error
		}
		m.timeline.observe(event)
	}
}

func (l *lane) observe(event *gantry.Event) {
	for i := range l.series {
		l.series[i].observe(Spans[i], event)
	}
	if event.Waited > 0 {
		l.arrivals[l.started%arrivalMemory] = event.Time.Add(-event.Waited)
		l.started++
	}
	// Calls to an unwell worker, and jobs that were given up, would be charged to the next job that ends.
	if event.Kind != gantry.JobPostponed && event.Kind != gantry.JobCancelled {
		l.pending += event.Took
	}
	if event.Slot > 0 && (event.Kind == gantry.JobDone || event.Kind == gantry.JobDead) {
		l.timed = min(l.timed+1, jobTimeMemory)
		l.jobTime, l.pending = max(l.jobTime+(l.pending-l.jobTime)/time.Duration(l.timed), 1), 0
	}
}

// Habits are what a lane's jobs have been seen to do.
type Habits struct {
	// JobTime is 0 until a job has ended.
	JobTime time.Duration
	// PerSecond is the rate at which jobs arrive, or 0 unless they come in a stream that is still going on.
	PerSecond float64
	// Growing is true if more jobs have been waiting nearly each time that Sample was called.
	Growing bool
}

// Habits returns those of a lane.
func (m *Monitor) Habits(now time.Time, lane int) Habits {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.lanes[lane]
	habits, rises := Habits{JobTime: l.jobTime}, 0
	if seen := l.arrivals[:min(l.started, arrivalMemory)]; len(seen) >= leastArrivals {
		first, last := slices.MinFunc(seen, time.Time.Compare), slices.MaxFunc(seen, time.Time.Compare)
		if gap := last.Sub(first) / time.Duration(len(seen)-1); now.Sub(last) < 5*gap {
			habits.PerSecond = 1 / gap.Seconds()
		}
	}
	for i := 1; i < len(l.backlogs); i++ {
		if l.backlogs[i] > l.backlogs[i-1] {
			rises++
		}
	}
	habits.Growing = rises >= growthSamples*7/10 && l.backlogs[len(l.backlogs)-1] >= l.backlogs[0]+rises
	return habits
}

// Sample notes how many jobs of a lane wait. Call it once a minute.
func (m *Monitor) Sample(lane, waiting int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.lanes[lane]
	l.backlogs = append(l.backlogs[max(len(l.backlogs)-growthSamples, 0):], waiting)
}

// Unwell returns why a target's breaker last opened.
func (m *Monitor) Unwell(target string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unwell[target]
}
