package actors

import (
	"slices"
	"time"

	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/messages"
)

// supervisor owns every held job. It feeds events to the lifecycle machine and
// carries out its effects.
type supervisor struct {
	process
	machine *lifecycle.Machine
	callers []*caller

	expecting        []bool
	expectingChanged bool
	drained          chan<- struct{}
}

func (s *supervisor) receive(message messages.Message) {
	switch message := message.(type) {
	case *messages.Fetched:
		s.machine.Received(time.Now(), message.Lane, message.LeasedAt, message.Deliveries)
		s.expectingChanged = s.expectingChanged || s.expecting[message.Lane] != message.Expecting
		s.expecting[message.Lane] = message.Expecting
	case *messages.Report:
		s.follow(message)
	case *messages.Answered:
		now := time.Now()
		for _, answer := range message.Answers {
			s.machine.Answered(now, answer)
		}
		s.callers[message.Lane].answered(message)
	case *messages.Drain:
		s.drained = message.Done
	case *messages.Tick:
		s.machine.Tick(time.Now())
	case *messages.Flush:
		s.flush()
	}
}

func (s *supervisor) follow(report *messages.Report) {
	for _, step := range report.Steps {
		switch {
		case step.Started != nil:
			s.machine.Started(step.At, step.Started.Seq, step.Started.Slot)
		case step.Finished != nil:
			s.machine.Finished(step.At, step.Finished.Run)
			for _, refund := range step.Finished.Refunds {
				s.machine.Refund(refund)
			}
		default:
			s.machine.Note(*step.Event)
		}
	}
	if report.Halted {
		s.machine.Halt(time.Now())
	}
}

func (s *supervisor) flush() {
	effects := s.machine.Effects()
	s.offer(effects.Offers)
	for _, call := range effects.Calls {
		s.callers[call.Lease.Lane].add(call)
	}
	for lane, caller := range s.callers {
		caller.dispatch()
		if limit, changed := s.machine.Credit(lane); changed {
			s.group.fetchers[lane].send(&messages.Credit{Limit: limit})
		}
	}
	s.group.publish(effects.Events)
	s.wakeAt(s.machine.Wake())
	if s.drained != nil && s.machine.Settled() {
		close(s.drained)
		s.drained = nil
	}
}

func (s *supervisor) offer(jobs []*lifecycle.Job) {
	if len(jobs) == 0 && !s.expectingChanged {
		return
	}
	offer := &messages.Offer{Jobs: make([]messages.Job, len(jobs))}
	work := make([]messages.Work, len(jobs))
	for i, job := range jobs {
		work[i] = messages.Work{Message: &job.Message, Attempt: job.Failures + 1, Checkpoint: job.Checkpoint}
		offer.Jobs[i] = messages.Job{Seq: job.Seq, Lane: job.Lane, Record: job.Record, Work: &work[i]}
	}
	if s.expectingChanged {
		offer.Expecting, s.expectingChanged = slices.Clone(s.expecting), false
	}
	s.group.parser.send(offer)
}
