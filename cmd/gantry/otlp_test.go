//go:build unix

package main

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// receiver is an OTLP collector that speaks both gRPC and HTTP.
type receiver struct {
	collector.UnimplementedTraceServiceServer
	exports chan *collector.ExportTraceServiceRequest
}

func (r *receiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.exports <- request
	return &collector.ExportTraceServiceResponse{}, nil
}

func startReceiver(t *testing.T) (r *receiver, url string) {
	r = &receiver{exports: make(chan *collector.ExportTraceServiceRequest, 10)}
	calls, mux := grpc.NewServer(), http.NewServeMux()
	collector.RegisterTraceServiceServer(calls, r)
	mux.Handle("/", calls)
	mux.HandleFunc("POST /v1/traces", func(_ http.ResponseWriter, request *http.Request) {
		var export collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(request.Body)
		assert.NoError(t, proto.Unmarshal(body, &export))
		r.exports <- &export
	})
	listener := httptest.NewUnstartedServer(mux)
	listener.Config.Protocols = new(http.Protocols)
	listener.Config.Protocols.SetHTTP1(true)
	listener.Config.Protocols.SetUnencryptedHTTP2(true)
	listener.Start()
	t.Cleanup(listener.Close)
	return r, listener.URL
}

func TestSpansReachTheCollectorBeforeTheExit(t *testing.T) {
	for _, protocol := range []string{"", "grpc"} {
		r, url := startReceiver(t)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
		t.Setenv("OTEL_SERVICE_NAME", "parser")
		t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000")
		engine := launch(t, t.TempDir(), "--", "printenv", "TRACEPARENT").awaitReadiness(http.StatusOK)
		passed := strings.Split(engine.send("job", "bulk", "--wait").stdout, "-")
		require.Len(t, passed, 4)
		assert.Equal(t, http.StatusOK, engine.probe("/metrics"))
		engine.signal(syscall.SIGTERM)
		require.Equal(t, exitSuccess, engine.wait().status)

		require.Len(t, r.exports, 1, protocol)
		spans := (<-r.exports).GetResourceSpans()[0]
		assert.Contains(t, spans.GetResource().String(), `"parser"`)
		span := spans.GetScopeSpans()[0].GetSpans()[0]
		assert.Equal(t, "process bulk", span.GetName())
		assert.Equal(t, passed[1]+passed[2], hex.EncodeToString(span.GetTraceId())+hex.EncodeToString(span.GetSpanId()))
	}
}

func TestAMalformedOTLPHeaderStaysOutOfTheLog(t *testing.T) {
	_, url := startReceiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer hunter2")
	ended := invoke("", "run", "--", "gantry-no-such-program")
	assert.Contains(t, ended.stderr, "parse headers")
	assert.NotContains(t, ended.stderr, "hunter2")
}

func TestWrongOTLPVariables(t *testing.T) {
	for want, given := range map[string][2]string{
		"$OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is not a URL": {"127.0.0.1:4317", ""},
		"use http/protobuf, http/json or grpc":             {"http://127.0.0.1:4317", "thrift"},
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", given[0])
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", given[1])
		ended := invoke("", "run", "--", "gantry-no-such-program")
		assert.Equal(t, exitUsage, ended.status)
		assert.Contains(t, ended.stderr, want)
	}
}
