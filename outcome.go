package gantry

import (
	"errors"
	"time"
)

// Outcome is how one run of a job ended.
type Outcome string

// The outcomes. Only OutcomeRetry and OutcomeUnknown spend an attempt.
const (
	OutcomeDone    Outcome = "done"
	OutcomeRetry   Outcome = "retry"
	OutcomeFail    Outcome = "fail"
	OutcomeSnooze  Outcome = "snooze"
	OutcomeBusy    Outcome = "busy"
	OutcomeYield   Outcome = "yield"
	OutcomeUnknown Outcome = "unknown"
)

// Why a job is asked to return: the cause of its context, or the error of
// [Job.Checkpoint].
var (
	ErrPreempted = errors.New("a more urgent job needs the slot")
	ErrStopping  = errors.New("the engine is stopping")
	ErrCancelled = errors.New("the job was cancelled")
	ErrLedger    = errors.New("the ledger cannot be written")
	ErrTimeout   = errors.New("the job ran longer than worker.timeout")
)

// ErrMisconfigured marks a [Busy] error that will not heal until someone mends
// a setting, such as a wrong key or URL. The engine logs it as an alarm.
var ErrMisconfigured = errors.New("the worker's settings look wrong")

// ErrInput marks an error as the job's own, such as a file that cannot be
// fetched. It spends an attempt, and never counts towards opening the breaker.
var ErrInput = errors.New("the job's input cannot be had")

// Fail dead-letters the job now, whatever attempts it has left.
func Fail(err error) error { return &outcomeError{outcome: OutcomeFail, cause: err} }

// Busy says that the worker is unwell, not the job. It spends no attempt, and
// the engine starts only probing jobs until one succeeds.
func Busy(err error) error { return BusyFor(err, 0) }

// BusyFor is [Busy] with the least time before the next probe.
func BusyFor(err error, wait time.Duration) error {
	return &outcomeError{outcome: OutcomeBusy, cause: err, wait: wait}
}

// Snooze runs the job again after wait, or 100 ms if that is longer, without spending an attempt.
func Snooze(wait time.Duration) error { return &outcomeError{outcome: OutcomeSnooze, wait: wait} }

// Unknown says that the worker was lost from sight and may still be computing.
// The slot stays closed until the worker is idle (see [Remote]) or the
// cool-down ends.
func Unknown(err error) error { return &outcomeError{outcome: OutcomeUnknown, cause: err} }

// OutcomeOf returns the outcome that a handler's error asks for, and the wait
// that goes with it.
func OutcomeOf(err error) (Outcome, time.Duration) {
	if err == nil {
		return OutcomeDone, 0
	}
	if asked, ok := errors.AsType[*outcomeError](err); ok {
		return asked.outcome, asked.wait
	}
	return OutcomeRetry, 0
}

type outcomeError struct {
	outcome Outcome
	cause   error
	wait    time.Duration
}

func (e *outcomeError) Error() string {
	if e.cause == nil {
		return string(e.outcome)
	}
	return e.cause.Error()
}

func (e *outcomeError) Unwrap() error { return e.cause }
