package worker_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/internal/parsertest"
)

// hosts holds the listeners of the fake network, by name.
var hosts sync.Map

// pipeListener takes connections that block on channels, and so let a fake clock run.
type pipeListener struct {
	connections chan net.Conn
	closed      chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case connection := <-l.connections:
		return connection, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error { close(l.closed); return nil }

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func dialFake(host string) net.Conn {
	found, _ := hosts.Load(host)
	listener, up := found.(pipeListener)
	if !up {
		return nil
	}
	client, server := net.Pipe()
	select {
	case listener.connections <- server:
		return client
	case <-listener.closed:
		return nil
	}
}

// rig is a whole engine, made from settings, with servers on a network in memory.
type rig struct {
	*engine.Engine
	t        *testing.T
	settings config.Config
	broker   *embedded.Broker

	mu     sync.Mutex
	events []gantry.Event
}

// onFakeClock runs a test in which minutes take milliseconds.
func onFakeClock(t *testing.T, settings string, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, settings)) })
}

func newRig(t *testing.T, settings string) *rig {
	t.Helper()
	parsed, err := config.Parse("gantry.yaml", []byte(settings))
	require.NoError(t, err)
	parsed.DataDir = t.TempDir()
	r := &rig{t: t, settings: parsed}
	r.broker, err = embedded.OpenMemory()
	require.NoError(t, err)
	t.Cleanup(func() {
		r.abort()
		require.NoError(t, r.broker.Close())
	})
	r.start()
	return r
}

// countPages takes a file's length for its number of pages.
func countPages(_ context.Context, file io.ReaderAt, size int64) (int, error) {
	start := make([]byte, len("broken"))
	if _, _ = file.ReadAt(start, 0); string(start) == "broken" {
		return 0, errors.New("the PDF is truncated")
	}
	return int(size), nil
}

func (r *rig) start() {
	var err error
	r.Engine, err = engine.New(r.settings, engine.Options{
		Broker: r.broker, CountPages: countPages, Logger: slog.New(slog.NewTextHandler(r.t.Output(), nil)),
	})
	require.NoError(r.t, err)
	r.Subscribe(func(event gantry.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, event)
	})
	require.NoError(r.t, r.Start(context.Background()))
}

// abort stops the engine without waiting for its jobs, as a second signal does.
func (r *rig) abort() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	require.NoError(r.t, r.Stop(ctx))
}

// host serves a name until the test ends, or the function that it returns is called.
func (r *rig) host(name string, handler http.Handler) (shutDown func()) {
	listener, server := pipeListener{make(chan net.Conn), make(chan struct{})}, &http.Server{Handler: handler}
	hosts.Store(name, listener)
	go func() { _ = server.Serve(listener) }()
	shutDown = sync.OnceFunc(func() {
		hosts.Delete(name)
		_ = server.Close()
	})
	r.t.Cleanup(shutDown)
	return shutDown
}

// parser serves a fake parser, which may never have more than the slots allow.
func (r *rig) parser(name string, work func(parsertest.Call) error) *parsertest.Parser {
	parser := parsertest.New(work)
	r.host(name, parser)
	r.t.Cleanup(func() {
		r.abort()
		synctest.Wait()
		parser.Wait()
		require.LessOrEqual(r.t, parser.Peak(), r.settings.Slots, "%s had too many jobs at once: %v", name, parser.Begun())
	})
	return parser
}

// timed is work that takes as long as a body such as "2m report" says, or a second a page.
func timed(call parsertest.Call) error {
	length, _, _ := strings.Cut(call.Body, " ")
	took, _ := time.ParseDuration(length)
	if first, last, sliced := strings.Cut(call.Pages, "-"); sliced {
		from, _ := strconv.Atoi(first)
		to, _ := strconv.Atoi(last)
		took = time.Duration(to-from+1) * time.Second
	}
	time.Sleep(took)
	return nil
}

func (r *rig) submit(lane, body string) string {
	r.t.Helper()
	id, err := r.Submit(r.t.Context(), lane, engine.Submission{Body: []byte(body)})
	require.NoError(r.t, err)
	return id
}

func (r *rig) await(id string, want gantry.State) engine.JobStatus {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Hour)
	defer cancel()
	status, err := r.Await(ctx, id)
	require.NoError(r.t, err)
	require.Equal(r.t, want, status.State, status.Error)
	return status
}

func (r *rig) result(id string) string {
	r.t.Helper()
	r.await(id, gantry.StateDone)
	reader, _, err := r.Result(id)
	require.NoError(r.t, err)
	result, err := io.ReadAll(reader)
	require.NoError(r.t, err)
	return string(result)
}

func (r *rig) job(id string) engine.JobStatus {
	r.t.Helper()
	status, err := r.Job(id)
	require.NoError(r.t, err)
	return status
}

func (r *rig) seen(kind gantry.EventKind) []gantry.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(event gantry.Event) bool { return event.Kind != kind })
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// inbox is a server that keeps the requests that it has accepted.
type inbox struct {
	mu       sync.Mutex
	requests []received
}

type received struct {
	*http.Request
	body string
}

func (in *inbox) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.requests = append(in.requests, received{r, string(body)})
}

func (in *inbox) all() []received {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.requests)
}

func (in *inbox) bodies() (bodies []string) {
	for _, request := range in.all() {
		bodies = append(bodies, request.body)
	}
	return bodies
}
