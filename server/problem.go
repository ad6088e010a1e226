package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gantry/gantry/engine"
)

// refusal gives an engine's error its status.
func refusal(err error) error {
	switch {
	case errors.Is(err, engine.ErrUnknownLane), errors.Is(err, engine.ErrUnknownJob), errors.Is(err, engine.ErrUnknownSlot):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, engine.ErrWrongState), errors.Is(err, engine.ErrNoTake):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, engine.ErrResultGone), errors.Is(err, engine.ErrLeaseOver):
		return huma.Error410Gone(err.Error())
	case errors.Is(err, engine.ErrResultTooLarge):
		return huma.NewError(http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, engine.ErrTooManyTakers):
		return huma.Error429TooManyRequests(err.Error())
	case errors.Is(err, engine.ErrBadFilter):
		return huma.Error422UnprocessableEntity(err.Error())
	default:
		// What is left is a stopped engine or a ledger in trouble, and both pass.
		return huma.Error503ServiceUnavailable(err.Error())
	}
}

// writeProblem answers in the format of huma's own errors, RFC 9457.
func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.ErrorModel{Title: http.StatusText(status), Status: status, Detail: detail})
}

// withProblems refuses, in that format, what would not reach a route intact.
func withProblems(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			mux.ServeHTTP(noRoute{w}, r)
			return
		}
		// Routes would skip an unreadable pair, and all but one of a repeated name.
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			writeProblem(w, http.StatusBadRequest, `the query cannot be read; percent-encode its values, "%" and ";" included`)
			return
		}
		for name, values := range query {
			if len(values) > 1 && name != "property" {
				writeProblem(w, http.StatusBadRequest, fmt.Sprintf("the query parameter %q is repeated; give it once", name))
				return
			}
		}
		mux.ServeHTTP(w, r)
	}
}

// noRoute replaces the plain text of the mux's 404 and 405.
type noRoute struct{ http.ResponseWriter }

func (w noRoute) WriteHeader(status int) {
	detail := "there is no such route; /openapi.json lists them"
	if status == http.StatusMethodNotAllowed {
		detail = "this route takes " + w.Header().Get("Allow")
	}
	writeProblem(w.ResponseWriter, status, detail)
}

func (noRoute) Write(text []byte) (int, error) { return len(text), nil }
