package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/gantry/gantry"
)

// linesPerSecond bounds the lines of one kind, so that quick jobs or a broker
// outage do not flood the log. Dead letters are always logged.
const linesPerSecond = 100

type logLine struct {
	level slog.Level
	text  string
}

var logLines = map[gantry.EventKind]logLine{
	gantry.JobReceived:         {slog.LevelDebug, "job received"},
	gantry.JobJoined:           {slog.LevelInfo, "second delivery joined its job"},
	gantry.JobStarted:          {slog.LevelInfo, "job started"},
	gantry.JobCheckpoint:       {slog.LevelDebug, "job saved a checkpoint"},
	gantry.JobPreempted:        {slog.LevelInfo, "job stepped aside"},
	gantry.JobPostponed:        {slog.LevelWarn, "job waits for an unwell worker"},
	gantry.JobSplit:            {slog.LevelInfo, "job's batch failed as a whole and is split"},
	gantry.JobSnoozed:          {slog.LevelInfo, "job snoozed"},
	gantry.JobRetrying:         {slog.LevelWarn, "job failed and will be retried"},
	gantry.JobStuck:            {slog.LevelError, "job is stuck: its handler ignores a cancelled context and keeps its slot"},
	gantry.JobDone:             {slog.LevelInfo, "job done"},
	gantry.JobDead:             {slog.LevelError, "job dead-lettered"},
	gantry.JobCancelled:        {slog.LevelInfo, "job cancelled"},
	gantry.JobExpired:          {slog.LevelWarn, "job expired"},
	gantry.JobFollowing:        {slog.LevelInfo, "job waits for the one with its key"},
	gantry.JobRecovered:        {slog.LevelWarn, "job was running when the last engine died"},
	gantry.JobReplayed:         {slog.LevelInfo, "job retried on request"},
	gantry.JobPromoted:         {slog.LevelInfo, "job moved to another lane"},
	gantry.JobFrozen:           {slog.LevelInfo, "job frozen for a more urgent one"},
	gantry.JobThawed:           {slog.LevelInfo, "job thawed"},
	gantry.JobDelivered:        {slog.LevelInfo, "job's end delivered"},
	gantry.JobUndelivered:      {slog.LevelWarn, "job's end cannot be delivered"},
	gantry.LedgerAway:          {slog.LevelError, "nothing is fetched or started until the ledger works again"},
	gantry.LedgerBack:          {slog.LevelInfo, "the ledger works again"},
	gantry.RescueStarted:       {slog.LevelWarn, "copying an old backlog to the ledger, ahead of the broker's retention"},
	gantry.RescueStalled:       {slog.LevelError, "the old backlog cannot be copied: under 1 GiB is free on the ledger's disk"},
	gantry.LeaseLapsed:         {slog.LevelWarn, "lease lapsed; the redelivery will join the job"},
	gantry.LeaseTrouble:        {slog.LevelWarn, "broker call failed and will be repeated"},
	gantry.BrokerAway:          {slog.LevelError, "cannot fetch from the broker"},
	gantry.BrokerBack:          {slog.LevelInfo, "fetching from the broker again"},
	gantry.LanePaused:          {slog.LevelWarn, "lane is paused; none of its jobs start until gantry resume"},
	gantry.LaneResumed:         {slog.LevelInfo, "lane resumed"},
	gantry.BreakerOpened:       {slog.LevelWarn, "worker is unwell; only probing jobs start"},
	gantry.BreakerClosed:       {slog.LevelInfo, "worker is well again"},
	gantry.WorkerMisconfigured: {slog.LevelError, "worker refuses every job; check its URL and keys"},
	gantry.SlotClosed:          {slog.LevelWarn, "slot closed, as the worker may still be computing"},
	gantry.SlotOpened:          {slog.LevelInfo, "slot open again"},
	gantry.ActorRestarted:      {slog.LevelError, "actor panicked and was restarted"},
}

// eventLog writes events to a logger.
type eventLog struct {
	logger *slog.Logger
	kinds  map[gantry.EventKind]*loggedKind
}

type loggedKind struct {
	logLine
	second           time.Time
	written, skipped int
}

func newEventLog(logger *slog.Logger) *eventLog {
	log := &eventLog{logger: logger, kinds: map[gantry.EventKind]*loggedKind{}}
	for kind, line := range logLines {
		log.kinds[kind] = &loggedKind{logLine: line}
	}
	return log
}

func (l *eventLog) write(event gantry.Event) {
	ctx, kind := context.Background(), l.kinds[event.Kind]
	if !l.logger.Enabled(ctx, kind.level) {
		return
	}
	if event.Time.Sub(kind.second) >= time.Second {
		kind.second, kind.written = event.Time, 0
	}
	if kind.written++; kind.written > linesPerSecond && event.Kind != gantry.JobDead {
		kind.skipped++
		return
	}

	record := slog.NewRecord(event.Time, kind.level, kind.text, 0)
	add := func(present bool, attr slog.Attr) {
		if present {
			record.AddAttrs(attr)
		}
	}
	add(event.Lane != "", slog.String("lane", event.Lane))
	add(event.JobID != "", slog.String("job", event.JobID))
	add(event.Attempt != 0, slog.Int("attempt", event.Attempt))
	add(event.Slot != 0, slog.Int("slot", event.Slot))
	add(event.Target != "", slog.String("target", event.Target))
	add(event.Took != 0, slog.Duration("took", event.Took))
	add(!event.Due.IsZero(), slog.Time("due", event.Due))
	add(event.Error != "", slog.String("error", event.Error))
	add(kind.skipped != 0, slog.Int("similar_skipped", kind.skipped))
	kind.skipped = 0
	_ = l.logger.Handler().Handle(ctx, record) // there is nowhere left to report a failing log
}
