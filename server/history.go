package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gantry/gantry/engine"
)

type historyInput struct {
	Span string `query:"span" enum:"5m,1h,24h" default:"1h" doc:"How far back to go."`
}

type historyOutput struct{ Body engine.History }

type errorsOutput struct{ Body engine.DeadLetters }

func (a *api) addHistoryRoutes(routes huma.API) {
	huma.Register(routes, huma.Operation{
		OperationID: "history",
		Method:      http.MethodGet,
		Path:        "/v1/history",
		Summary:     "Show each lane's waits, run times and throughput over time",
		Security:    needsToken(),
		Errors:      []int{http.StatusUnauthorized},
	}, func(_ context.Context, in *historyInput) (*historyOutput, error) {
		history, err := a.engine.History(in.Span)
		if err != nil {
			return nil, refusal(err)
		}
		return &historyOutput{Body: history}, nil
	})
	huma.Register(routes, huma.Operation{
		OperationID: "errors",
		Method:      http.MethodGet,
		Path:        "/v1/errors",
		Summary:     "Group the dead letters by their error",
		Security:    needsToken(),
		Errors:      []int{http.StatusUnauthorized, http.StatusServiceUnavailable},
	}, func(context.Context, *struct{}) (*errorsOutput, error) {
		letters, err := a.engine.DeadLetters()
		if err != nil {
			return nil, refusal(err)
		}
		return &errorsOutput{Body: letters}, nil
	})
}
