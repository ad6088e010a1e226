package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/tracecontext"
)

// The parts of [Options.Tracer].
type (
	Tracer    = actors.Tracer
	Operation = actors.Operation
)

// Meter measures an engine, from its events, its snapshots and its calls to the broker.
type Meter interface {
	// Watch is called as the engine starts, and stop once it has stopped. The
	// engine's goroutines report each call to called, which must not block.
	Watch(e *Engine) (called func(call BrokerCall, took time.Duration, err error), stop func(), err error)
}

// BrokerCall is a kind of call to the broker.
type BrokerCall string

// The calls to the broker.
const (
	CallSubscribe  BrokerCall = "subscribe"
	CallSend       BrokerCall = "send"
	CallReceive    BrokerCall = "receive"
	CallRenew      BrokerCall = "renew"
	CallAck        BrokerCall = "ack"
	CallDeadLetter BrokerCall = "dead_letter"
)

// BrokerCalls lists every kind of call.
func BrokerCalls() []BrokerCall {
	return []BrokerCall{CallSubscribe, CallSend, CallReceive, CallRenew, CallAck, CallDeadLetter}
}

// callWatcher is nil without a meter.
type callWatcher func(call BrokerCall, took time.Duration, err error)

func (e *Engine) startMeter() error {
	if e.options.Meter == nil {
		return nil
	}
	called, stop, err := e.options.Meter.Watch(e)
	if err == nil {
		e.calls, e.closers = called, append(e.closers, func() error { stop(); return nil })
	}
	return err
}

func (w callWatcher) note(call BrokerCall, began time.Time, err error) {
	if w != nil {
		w(call, time.Since(began), err)
	}
}

// wrap hides any optional interface of the consumers, so look for those first.
func (w callWatcher) wrap(consumers []broker.Consumer) []broker.Consumer {
	if w == nil {
		return consumers
	}
	wrapped := make([]broker.Consumer, len(consumers))
	for i, consumer := range consumers {
		wrapped[i] = watchedConsumer{consumer, w}
	}
	return wrapped
}

type watchedConsumer struct {
	broker.Consumer
	calls callWatcher
}

func (c watchedConsumer) Receive(ctx context.Context, source string, limit int) (broker.Batch, error) {
	began := time.Now()
	batch, err := c.Consumer.Receive(ctx, source, limit)
	c.calls.note(CallReceive, began, err)
	return batch, err
}

func (c watchedConsumer) Renew(ctx context.Context, receipt broker.Receipt, lease time.Duration) (broker.Receipt, error) {
	began := time.Now()
	renewed, err := c.Consumer.Renew(ctx, receipt, lease)
	c.calls.note(CallRenew, began, err)
	return renewed, err
}

func (c watchedConsumer) Ack(ctx context.Context, receipts []broker.Receipt) []error {
	began := time.Now()
	errs := c.Consumer.Ack(ctx, receipts)
	c.calls.note(CallAck, began, cmp.Or(errs...))
	return errs
}

func (c watchedConsumer) DeadLetter(ctx context.Context, receipt broker.Receipt) error {
	began := time.Now()
	err := c.Consumer.DeadLetter(ctx, receipt)
	c.calls.note(CallDeadLetter, began, err)
	return err
}

// stampTrace gives a submission its caller's trace, unless its properties have one.
func (e *Engine) stampTrace(ctx context.Context, message *broker.Message) {
	trace := tracecontext.From(ctx)
	if tracer := e.options.Tracer; tracer != nil {
		trace = cmp.Or(tracecontext.New(tracer.Current(ctx)), trace)
	}
	if trace.Parent != "" && tracecontext.Read(message.Properties).Parent == "" {
		trace.Stamp(message)
	}
}
