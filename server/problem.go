package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"
)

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
			if len(values) > 1 {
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
