package server

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

func (a *api) addResultRoute(routes huma.API) {
	huma.Register(routes, huma.Operation{
		OperationID: "result",
		Method:      http.MethodGet,
		Path:        "/v1/jobs/{id}/result",
		Summary:     "Download the result of a job that is done",
		Security:    needsToken(),
		Responses:   map[string]*huma.Response{"200": {Description: "The result's bytes.", Content: rawBytes()}},
		Errors: []int{
			http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusServiceUnavailable,
		},
	}, a.result)
}

func rawBytes() map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

func (a *api) result(_ context.Context, in *jobInput) (*huma.StreamResponse, error) {
	result, size, err := a.engine.Result(in.ID)
	if err != nil {
		return nil, refusal(err)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		request, response := humago.Unwrap(ctx)
		// A result may come from anyone's document, so no browser may show it as a page.
		response.Header().Set("Content-Type", "application/octet-stream")
		response.Header().Set("Content-Disposition", "attachment")
		response.Header().Set("Content-Security-Policy", "sandbox")
		// With the length, a caller can tell a download that was cut short.
		response.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		response.WriteHeader(http.StatusOK)
		if request.Method == http.MethodHead {
			return
		}
		if _, err := io.Copy(patientWriter{response}, result); err != nil && request.Context().Err() == nil {
			a.logger.Warn("a result's download was cut short", "job", in.ID, "error", err)
		}
	}}, nil
}

// patientWriter limits the time of each write, not of the whole download.
type patientWriter struct{ response http.ResponseWriter }

func (w patientWriter) Write(data []byte) (int, error) {
	allowWriting(w.response, 0)
	return w.response.Write(data)
}
