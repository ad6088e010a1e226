package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/ledger"
	"github.com/gantry/gantry/messages"
)

const (
	callTimeout    = 5 * time.Second
	suspectCrashes = 2
)

var (
	errDisk    = errors.New("the disk has failed")
	errTimeout = errors.New("no answer")
)

// supervisor drives the lifecycle machine as the actor does.
type supervisor struct {
	mailbox
	machine  *lifecycle.Machine
	gate     messages.Gate
	draining bool

	// unwritten is the commit under way, until it has been made or has failed.
	unwritten           *ledger.Commit
	committing, reading bool
	// calling holds the first handle of each lease with a call under way.
	calling map[string]bool
	// sending holds the deliveries under way.
	sending []*lifecycle.Delivery
	// idleTurns counts the turns in a row that only led to another.
	idleTurns int
}

func newSupervisor(e *engine, start ledger.Start) *supervisor {
	s := &supervisor{calling: map[string]bool{}, gate: messages.Gate{Holding: make([]bool, len(e.plan.settings.Lanes))}}
	s.machine = lifecycle.New(e.now, lifecycle.Options{Settings: e.plan.settings, Start: start, MayHave: e.store.mayHave, Seed: e.rand.Uint64()})
	s.mailbox = mailbox{engine: e, tick: func() { s.machine.Tick(e.now) }, flush: s.carryOut}
	return s
}

func (s *supervisor) drain() {
	s.machine.Close()
	s.draining = true
}

func (s *supervisor) follow(report *messages.Report) {
	s.intercept(report)
	for _, step := range report.Steps {
		switch {
		case step.Started != nil:
			s.machine.Started(step.At, step.Started.Seq, step.Started.Slot)
			if step.Started.Marked != nil {
				s.machine.UseSlots(step.Started.SlotsInUse, step.Started.Marked)
			}
		case step.Finished != nil:
			s.machine.Finished(step.At, &step.Finished.Run)
			for _, refund := range step.Finished.Refunds {
				s.noteRefund(refund)
				s.machine.Refund(refund)
			}
		case step.Persist != nil:
			s.machine.Persist(step.At, step.Persist)
		case step.Event != nil:
			s.machine.Note(*step.Event)
		default:
			s.machine.Recalled(step.At, step.Recalled)
		}
	}
	s.machine.SlotsInUse(s.now, report.SlotsInUse)
	if report.Halted {
		s.machine.Halt(s.now)
	}
}

func (s *supervisor) carryOut() {
	effects := s.machine.Effects(s.now)
	s.intercept(&effects)
	for i := range effects.Events {
		s.observe(&effects.Events[i])
	}
	s.offer(effects.Offers)
	if orders := slices.Clone(effects.Orders); len(orders) > 0 {
		s.parser.post(func() { s.parser.obey(orders) })
	}
	if effects.Commit != nil {
		s.commit(effects.Commit)
	}
	if effects.Query != nil {
		s.query(effects.Query)
	}
	for i := range effects.Deliveries {
		s.deliver(&effects.Deliveries[i])
	}
	for _, call := range effects.Calls {
		s.call(call)
	}
	for lane, f := range s.fetchers {
		if limit, changed := s.machine.Credit(lane); changed {
			f.credit(limit)
		}
	}
	for _, id := range effects.Ended {
		s.checkTold(s.byID[id])
	}
	for _, reply := range effects.Replies {
		then, owed := s.waiters[reply.To]
		if !owed {
			s.fail(bookkeeping, "a request is answered twice")
		}
		delete(s.waiters, reply.To)
		then(reply.Err)
	}
	wake := s.machine.Wake(s.now)
	s.intercept(&wake)
	s.wakeAt(wake)
	s.checkTurn(&effects, wake)
	if s.reporting && (!s.machine.Reporting() || s.machine.Trouble() != nil) {
		s.settle()
	}
	if s.draining && s.machine.Settled() {
		s.settled()
	}
}

func (s *supervisor) offer(jobs []*lifecycle.Job) {
	paused := s.machine.Trouble() != nil
	changed := paused != s.gate.Paused
	for lane, was := range s.gate.Holding {
		s.gate.Holding[lane] = s.machine.Holding(lane)
		changed = changed || was != s.gate.Holding[lane]
	}
	if s.gate.Paused = paused; len(jobs) == 0 && !changed {
		return
	}
	offer := &messages.Offer{Gate: &messages.Gate{Holding: slices.Clone(s.gate.Holding), Paused: paused}}
	for _, job := range jobs {
		s.checkOffer(s.byID[job.ID], job)
		offer.Jobs = append(offer.Jobs, messages.Job{
			Seq: job.Seq, Lane: job.Lane, Record: job.Standing, Suspect: job.Crashes >= suspectCrashes,
			Task: schedule.Task{Exists: job.Task.Exists, Target: slices.Index(s.plan.settings.Worker.TargetNames(), job.Task.Target), Inherited: job.Inherited},
			Work: &messages.Work{
				Message: job.Message, Attempt: job.Failures + 1, Replay: job.Replays, Wary: job.Wary,
				Resume: messages.Resume{Checkpoint: job.Checkpoint, OutputSize: job.OutputSize},
			},
		})
	}
	s.parser.post(func() { s.parser.admit(offer) })
}

func (s *supervisor) commit(commit *ledger.Commit) {
	if s.committing {
		s.fail(bookkeeping, "two commits are under way")
	}
	s.committing, s.unwritten = true, commit
	s.soon(s.alive(func() {
		var err error
		unwritable := s.now.Before(s.faults.unwritableUntil)
		if unwritable || s.strikes(&s.faults.failedCommits) {
			err = errDisk
			s.disturb(time.Second, "a commit fails")
		}
		if s.unwritten = nil; err == nil || (!unwritable && s.chance(0.5)) {
			s.store.write(commit)
		}
		s.post(func() {
			s.committing = false
			s.machine.Committed(s.now, err, s.now.Before(s.faults.lowOnSpaceUntil))
		})
	}))
}

func (s *supervisor) query(query *ledger.Query) {
	if s.reading {
		s.fail(bookkeeping, "two queries are under way")
	}
	s.reading = true
	s.soon(s.alive(func() {
		found := &messages.Found{Err: errDisk}
		if s.strikes(&s.faults.failedReads) {
			s.disturb(time.Second, "a read fails")
		} else {
			found.Found, found.Err = s.store.read(query), nil
			s.log("ledger: reads jobs %v, %d messages, keys %v, %d shelves", query.Jobs, len(query.Messages), query.Keys, len(query.Scans))
			s.intercept(found.Found)
		}
		// Commits overtake the answer.
		s.soon(func() {
			s.post(func() {
				s.reading = false
				s.machine.Found(s.now, found.Found, found.Err)
			})
		})
	}))
}

func (s *supervisor) call(call lifecycle.Call) {
	s.checkCall(&call)
	s.calling[call.Receipt.First] = true
	s.soon(func() {
		if s.over && s.chance(0.5) {
			return
		}
		answer := lifecycle.Answer{Call: call}
		answer.Renewed, answer.Err = s.broker.perform(&call)
		if call.Verb == lease.Renew {
			s.log("broker: renew %s of %s for %v: %s, %v", call.Receipt.Handle, call.Receipt.MessageID, call.Length, answer.Renewed.Handle, answer.Err)
		} else {
			s.log("broker: %v %s of %s: %v", call.Verb, call.Receipt.Handle, call.Receipt.MessageID, answer.Err)
		}
		reply := func() {
			s.post(func() {
				delete(s.calling, call.Receipt.First)
				s.intercept(&answer)
				s.machine.Answered(s.now, answer)
			})
		}
		switch {
		case s.over:
			s.reach("a call takes effect after its engine has died")
			s.disturb(0, "nobody takes the answer")
		case s.strikes(&s.faults.lostReplies):
			s.disturb(callTimeout, "the answer is lost")
			answer.Renewed, answer.Err = call.Receipt, errTimeout
			s.after(s.between(time.Millisecond, callTimeout), reply)
		default:
			reply()
		}
	})
}
