package telemetry

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gantry/gantry/engine"
)

var callBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

// callMetrics counts the calls to the broker.
type callMetrics struct {
	calls, errors map[engine.BrokerCall]prometheus.Counter
	seconds       map[engine.BrokerCall]prometheus.Observer
}

func newCallMetrics(all *collection) *callMetrics {
	m := &callMetrics{
		calls:   countersOf(all.counter("broker_calls_total", "Calls to the broker. One ack or receive may cover many messages.", "call"), engine.BrokerCalls()),
		errors:  countersOf(all.counter("broker_call_errors_total", "Calls to the broker that failed, wholly or in part.", "call"), engine.BrokerCalls()),
		seconds: map[engine.BrokerCall]prometheus.Observer{},
	}
	seconds := all.histogram("broker_call_seconds", "Length of a call to the broker. A receive includes its wait for messages.", callBuckets, "call")
	for _, call := range engine.BrokerCalls() {
		m.seconds[call] = seconds.WithLabelValues(string(call))
	}
	return m
}

func (m *callMetrics) count(call engine.BrokerCall, took time.Duration, err error) {
	if errors.Is(err, context.Canceled) {
		return // a call that we gave up says nothing about the broker
	}
	m.calls[call].Inc()
	m.seconds[call].Observe(took.Seconds())
	if err != nil {
		m.errors[call].Inc()
	}
}
