package telemetry_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/telemetry"
)

// freeBroker costs nothing, so that what telemetry adds to a job stands out.
type freeBroker struct {
	broker.Broker
	broker.Consumer
	given, acks atomic.Int64
	messages    int64
	drained     chan struct{}
}

func (b *freeBroker) Subscribe(context.Context, []broker.Subscription) ([]broker.Consumer, error) {
	return []broker.Consumer{b}, nil
}
func (*freeBroker) Sources() []string   { return []string{"only"} }
func (*freeBroker) MaxAttempts() int    { return 0 }
func (*freeBroker) Order() config.Order { return "" }

func (b *freeBroker) Receive(ctx context.Context, _ string, limit int) (broker.Batch, error) {
	end, batch := b.given.Add(int64(limit)), broker.Batch{More: true}
	for number := end - int64(limit); number < min(end, b.messages); number++ {
		id := strconv.FormatInt(number, 10)
		batch.Deliveries = append(batch.Deliveries, broker.Delivery{Message: broker.Message{ID: id}, Receipt: broker.Receipt{MessageID: id, Handle: id}, Attempt: 1})
	}
	if len(batch.Deliveries) == 0 {
		<-ctx.Done()
	}
	return batch, nil
}

func (*freeBroker) Renew(_ context.Context, receipt broker.Receipt, _ time.Duration) (broker.Receipt, error) {
	return receipt, nil
}

func (b *freeBroker) Ack(_ context.Context, receipts []broker.Receipt) []error {
	if b.acks.Add(int64(len(receipts))) == b.messages {
		close(b.drained)
	}
	return nil
}

func BenchmarkNoOpJob(b *testing.B) {
	for _, with := range []string{"nothing", "metrics", "spans"} {
		b.Run(with, func(b *testing.B) {
			source := &freeBroker{messages: int64(b.N), drained: make(chan struct{})}
			options := engine.Options{Broker: source, Handler: gantry.HandlerFunc(func(context.Context, *gantry.Job) error { return nil })}
			switch with {
			case "metrics":
				options.Meter = telemetry.Meter{Registerer: prometheus.NewRegistry()}
			case "spans": // They are recorded, and not exported.
				options.Tracer = telemetry.NewTracer(sdktrace.NewTracerProvider())
			}
			start(b, "{slots: 64, lanes: [{name: bulk}]}", options)
			b.ReportAllocs()
			b.ResetTimer()
			<-source.drained
			b.StopTimer()
		})
	}
}

func BenchmarkScrape(b *testing.B) {
	registry := prometheus.NewRegistry()
	start(b, "", engine.Options{Handler: obey, Meter: telemetry.Meter{Registerer: registry}})
	endpoint := telemetry.Endpoint(registry).Handler
	for b.Loop() {
		endpoint.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil))
	}
}
