package lifecycle_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/internal/terms"
	"github.com/gantry/gantry/ledger"
)

// TestScripts plays the files in testdata on a machine and a real ledger. Under
// each line it prints what the machine then does, in order. Run with -rewrite
// to update the transcripts.
//
//	receive JOB [lane=urgent] [delay=1h] [expires=1m] [key=K] [age=13h] [last] [more] [large] [unreadable] [damaged]
//	start JOB, checkpoint JOB TEXT, done JOB [OUTPUT], retry JOB, fail JOB, yield JOB, snooze JOB 1h
//	watch JOB, unwatch JOB, hangup JOB (with its task still at the worker), slot (for the next start)
//	delivered JOB, undelivered JOB, refused JOB
//	refund JOB, cancel JOB, precancel JOB (before it is received), replay JOB, promote JOB
//	wait 1h, crash, halt, close, restart
//	ledger fails|works|fills, broker fails|works
//	memory, credit
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			r := newRig(t, d)
			for line := range strings.Lines(d.Input) {
				fmt.Fprintln(&r.out, strings.TrimSpace(line))
				r.play(strings.Fields(line))
				r.carryOut()
			}
			return r.out.String()
		})
	})
}

var commands = map[string]lifecycle.CommandVerb{"cancel": lifecycle.Cancel, "replay": lifecycle.Retry, "promote": lifecycle.Promote}

func (r *rig) play(words []string) {
	verb, object, rest := words[0], strings.Join(words[1:min(len(words), 2)], ""), words[min(len(words), 2):]
	switch verb {
	case "receive":
		r.receive(object, rest)
	case "start":
		require.True(r.t, r.queued[r.seqs[object]], "%s is not on offer after:\n%s", object, &r.out)
		delete(r.queued, r.seqs[object])
		r.machine.Started(r.now, r.seqs[object], 0)
	case "checkpoint":
		r.machine.Persist(r.now, &lifecycle.Persist{Seq: r.seqs[object], Checkpoint: []byte(rest[0]), Reply: make(chan error, 1)})
	case "watch", "unwatch":
		task := ledger.Task{Exists: true, Watched: verb == "watch"}
		r.machine.Persist(r.now, &lifecycle.Persist{Seq: r.seqs[object], Checkpoint: []byte("its task"), Task: task, Reply: make(chan error, 1)})
	case "hangup":
		r.machine.Finished(r.now, &lifecycle.Run{Seq: r.seqs[object], Outcome: gantry.OutcomeYield, Attached: true})
	case "slot":
		r.machine.UseSlots(1, make(chan error, 1))
	case "delivered", "undelivered", "refused":
		r.machine.Delivered(r.now, lifecycle.Delivered{Seq: r.seqs[object], Error: only(verb != "delivered", "it was "+verb), Final: verb == "refused"})
	case "refund":
		r.machine.Refund(schedule.Refund{Seq: r.seqs[object], Attempts: 1})
	case "cancel", "replay", "promote":
		r.machine.Command(r.now, lifecycle.Command{Verb: commands[verb], Ref: ledger.Ref{Origin: bulk, ID: object}, Reply: make(chan error, 1)})
	case "precancel":
		r.machine.Command(r.now, lifecycle.Command{Verb: lifecycle.Cancel, Ref: ledger.Ref{Origin: bulk, ID: object}, Sent: r.now, Reply: make(chan error, 1)})
	case "wait":
		r.wait(r.duration(object))
	case "crash", "restart":
		r.start()
	case "halt":
		clear(r.queued)
		r.machine.Halt(r.now)
	case "close":
		r.machine.Close()
		r.wait(0)
		r.say("settled: %t", r.machine.Settled())
	case "ledger":
		r.ledgerFails, r.lowOnSpace = object == "fails", object == "fills"
	case "broker":
		r.brokerFails = object == "fails"
	case "memory":
		r.showMemory()
	case "credit":
		limit, _ := r.machine.Credit(bulk)
		r.say("may fetch %d more", max(limit-r.received[bulk], 0))
	default:
		r.finish(gantry.Outcome(verb), object, strings.Join(rest, " "))
	}
}

func (r *rig) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	require.NoError(r.t, err)
	return d
}

func (r *rig) receive(id string, options []string) {
	handle := r.newHandle()
	delivery := broker.Delivery{
		Message: broker.Message{ID: id, Body: []byte("body"), Born: r.now, Stored: r.now},
		Receipt: broker.Receipt{MessageID: id, Handle: handle, First: handle}, Attempt: 1,
	}
	batch := lifecycle.Batch{Lane: bulk, LeasedAt: r.now, MaxAttempts: 2}
	var asked terms.Terms
	for _, option := range options {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "lane":
			batch.Lane = slices.Index(laneNames, value)
		case "delay":
			asked.Due = r.now.Add(r.duration(value))
		case "expires":
			asked.Expires = r.now.Add(r.duration(value))
		case "key":
			asked.Key = value
		case "age":
			delivery.Stored = r.now.Add(-r.duration(value))
		case "last":
			delivery.Attempt = batch.MaxAttempts
		case "more":
			batch.Expecting = true
		case "large":
			delivery.Body = make([]byte, 17<<20)
		case "damaged":
			delivery.Damage = errors.New("bad checksum")
		case "unreadable":
			asked.Err = errors.New("not a time")
		default:
			require.Fail(r.t, "unknown option "+strconv.Quote(option))
		}
	}
	batch.Deliveries, batch.Terms = []broker.Delivery{delivery}, []terms.Terms{asked}
	r.received[batch.Lane]++
	r.machine.Received(r.now, &batch)
}

func (r *rig) finish(outcome gantry.Outcome, id, detail string) {
	run := lifecycle.Run{Seq: r.seqs[id], Outcome: outcome}
	switch outcome {
	case gantry.OutcomeDone:
		run.Tail.Data = []byte(detail)
	case gantry.OutcomeSnooze:
		run.Wait = r.duration(detail)
	case gantry.OutcomeYield:
	case gantry.OutcomeRetry, gantry.OutcomeFail:
		run.Error = "it broke"
	default:
		require.Fail(r.t, "unknown verb "+strconv.Quote(string(outcome)))
	}
	r.machine.Finished(r.now, &run)
}

func (r *rig) showMemory() {
	var held []string
	for record := range r.machine.AllHeld() {
		held = append(held, fmt.Sprintf("%s (%s)", record.ID, record.State))
	}
	if slices.Sort(held); len(held) == 0 {
		held = []string{"nothing"}
	}
	r.say("holds %s", strings.Join(held, ", "))
}
