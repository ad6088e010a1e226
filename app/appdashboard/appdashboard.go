// Package appdashboard serves the dashboard of an fx application's engine.
//
//	fx.New(app.Module, appserver.Module, appdashboard.Module, app.ConfigFile("gantry.yaml")).Run()
package appdashboard

import (
	"go.uber.org/fx"

	"github.com/gantry/gantry/dashboard"
)

// Module adds the page to the API that appserver.Module serves.
var Module = fx.Provide(fx.Annotate(dashboard.Additions, fx.ResultTags(`group:"gantry/additions,flatten"`)))
