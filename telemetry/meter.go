package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

const (
	namespace = "gantry"
	// maxScrapes are served at once, since each reads the actors between their turns.
	maxScrapes = 8
)

// Meter is an [engine.Meter] that keeps an engine's metrics in a registry from
// its start to its stop. Several engines may share the registry.
type Meter struct {
	// Registerer defaults to [prometheus.DefaultRegisterer].
	Registerer prometheus.Registerer
	// Engine is the value of the label "engine". Default: the name in the settings.
	Engine string
}

// Watch is for the engine to call.
func (m Meter) Watch(e *engine.Engine) (called func(engine.BrokerCall, time.Duration, error), stop func(), err error) {
	name := cmp.Or(m.Engine, e.Settings().Name)
	registerer := prometheus.WrapRegistererWith(prometheus.Labels{"engine": name}, cmp.Or(m.Registerer, prometheus.DefaultRegisterer))

	var all collection
	events, calls := newEventMetrics(&all, e.Settings()), newCallMetrics(&all)
	all = append(all, stateMetrics{e})
	if err := registerer.Register(all); err != nil {
		if _, taken := errors.AsType[prometheus.AlreadyRegisteredError](err); taken {
			return nil, nil, fmt.Errorf("the registry has the metrics of a running engine named %q; give each engine its own name, or its own telemetry.Meter.Engine", name)
		}
		return nil, nil, fmt.Errorf("cannot register the engine's metrics: %w", err)
	}
	e.Subscribe(events.count)
	return calls.count, func() { registerer.Unregister(all) }, nil
}

// NewRegistry returns a registry with the metrics of the Go runtime and the process.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Endpoint serves a registry at GET /metrics of the API, behind its token.
func Endpoint(gatherer prometheus.Gatherer) server.Addition {
	return server.Addition{Pattern: "GET /metrics", Handler: promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})}
}

// collection is registered as one, so that a refusal leaves nothing behind.
type collection []prometheus.Collector

func (c collection) Describe(descriptions chan<- *prometheus.Desc) {
	for _, collector := range c {
		collector.Describe(descriptions)
	}
}

func (c collection) Collect(metrics chan<- prometheus.Metric) {
	for _, collector := range c {
		collector.Collect(metrics)
	}
}

func (c *collection) counter(name, help string, labels ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
	*c = append(*c, counter)
	return counter
}

func (c *collection) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, labels)
	*c = append(*c, histogram)
	return histogram
}

// countersOf resolves a counter's last label once, which also makes each series start at 0.
func countersOf[Value ~string](counter *prometheus.CounterVec, values []Value, first ...string) map[Value]prometheus.Counter {
	counters := make(map[Value]prometheus.Counter, len(values))
	for _, value := range values {
		counters[value] = counter.WithLabelValues(append(first[:len(first):len(first)], string(value))...)
	}
	return counters
}
