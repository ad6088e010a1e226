// Package telemetry gives an engine Prometheus metrics and OpenTelemetry spans.
// Package app/apptelemetry does the same with fx.
//
//	e, err := engine.New(settings, engine.Options{
//		Meter:  telemetry.Meter{Registerer: registry},
//		Tracer: telemetry.NewTracer(otel.GetTracerProvider()),
//	})
//	api := server.New(e, logger, telemetry.Endpoint(registry))
package telemetry
