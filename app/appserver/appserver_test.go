package appserver_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/app"
	"github.com/gantry/gantry/app/appserver"
	"github.com/gantry/gantry/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newApp(modules fx.Option, settings config.Config, handler gantry.HandlerFunc) *fx.App {
	return fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), modules,
		app.Config(settings), app.Handler(func() gantry.HandlerFunc { return handler }))
}

func takePort(t *testing.T) net.Listener {
	t.Helper()
	port, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return port
}

// call returns the status, or 0 if there is no answer.
func call(ctx context.Context, method, url string) int {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader("job"))
	if err != nil {
		return 0
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

func TestProbesAreAnsweredWhileTheEngineDrains(t *testing.T) {
	for name, modules := range map[string]fx.Option{
		"engine first":    fx.Options(app.Module, appserver.Module),
		"server first":    fx.Options(appserver.Module, app.Module),
		"separate scopes": fx.Options(app.Module, fx.Module("web", appserver.Module)),
	} {
		t.Run(name, func(t *testing.T) {
			port := takePort(t)
			require.NoError(t, port.Close())
			ctx, url := t.Context(), "http://"+port.Addr().String()
			started, finish := make(chan struct{}), make(chan struct{})
			host := newApp(modules, config.Config{Listen: port.Addr().String(), DataDir: t.TempDir()}, func(context.Context, *gantry.Job) error {
				close(started)
				<-finish
				return nil
			})
			require.NoError(t, host.Start(ctx))
			require.Equal(t, http.StatusAccepted, call(ctx, http.MethodPost, url+"/v1/lanes/bulk/jobs"))
			<-started

			stopped := make(chan error)
			go func() { stopped <- host.Stop(ctx) }()
			assert.Eventually(t, func() bool {
				return call(ctx, http.MethodGet, url+"/readyz") == http.StatusServiceUnavailable
			}, 5*time.Second, time.Millisecond)
			assert.Equal(t, http.StatusOK, call(ctx, http.MethodGet, url+"/healthz"))

			close(finish)
			require.NoError(t, <-stopped)
			assert.Zero(t, call(ctx, http.MethodGet, url+"/healthz"))
		})
	}
}

func TestATakenPortKeepsTheEngineFromStarting(t *testing.T) {
	port := takePort(t)
	defer func() { assert.NoError(t, port.Close()) }()
	dataDir := filepath.Join(t.TempDir(), "data")
	host := newApp(fx.Options(app.Module, appserver.Module), config.Config{Listen: port.Addr().String(), DataDir: dataDir}, nil)
	require.ErrorContains(t, host.Start(t.Context()), "cannot serve the API")
	assert.NoDirExists(t, dataDir)
}
