// Package apptelemetry gives every engine of an fx application metrics and spans.
//
//	fx.New(app.Module, appserver.Module, apptelemetry.Module, app.ConfigFile("gantry.yaml")).Run()
package apptelemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"

	"github.com/gantry/gantry/app"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
	"github.com/gantry/gantry/telemetry"
)

// Module puts the metrics in the application's [prometheus.Registerer] or
// [*prometheus.Registry], if it has one, and otherwise in a registry of its own.
// With appserver's module they are served at GET /metrics. It makes spans if the
// application has a [trace.TracerProvider].
var Module = fx.Module("gantry/telemetry", fx.Provide(build))

type parts struct {
	fx.In

	Registerer prometheus.Registerer `optional:"true"`
	Gatherer   prometheus.Gatherer   `optional:"true"`
	Registry   *prometheus.Registry  `optional:"true"`
	Provider   trace.TracerProvider  `optional:"true"`
}

type results struct {
	fx.Out

	Amendment app.Amendment     `group:"gantry/amendments"`
	Additions []server.Addition `group:"gantry/additions,flatten"`
}

func build(p parts) (r results) {
	registerer, gatherer := p.registry()
	if gatherer != nil {
		r.Additions = append(r.Additions, telemetry.Endpoint(gatherer))
	}
	r.Amendment = func(name app.Engine, options *engine.Options) {
		options.Meter = telemetry.Meter{Registerer: registerer, Engine: string(name)}
		if p.Provider != nil {
			options.Tracer = telemetry.NewTracer(p.Provider)
		}
	}
	return r
}

// registry returns no gatherer for a registerer that cannot be read; the host then serves it.
func (p parts) registry() (prometheus.Registerer, prometheus.Gatherer) {
	if p.Registerer == nil {
		if p.Registry == nil {
			p.Registry = telemetry.NewRegistry()
		}
		return p.Registry, p.Registry
	}
	switch gatherer, readable := p.Registerer.(prometheus.Gatherer); {
	case readable:
		return p.Registerer, gatherer
	case p.Gatherer == nil && p.Registry != nil:
		return p.Registerer, p.Registry
	default:
		return p.Registerer, p.Gatherer
	}
}
