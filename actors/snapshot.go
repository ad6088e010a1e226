package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/histogram"
	"github.com/gantry/gantry/internal/lifecycle"
)

// Snapshot is the state of the actors at one moment.
type Snapshot struct {
	// BreakerOpen is true while the worker, or one of its targets, is unwell and only probes start there.
	BreakerOpen bool `json:"breaker_open"`
	// LedgerError says why the ledger cannot be used.
	LedgerError string       `json:"ledger_error,omitempty"`
	Lanes       []LaneStatus `json:"lanes"`
	Slots       []SlotStatus `json:"slots"`
	// Frozen lists the jobs that wait to go on, each with the slot that it started in.
	Frozen []SlotStatus  `json:"frozen,omitempty"`
	Actors []ActorStatus `json:"actors"`
}

// LaneStatus counts a lane's jobs, in memory and in the ledger; those at
// the broker are in AtBroker. The ended ones are those that the ledger had at
// the start, and those that have ended since.
type LaneStatus struct {
	Name       string       `json:"name"`
	Topic      string       `json:"topic"`
	Group      string       `json:"group"`
	Order      config.Order `json:"order,omitempty"`
	Delayed    int          `json:"delayed"`
	Queued     int          `json:"queued"`
	Running    int          `json:"running"`
	Retrying   int          `json:"retrying"`
	Delivering int          `json:"delivering"`
	Done       int          `json:"done"`
	Dead       int          `json:"dead"`
	Cancelled  int          `json:"cancelled"`
	Expired    int          `json:"expired"`
	// Paused is true while none of the lane's jobs start.
	Paused bool `json:"paused"`
	// Wanted is true while a worker waits to take its jobs.
	Wanted bool `json:"wanted,omitempty"`
	// JobSeconds is the worker time that its jobs usually take, or 0 before the first has ended.
	JobSeconds float64 `json:"job_seconds"`
	// OldestWaitSeconds is how long its oldest due job has waited.
	OldestWaitSeconds float64 `json:"oldest_wait_seconds"`
	// DrainSeconds is the expected time until the due jobs are done, or 0 if there are none or that is not known.
	DrainSeconds      float64 `json:"drain_seconds"`
	DrainIsLowerBound bool    `json:"drain_is_lower_bound,omitempty"`
	// Backlog is true while more messages may be waiting at the broker.
	Backlog bool `json:"backlog"`
	// AtBroker is nil on RocketMQ without name servers, and until they have first been asked.
	AtBroker *BrokerBacklog `json:"at_broker,omitempty"`
	// OnlyCopy counts the unfinished jobs that are older than the broker's
	// retention, or within an hour of it.
	OnlyCopy int `json:"only_copy"`
	// Rescuing is true while an old backlog is being copied to the ledger.
	Rescuing bool `json:"rescuing"`
	// Error says why the lane cannot fetch.
	Error string `json:"error,omitempty"`
}

// BrokerBacklog is what a lane's group has yet to receive. It includes messages
// that the lane's filter will skip.
type BrokerBacklog struct {
	Messages int64 `json:"messages"`
	// Oldest is when the first of them was stored, and AgeSeconds is its age now.
	Oldest     time.Time `json:"oldest,omitzero"`
	AgeSeconds float64   `json:"age_seconds"`
	// Measured is the time of the figures, or zero if there are none yet.
	Measured time.Time `json:"measured,omitzero"`
	// Error says why they could not be refreshed.
	Error string `json:"error,omitempty"`
}

// SlotState is what a slot is doing.
type SlotState string

// The states of a slot.
const (
	SlotFree    SlotState = "free"
	SlotRunning SlotState = "running"
	// SlotStuck holds a handler that ignores its cancelled context.
	SlotStuck SlotState = "stuck"
	// SlotFrozen is the state of a job that has left its slot to a more urgent one.
	SlotFrozen SlotState = "frozen"
	// SlotUnknown is closed, since the worker may still be computing.
	SlotUnknown SlotState = "unknown"
)

// SlotStatus is one slot.
type SlotStatus struct {
	// Slot counts from 1.
	Slot   int       `json:"slot"`
	State  SlotState `json:"state"`
	Target string    `json:"target,omitempty"`
	// Unwell is true while the breaker of the slot's worker is open.
	Unwell bool   `json:"unwell,omitempty"`
	Lane   string `json:"lane,omitempty"`
	JobID  string `json:"job_id,omitempty"`
	// Batch counts the jobs in the slot if there are several, of which JobID is the first.
	Batch    int             `json:"batch,omitempty"`
	Since    time.Time       `json:"since,omitzero"`
	Progress gantry.Progress `json:"progress,omitzero"`
	// FrozenSeconds is the part of the time since then that the job has been frozen for.
	FrozenSeconds float64 `json:"frozen_seconds,omitempty"`
	// These two are set once the job has shown its own pace.
	ExpectedEnd        time.Time `json:"expected_end,omitzero"`
	ExpectedCheckpoint time.Time `json:"expected_checkpoint,omitzero"`
	// LeaseExpires is set if a worker has taken the job.
	LeaseExpires time.Time `json:"lease_expires,omitzero"`
	ClosedUntil  time.Time `json:"closed_until,omitzero"`
}

// ActorStatus is one actor.
type ActorStatus struct {
	Name string `json:"name"`
	// Mailbox counts waiting messages; the parser's includes its lanes.
	Mailbox int    `json:"mailbox"`
	Handled uint64 `json:"handled"`
	// Lanes splits the parser's waiting jobs by lane.
	Lanes []int `json:"lanes,omitempty"`
	// These four cover the last 10 to 20 s. Busy is a share of the time, from 0 to 1.
	PerSecond float64          `json:"per_second"`
	Busy      float64          `json:"busy"`
	Waiting   histogram.Spread `json:"waiting_seconds"`
	Handling  histogram.Spread `json:"handling_seconds"`
	Lifetime  *Timings         `json:"-"`
	Restarts  int              `json:"restarts"`
	LastPanic string           `json:"last_panic,omitempty"`
}

// Snapshot reads each actor's state between two of its turns.
func (g *Group) Snapshot() Snapshot {
	snapshot := Snapshot{Lanes: make([]LaneStatus, len(g.fetchers))}
	for i, f := range g.fetchers {
		lane := g.settings.Lanes[i]
		snapshot.Lanes[i] = LaneStatus{Name: lane.Name, Topic: lane.Topic, Group: lane.Group, Order: lane.Order}
		snapshot.Actors = append(snapshot.Actors, f.inspect(func(*ActorStatus) {
			if f.trouble != nil {
				snapshot.Lanes[i].Error = f.trouble.Error()
			}
		}))
	}
	snapshot.Actors = append(snapshot.Actors, g.parser.inspect(func(status *ActorStatus) {
		for lane := range snapshot.Lanes {
			status.Lanes = append(status.Lanes, g.parser.scheduler.Waiting(lane))
			status.Mailbox += status.Lanes[lane]
			snapshot.Lanes[lane].Paused = g.parser.scheduler.LanePaused(lane)
			snapshot.Lanes[lane].Wanted = slices.ContainsFunc(g.parser.takers, func(t *taker) bool { return t.Lanes[lane] })
		}
		for slot, run := range g.parser.runs {
			if status := g.parser.slotStatus(slot); slot < g.settings.AllSlots() {
				snapshot.Slots, snapshot.BreakerOpen = append(snapshot.Slots, status), snapshot.BreakerOpen || status.Unwell
			} else if run != nil {
				status.Slot, status.State = run.id.Slot+1, SlotFrozen
				snapshot.Frozen = append(snapshot.Frozen, status)
			}
		}
	}), g.supervisor.inspect(func(*ActorStatus) {
		if trouble := g.supervisor.machine.Trouble(); trouble != nil {
			snapshot.LedgerError = trouble.Error()
		}
		for i := range snapshot.Lanes {
			lane, counts := &snapshot.Lanes[i], g.supervisor.machine.Counts(i)
			lane.Delayed, lane.Queued, lane.Running, lane.Retrying = counts.Delayed, counts.Queued, counts.Running, counts.Retrying
			lane.Delivering = counts.Delivering
			lane.Done, lane.Dead, lane.Cancelled, lane.Expired = counts.Done, counts.Dead, counts.Cancelled, counts.Expired
			lane.Backlog, lane.Rescuing = g.supervisor.machine.Backlog(i), g.supervisor.machine.Rescuing(i)
		}
	}))
	return snapshot
}

// Trouble returns why the ledger cannot be used or a lane cannot fetch, or nil.
func (g *Group) Trouble() (trouble error) {
	g.Inspect(func(machine *lifecycle.Machine) { trouble = machine.Trouble() })
	for i, f := range g.fetchers {
		f.between(func() {
			if trouble == nil && f.trouble != nil {
				trouble = fmt.Errorf("lane %s cannot fetch: %w", g.settings.Lanes[i].Name, f.trouble)
			}
		})
	}
	return trouble
}

// between calls read between two of the actor's turns.
func (p *process) between(read func()) {
	p.mailbox.turn.Lock()
	defer p.mailbox.turn.Unlock()
	read()
}

func (p *process) inspect(read func(*ActorStatus)) ActorStatus {
	p.mailbox.turn.Lock()
	defer p.mailbox.turn.Unlock()
	status := ActorStatus{
		Name: p.name, Mailbox: p.mailbox.UserMessageCount(), Handled: p.mailbox.handled,
		Restarts: p.mailbox.panics, LastPanic: p.mailbox.lastPanic,
	}
	p.mailbox.gauge.report(&status)
	read(&status)
	return status
}

func (p *parser) slotStatus(slot int) SlotStatus {
	status := SlotStatus{Slot: slot + 1, State: SlotFree, Target: p.targetOf(slot), ClosedUntil: p.closedUntil(slot)}
	status.Unwell = p.scheduler.BreakerOpen(p.scheduler.TargetOf(slot))
	if !p.scheduler.ClosedUntil(slot).IsZero() {
		status.State = SlotUnknown
	}
	if run := p.runs[slot]; run != nil {
		status.State, status.Lane, status.JobID, status.Since = SlotRunning, run.lane, run.jobID, run.started
		if len(run.riders) > 0 {
			status.Batch = len(run.riders) + 1
		}
		if run.stuck {
			status.State = SlotStuck
		}
		status.Progress, status.FrozenSeconds = run.currentProgress(), run.frozenFor().Seconds()
		if status.ExpectedEnd, status.ExpectedCheckpoint = run.expect(); run.lease != nil {
			status.LeaseExpires = run.lease.Expires()
		}
	}
	return status
}
