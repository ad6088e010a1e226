package telemetry

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

var (
	// A job may take milliseconds or hours, and wait until the broker's retention is over.
	runBuckets  = []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 20, 30, 60, 90, 120, 180, 300, 600, 900, 1800, 3600, 3 * 3600}
	waitBuckets = slices.Concat(runBuckets, []float64{6 * 3600, 12 * 3600, 24 * 3600, 48 * 3600, 72 * 3600})

	endStates = slices.DeleteFunc(gantry.States(), func(state gantry.State) bool { return !state.Ended() })
	// runEnds end a run, if they name a slot.
	runEnds = []gantry.EventKind{
		gantry.JobDone, gantry.JobRetrying, gantry.JobDead, gantry.JobCancelled, gantry.JobSnoozed, gantry.JobPostponed, gantry.JobPreempted, gantry.JobSplit,
	}
	otherJobEvents = []gantry.EventKind{
		gantry.JobJoined, gantry.JobFollowing, gantry.JobCheckpoint, gantry.JobStuck, gantry.JobRecovered, gantry.JobReplayed, gantry.JobPromoted,
		gantry.JobFrozen, gantry.JobThawed, gantry.JobDelivered, gantry.JobUndelivered, gantry.LeaseLapsed, gantry.LeaseTrouble,
	}
	engineEvents = []gantry.EventKind{
		gantry.BrokerAway, gantry.LedgerAway, gantry.RescueStarted, gantry.RescueStalled, gantry.BreakerOpened, gantry.WorkerMisconfigured, gantry.SlotClosed,
	}
)

// eventMetrics counts an engine's events.
type eventMetrics struct {
	lanes  map[string]*laneMetrics
	engine map[gantry.EventKind]prometheus.Counter
}

type laneMetrics struct {
	received     prometheus.Counter
	ended        map[gantry.State]prometheus.Counter
	runs, others map[gantry.EventKind]prometheus.Counter
	wait, run    prometheus.Observer
}

func newEventMetrics(all *collection, settings config.Config) *eventMetrics {
	var (
		received = all.counter("jobs_received_total", "Jobs that came from the broker.", "lane")
		ended    = all.counter("jobs_ended_total", "Jobs that reached a final state.", "lane", "state")
		runs     = all.counter("job_runs_total", "Stays of a job in a slot, by how they ended.", "lane", "outcome")
		others   = all.counter("job_events_total", "Other things that happened to jobs.", "lane", "event")
		wait     = all.histogram("job_wait_seconds", "Time from when a job was sent or due to its first start.", waitBuckets, "lane")
		run      = all.histogram("job_run_seconds", "Length of a stay in a slot, unless the worker was unwell.", runBuckets, "lane")
	)
	m := &eventMetrics{
		lanes:  map[string]*laneMetrics{},
		engine: countersOf(all.counter("engine_events_total", "Times that a trouble began, however briefly.", "event"), engineEvents),
	}
	for _, lane := range settings.Lanes {
		m.lanes[lane.Name] = &laneMetrics{
			received: received.WithLabelValues(lane.Name), ended: countersOf(ended, endStates, lane.Name),
			runs: countersOf(runs, runEnds, lane.Name), others: countersOf(others, otherJobEvents, lane.Name),
			wait: wait.WithLabelValues(lane.Name), run: run.WithLabelValues(lane.Name),
		}
	}
	return m
}

func (m *eventMetrics) count(event gantry.Event) {
	lane, known := m.lanes[event.Lane]
	switch {
	case known && event.Kind == gantry.JobReceived:
		lane.received.Inc()
	case known && event.Kind == gantry.JobStarted:
		if event.Waited > 0 {
			lane.wait.Observe(event.Waited.Seconds())
		}
	case m.engine[event.Kind] != nil:
		m.engine[event.Kind].Inc()
	case known:
		lane.count(&event)
	}
}

func (l *laneMetrics) count(event *gantry.Event) {
	if runs := l.runs[event.Kind]; runs != nil && event.Slot > 0 {
		runs.Inc()
		if event.Kind != gantry.JobPostponed {
			l.run.Observe(event.Took.Seconds())
		}
	} else if others := l.others[event.Kind]; others != nil {
		others.Inc()
	}
	switch event.Kind {
	// With worker.deliver, a job gets its final state only with its delivery.
	case gantry.JobDone, gantry.JobDead, gantry.JobCancelled, gantry.JobExpired, gantry.JobDelivered, gantry.JobUndelivered:
		if ended := l.ended[event.State]; ended != nil {
			ended.Inc()
		}
	default:
	}
}
