package lifecycle_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

const bulk = 1

var (
	laneNames = []string{"urgent", "bulk"}
	errFull   = errors.New("disk full")
	errAway   = errors.New("no answer")
)

// rig stands in for the actors: it carries out a machine's effects at once, and tells of them.
type rig struct {
	t        *testing.T
	settings config.Config
	ledger   *ledger.Ledger
	machine  *lifecycle.Machine
	now      time.Time
	// waitBegan is set during a wait, whose lines say how long it has lasted.
	waitBegan time.Time

	seqs     map[string]uint64
	queued   map[uint64]bool
	received [2]int64
	handles  int
	out      strings.Builder

	ledgerFails, lowOnSpace, brokerFails bool
}

func newRig(t *testing.T, d *datadriven.TestData) *rig {
	settings := config.Config{Retry: config.Retry{First: time.Minute}}
	d.MaybeScanArgs(t, "attempts", &settings.Retry.Attempts)
	settings.Lanes = []config.Lane{{Name: laneNames[0]}, {Name: laneNames[bulk]}}
	d.MaybeScanArgs(t, "unique_for", &settings.Lanes[bulk].UniqueFor)
	settings, err := settings.Resolve()
	require.NoError(t, err)
	if arg, ok := d.Arg("deliver"); ok {
		settings.Worker.Deliver = &config.Deliver{}
		for _, state := range arg.Vals {
			settings.Worker.Deliver.On = append(settings.Worker.Deliver.On, gantry.State(state))
		}
	}

	r := &rig{t: t, settings: settings, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), seqs: map[string]uint64{}}
	r.ledger, err = ledger.OpenMemory(t.Context(), settings.Lanes)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.ledger.Close()) })
	r.start()
	r.carryOut()
	r.wait(2 * time.Second) // until the start no longer holds lanes back
	r.out.Reset()
	return r
}

func (r *rig) start() {
	left, err := r.ledger.Start()
	require.NoError(r.t, err)
	r.machine = lifecycle.New(r.now, lifecycle.Options{Settings: r.settings, Start: left, MayHave: r.ledger.MayHave})
	r.queued, r.received = map[uint64]bool{}, [2]int64{}
	for lane := range laneNames {
		r.machine.Received(r.now, &lifecycle.Batch{Lane: lane})
	}
}

func (r *rig) say(format string, args ...any) {
	r.out.WriteString("    ")
	if !r.waitBegan.IsZero() && r.now.After(r.waitBegan) {
		fmt.Fprintf(&r.out, "after %v: ", r.now.Sub(r.waitBegan).Round(time.Millisecond))
	}
	fmt.Fprintf(&r.out, format+"\n", args...)
}

func (r *rig) newHandle() string {
	r.handles++
	return fmt.Sprint("h", r.handles)
}

func (r *rig) wait(length time.Duration) {
	r.waitBegan = r.now
	end := r.now.Add(length)
	r.carryOut()
	for wake := r.machine.Wake(r.now); !wake.IsZero() && !wake.After(end); wake = r.machine.Wake(r.now) {
		if wake.After(r.now) {
			r.now = wake
		}
		r.machine.Tick(r.now)
		r.carryOut()
	}
	r.now, r.waitBegan = end, time.Time{}
}

func (r *rig) carryOut() {
	for {
		effects := r.machine.Effects(r.now)
		require.NoError(r.t, r.machine.Audit())
		r.tell(&effects)
		// Answers come last, since an event ends the life of the effects' slices.
		var answers []func()
		for _, order := range effects.Orders {
			if order.Verb != lifecycle.Move && r.queued[order.Seq] {
				delete(r.queued, order.Seq)
				answers = append(answers, func() { r.machine.Recalled(r.now, order.Seq) })
			}
		}
		for _, call := range effects.Calls {
			answer := r.call(call)
			answers = append(answers, func() { r.machine.Answered(r.now, answer) })
		}
		if effects.Commit != nil {
			err := r.commit(effects.Commit)
			answers = append(answers, func() { r.machine.Committed(r.now, err, r.lowOnSpace) })
		}
		if effects.Query != nil {
			found, err := r.ledger.Read(effects.Query)
			require.NoError(r.t, err)
			answers = append(answers, func() { r.machine.Found(r.now, found, nil) })
		}
		if len(answers) == 0 {
			return
		}
		for _, answer := range answers {
			answer()
		}
	}
}

func (r *rig) tell(effects *lifecycle.Effects) {
	for _, event := range effects.Events {
		switch event.Kind {
		case gantry.JobReceived, gantry.JobStarted, gantry.JobDone: // the script or a commit says so
		case gantry.JobDead:
			r.say("%s dead: %s", event.JobID, event.Error)
		case gantry.JobUndelivered:
			r.say("%s undelivered%s", event.JobID, only(!event.Due.IsZero(), fmt.Sprint(", again in ", event.Due.Sub(r.now).Truncate(250*time.Millisecond))))
		case gantry.JobRetrying, gantry.JobSnoozed:
			r.say("%s %s for %v", event.JobID, event.Kind, event.Due.Sub(r.now).Round(time.Second))
		default:
			r.say("%s", strings.TrimSpace(event.JobID+" "+string(event.Kind)))
		}
	}
	for _, job := range effects.Offers {
		r.seqs[job.ID], r.queued[job.Seq] = job.Seq, true
		r.say("offer %s in %s, attempt %d%s%s%s", job.ID, laneNames[job.Lane], job.Failures+1,
			only(job.Checkpoint != nil, ", from "+string(job.Checkpoint)), only(job.Wary, ", start to be recorded first"),
			only(job.Inherited, ", may take over a closed slot"))
	}
	for _, delivery := range effects.Deliveries {
		r.showDelivery(&delivery)
	}
	for _, order := range effects.Orders {
		r.say("order: %s", [...]string{lifecycle.Recall: "recall", lifecycle.Dismiss: "dismiss", lifecycle.Move: "move"}[order.Verb])
	}
	for _, id := range effects.Ended {
		r.say("tell the end of %s", id)
	}
	for _, reply := range effects.Replies {
		if reply.Err == nil {
			r.say("reply OK")
		} else {
			r.say("reply: %v", reply.Err)
		}
	}
}

func (r *rig) showDelivery(delivery *lifecycle.Delivery) {
	record := &delivery.Record
	r.seqs[record.ID] = record.Seq
	detail := record.Error
	if record.Succeeded() {
		output, err := r.ledger.Output(record)
		require.NoError(r.t, err)
		result, err := io.ReadAll(output)
		require.NoError(r.t, err)
		detail = string(result)
	}
	r.say("deliver %s as %s: %q%s", record.ID, record.Delivery.Ending, detail, only(delivery.Message.Body == nil, ", without its message"))
}

func (r *rig) call(call lifecycle.Call) lifecycle.Answer {
	answer := lifecycle.Answer{Call: call, Renewed: call.Receipt}
	text := fmt.Sprintf("broker: %v %s", call.Verb, call.Receipt.MessageID)
	switch {
	case r.brokerFails:
		text, answer.Err = text+" FAILS", errAway
	case call.Verb == lease.Renew:
		answer.Renewed.Handle = r.newHandle()
		text += fmt.Sprintf(" for %v, %s -> %s", call.Length.Round(time.Second), call.Receipt.Handle, answer.Renewed.Handle)
	case call.Verb == lease.Bury:
		text += " with " + call.Receipt.First
	default:
		text += " with " + call.Receipt.Handle
	}
	r.say("%s", text)
	return answer
}

func (r *rig) commit(commit *ledger.Commit) error {
	var parts []string
	for _, change := range commit.Changes {
		var handles []string
		for _, l := range change.Leases {
			handles = append(handles, l.Handle)
		}
		parts = append(parts, fmt.Sprintf("%s %s %v%s%s%s", change.ID, change.State, handles, only(change.Message != nil, " +message"),
			only(len(change.Output) > 0, " +output"), only(change.Joined != "", " by "+change.Joined)))
	}
	if commit.Engine != nil {
		parts = append(parts, fmt.Sprint("engine running: ", commit.Engine.Running, only(len(commit.Engine.Watchers) > 0, " +watcher")))
	}
	if r.ledgerFails {
		r.say("commit FAILS: %s", strings.Join(parts, ", "))
		return errFull
	}
	r.say("commit: %s", strings.Join(parts, ", "))
	require.NoError(r.t, r.ledger.Write(r.t.Context(), commit))
	return nil
}

func only(when bool, text string) string {
	if when {
		return text
	}
	return ""
}
