package gantry

import "time"

// State is where a job stands.
type State string

// The states of a job.
const (
	StateDelayed  State = "delayed"
	StateQueued   State = "queued"
	StateRunning  State = "running"
	StateRetrying State = "retrying"
	// StateDelivering is a job whose work is over, until worker.deliver has reported that.
	StateDelivering State = "delivering"
	StateDone       State = "done"
	StateDead       State = "dead"
	StateCancelled  State = "cancelled"
	StateExpired    State = "expired"
)

// States lists every state.
func States() []State {
	return []State{StateDelayed, StateQueued, StateRunning, StateRetrying, StateDelivering, StateDone, StateDead, StateCancelled, StateExpired}
}

// Ended reports whether a job in this state will not run again by itself.
func (s State) Ended() bool {
	return s == StateDone || s == StateDead || s == StateCancelled || s == StateExpired
}

// EventKind says what an [Event] reports.
type EventKind string

// Events about one job.
const (
	JobReceived    EventKind = "received"
	JobJoined      EventKind = "joined" // a second delivery of a known message
	JobStarted     EventKind = "started"
	JobCheckpoint  EventKind = "checkpoint" // or the end of a slice
	JobPreempted   EventKind = "preempted"  // it stepped aside, for an urgent job or a stop
	JobPostponed   EventKind = "postponed"  // the worker was unwell
	JobSplit       EventKind = "split"      // its batch failed as a whole, so it runs again in a smaller one
	JobSnoozed     EventKind = "snoozed"
	JobRetrying    EventKind = "retrying"
	JobStuck       EventKind = "stuck" // its handler ignores a cancelled context
	JobDone        EventKind = "done"
	JobDead        EventKind = "dead"
	JobCancelled   EventKind = "cancelled"
	JobExpired     EventKind = "expired"
	JobFollowing   EventKind = "following" // it waits for the job that has its key
	JobRecovered   EventKind = "recovered" // it was running when the engine died
	JobReplayed    EventKind = "replayed"
	JobPromoted    EventKind = "promoted"
	JobFrozen      EventKind = "frozen"
	JobThawed      EventKind = "thawed"
	JobDelivered   EventKind = "delivered"
	JobUndelivered EventKind = "undelivered" // a delivery failed; it is repeated at Due, if that is set
	LeaseLapsed    EventKind = "lease_lapsed"
	LeaseTrouble   EventKind = "lease_trouble" // a broker call failed and will be repeated
)

// Events about the engine.
const (
	BrokerAway          EventKind = "broker_away"
	BrokerBack          EventKind = "broker_back"
	LedgerAway          EventKind = "ledger_away"
	LedgerBack          EventKind = "ledger_back"
	RescueStarted       EventKind = "rescue_started"
	RescueStalled       EventKind = "rescue_stalled" // the disk's reserve is reached
	LanePaused          EventKind = "lane_paused"
	LaneResumed         EventKind = "lane_resumed"
	BreakerOpened       EventKind = "breaker_opened"
	BreakerClosed       EventKind = "breaker_closed"
	WorkerMisconfigured EventKind = "worker_misconfigured"
	SlotClosed          EventKind = "slot_closed"
	SlotOpened          EventKind = "slot_opened"
	ActorRestarted      EventKind = "actor_restarted"
)

// Event is one thing that happened in an engine. It never holds a body.
type Event struct {
	Kind  EventKind `json:"kind"`
	Time  time.Time `json:"time"`
	Lane  string    `json:"lane,omitempty"`
	JobID string    `json:"job_id,omitempty"`
	// State is the job's state after the event.
	State   State `json:"state,omitempty"`
	Attempt int   `json:"attempt,omitempty"`
	// Slot counts from 1.
	Slot int `json:"slot,omitempty"`
	// Target is the entry of worker.targets that the event concerns.
	Target string `json:"target,omitempty"`
	// Took is the length of the run that this event ends, less any time frozen.
	Took time.Duration `json:"took_ns,omitempty"`
	// Waited is set at a job's first start, to the time since it was sent or due.
	Waited time.Duration `json:"waited_ns,omitempty"`
	// Due is when a waiting job may run again.
	Due   time.Time `json:"due,omitzero"`
	Error string    `json:"error,omitempty"`
}
