package apptelemetry_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"go.uber.org/goleak"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/app"
	"github.com/gantry/gantry/app/apptelemetry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type parts struct {
	fx.In

	Engine    *engine.Engine
	Additions []server.Addition `group:"gantry/additions"`
}

// startHost runs two engines, whose settings have the same name.
func startHost(t *testing.T, host ...fx.Option) (p parts) {
	host = append(host, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), apptelemetry.Module, fx.Populate(&p))
	for _, name := range []app.Engine{"", "ocr"} {
		host = append(host, name.Module(), name.Config(config.Config{DataDir: t.TempDir()}),
			name.Handler(func() gantry.HandlerFunc { return func(context.Context, *gantry.Job) error { return nil } }))
	}
	t.Cleanup(fxtest.New(t, host...).RequireStart().RequireStop)
	return p
}

func TestWithoutAHostsRegistryItServesItsOwn(t *testing.T) {
	p := startHost(t)
	answer := httptest.NewRecorder()
	server.New(p.Engine, nil, p.Additions...).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/metrics", nil))
	assert.Contains(t, answer.Body.String(), "gantry_ready{engine=\"gantry\"} 1\ngantry_ready{engine=\"ocr\"} 1\n")
}

func TestItUsesTheHostsRegistry(t *testing.T) {
	for name, c := range map[string]struct {
		provide   func(*prometheus.Registry) fx.Option
		endpoints int
	}{
		"a registry":   {func(r *prometheus.Registry) fx.Option { return fx.Supply(r) }, 1},
		"a registerer": {func(r *prometheus.Registry) fx.Option { return fx.Provide(func() prometheus.Registerer { return r }) }, 1},
		"one that cannot be read": {func(r *prometheus.Registry) fx.Option {
			return fx.Provide(func() prometheus.Registerer { return prometheus.WrapRegistererWith(prometheus.Labels{"team": "a"}, r) })
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			registry := prometheus.NewRegistry()
			assert.Len(t, startHost(t, c.provide(registry)).Additions, c.endpoints)
			count, err := testutil.GatherAndCount(registry, "gantry_ready")
			require.NoError(t, err)
			assert.Equal(t, 2, count)
		})
	}
}

func TestItUsesTheHostsTracerProvider(t *testing.T) {
	exporter := tracetest.NewInMemoryExporter()
	e := startHost(t, fx.Provide(func() trace.TracerProvider { return sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter)) })).Engine
	id, err := e.Submit(t.Context(), "bulk", engine.Submission{Body: []byte("x")})
	require.NoError(t, err)
	_, err = e.Await(t.Context(), id)
	require.NoError(t, err)
	assert.Len(t, exporter.GetSpans(), 1)
}
