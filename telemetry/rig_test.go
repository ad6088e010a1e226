package telemetry_test

import (
	"cmp"
	"context"
	"log/slog"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func memoryBroker(t testing.TB) broker.Broker {
	t.Helper()
	opened, err := embedded.OpenMemory()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	return opened
}

func build(t testing.TB, yaml string, options engine.Options) *engine.Engine {
	t.Helper()
	settings, err := config.Parse("test", []byte(cmp.Or(yaml, "{}")))
	require.NoError(t, err)
	settings.DataDir, options.Logger = t.TempDir(), slog.New(slog.DiscardHandler)
	if options.Broker == nil {
		options.Broker = memoryBroker(t)
	}
	e, err := engine.New(settings, options)
	require.NoError(t, err)
	return e
}

func start(t testing.TB, yaml string, options engine.Options) *engine.Engine {
	t.Helper()
	e := build(t, yaml, options)
	require.NoError(t, e.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, e.Stop(context.WithoutCancel(t.Context()))) })
	return e
}

func submit(t *testing.T, e *engine.Engine, lane, body string, properties map[string]string) string {
	t.Helper()
	id, err := e.Submit(t.Context(), lane, engine.Submission{Body: []byte(body), Properties: properties})
	require.NoError(t, err)
	return id
}

func await(t *testing.T, e *engine.Engine, id string) engine.JobStatus {
	t.Helper()
	status, err := e.Await(t.Context(), id)
	require.NoError(t, err)
	return status
}

// series is one line of a scrape.
type series struct {
	name   string
	labels map[string]string
	value  float64
}

func gather(t *testing.T, registry prometheus.Gatherer) (all []series) {
	t.Helper()
	families, err := registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			add := func(suffix string, value float64, more ...*dto.LabelPair) {
				labels := map[string]string{}
				for _, pair := range append(more, metric.GetLabel()...) {
					labels[pair.GetName()] = pair.GetValue()
				}
				all = append(all, series{family.GetName() + suffix, labels, value})
			}
			if histogram := metric.GetHistogram(); histogram == nil {
				add("", metric.GetGauge().GetValue()+metric.GetCounter().GetValue())
			} else {
				count := float64(histogram.GetSampleCount())
				add("_count", count)
				add("_sum", histogram.GetSampleSum())
				add("_bucket", count, &dto.LabelPair{Name: new("le"), Value: new("+Inf")})
			}
		}
	}
	return all
}
