package main

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"

	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/telemetry"
)

// flushTimeout keeps a collector that is down from holding up an exit.
const flushTimeout = 3 * time.Second

// startTracing returns no tracer unless the standard variables name a collector.
func startTracing(ctx context.Context, logger *slog.Logger) (tracer engine.Tracer, flush func(), err error) {
	_, endpoint := otlpVariable("ENDPOINT")
	wanted := strings.Contains(strings.ToLower(cmp.Or(os.Getenv("OTEL_TRACES_EXPORTER"), "otlp")), "otlp")
	if endpoint == "" || !wanted || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, func() {}, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("tracing has trouble; jobs go on", "error", err) }))
	// The library's own log would quote a malformed header, with its key.
	otel.SetLogger(funcr.New(
		func(_, problem string) {
			logger.Warn("tracing has trouble; check the OTEL_ variables", "problem", problem)
		},
		funcr.Options{RenderArgsHook: func([]any) []any { return nil }},
	))
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, nil, err
	}
	about, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("gantry")), resource.WithTelemetrySDK(), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		otel.Handle(err) // The rest of the resource serves.
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(about))
	return telemetry.NewTracer(provider), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logger.Warn("the last spans did not reach the collector", "error", err)
		}
	}, nil
}

// newExporter leaves the other variables to the library.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	// The library would send to localhost in place of an address that it cannot read.
	name, endpoint := otlpVariable("ENDPOINT")
	if address, err := url.Parse(endpoint); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, usagef("$%s is not a URL; write one such as http://127.0.0.1:4318", name)
	}
	switch name, protocol := otlpVariable("PROTOCOL"); cmp.Or(protocol, "http/protobuf") {
	case "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, usagef("$%s is %q; use http/protobuf, http/json or grpc", name, protocol)
	}
}

// otlpVariable prefers the variable for traces to the one for all signals.
func otlpVariable(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}
