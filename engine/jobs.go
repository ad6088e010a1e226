package engine

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/ledger"
)

// JobStatus is what is known of a job.
type JobStatus struct {
	ID    string       `json:"id"`
	Lane  string       `json:"lane"`
	State gantry.State `json:"state"`
	// Attempt is the number of the latest attempt, or 0 before the first.
	Attempt int `json:"attempt"`
	// Error is the text of the last failure.
	Error string `json:"error,omitempty"`
	// Cause is the start of a dead letter's error, which [Engine.DeadLetters] groups by.
	Cause string `json:"cause,omitempty"`
	// Ending is the state that a delivering job reports, and takes afterwards.
	Ending gantry.State `json:"ending,omitempty"`
	// DeliveryError says why the last try at that failed.
	DeliveryError string `json:"delivery_error,omitempty"`
	Key           string `json:"key,omitempty"`
	// Joined is the id of the job with the same key that did this one's work.
	Joined     string          `json:"joined,omitempty"`
	Progress   gantry.Progress `json:"progress,omitzero"`
	Sent       time.Time       `json:"sent,omitzero"`
	Due        time.Time       `json:"due,omitzero"`
	Expires    time.Time       `json:"expires,omitzero"`
	Ended      time.Time       `json:"ended,omitzero"`
	ResultSize int64           `json:"result_size"`
	// LeaseExpires is the end of the engine's hold on the message, or of that of the worker that has taken the job.
	LeaseExpires time.Time `json:"lease_expires,omitzero"`
	Outlook
	// History has the first four entries and the latest, 32 at most.
	History []HistoryEntry `json:"history"`
}

// HistoryEntry is one thing that has happened to a job.
type HistoryEntry = ledger.Entry

// Job returns a job's status. A job in the broker's backlog is known only if
// this engine submitted it. One that was done within 250 ms, with no output and
// no key, is known only until 200,000 more like it are, or the engine stops.
//
// A message that several lanes receive is a job in each, with one id. Every
// method that takes an id also takes ID@LANE for one of them. A bare id reads
// the most urgent lane's, and changes all.
func (e *Engine) Job(id string) (JobStatus, error) {
	records, err := e.find(id)
	if err != nil {
		return JobStatus{}, err
	}
	return e.statuses(records[0])[0], nil
}

func (e *Engine) statuses(records ...*ledger.Record) []JobStatus {
	var progress map[string]gantry.Progress
	if slices.ContainsFunc(records, func(r *ledger.Record) bool { return r.State == gantry.StateRunning }) {
		if group := e.group(); group != nil {
			progress = group.Progress()
		}
	}
	var activity Activity
	outlooks := make([]Outlook, len(records))
	if slices.ContainsFunc(records, func(r *ledger.Record) bool { return !r.State.Ended() }) {
		if activity = e.activity(); len(activity.Lanes) > 0 {
			outlooks = e.outlooks(records, &activity)
		}
	}
	statuses := make([]JobStatus, len(records))
	for i, r := range records {
		status := JobStatus{
			ID: r.ID, Lane: e.settings.Lanes[r.Lane].Name, State: r.State, Attempt: r.Failures, Error: r.Error, Key: r.Key, Joined: r.Joined,
			Progress: cmp.Or(progress[r.ID], r.Progress), Sent: r.Sent, Due: r.Due, Expires: r.Expires, Ended: r.Ended,
			History: append([]HistoryEntry{}, r.History...), Outlook: outlooks[i],
		}
		if slot := slotOf(&activity, r.ID); slot != nil && !slot.LeaseExpires.IsZero() {
			status.LeaseExpires = slot.LeaseExpires
		} else if len(r.Leases) > 0 && !r.State.Ended() {
			status.LeaseExpires = r.Leases[0].Expires
		}
		if status.DeliveryError = r.Delivery.Error; r.State == gantry.StateDelivering {
			status.Ending = r.Delivery.Ending
		}
		if r.State == gantry.StateDead {
			status.Cause = causeOf(r.Error)
		}
		if r.Succeeded() {
			status.ResultSize = r.OutputSize
		}
		for _, entry := range r.History {
			if entry.Event == gantry.JobStarted {
				status.Attempt = entry.Attempt
			} else if entry.Event == gantry.JobReplayed && !r.Started {
				status.Attempt = 0
			}
		}
		if r.Started {
			status.Attempt = max(status.Attempt, 1)
		}
		statuses[i] = status
	}
	return statuses
}

// Result returns a reader of a done job's output, and its size. The reader
// holds 1 MiB at a time, and works until the engine stops.
func (e *Engine) Result(id string) (result io.Reader, size int64, err error) {
	records, err := e.find(id)
	if err != nil {
		return nil, 0, err
	}
	record := records[0]
	if !record.Succeeded() {
		return nil, 0, fmt.Errorf("%w: the job is %s, and only a job that is done has a result", ErrWrongState, record.State)
	}
	err = e.useLedger(func(l *ledger.Ledger) (err error) {
		result, err = l.Output(record)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	return guardedReader{e, result}, record.OutputSize, nil
}

// guardedReader keeps the ledger from closing under a read.
type guardedReader struct {
	engine *Engine
	reader io.Reader
}

func (r guardedReader) Read(into []byte) (n int, err error) {
	err = r.engine.useLedger(func(*ledger.Ledger) (err error) {
		n, err = r.reader.Read(into)
		return err
	})
	return n, err
}
