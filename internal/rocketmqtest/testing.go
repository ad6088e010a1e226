package rocketmqtest

import (
	"fmt"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// What the helpers create.
const (
	// Queues is the number of queues per broker of a topic from NewTopic.
	Queues = 4
	// Retries is the retry limit of a group from NewGroup, and RocketMQ's default.
	Retries = 16
)

var shared struct {
	sync.Mutex
	server *Server
	err    error
}

// Shared returns the one server of this test binary, in the flavour of
// [FromEnv]. The first call starts it. The test fails if it cannot start.
// Tests that restart it must not be parallel.
func Shared(tb testing.TB) *Server {
	tb.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil && shared.err == nil {
		var options Options
		if options, shared.err = FromEnv(); shared.err == nil {
			shared.server, shared.err = Start(options)
		}
	}
	require.NoError(tb, shared.err)
	return shared.server
}

// Run runs a package's tests, stops the [Shared] server and returns the exit code:
//
//	func TestMain(m *testing.M) { os.Exit(rocketmqtest.Run(m)) }
func Run(m interface{ Run() int }) int {
	code := m.Run()
	shared.Lock()
	defer shared.Unlock()
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stop RocketMQ:", err)
			return 1
		}
	}
	return code
}

// New starts a server that lasts as long as the test.
func New(tb testing.TB, options Options) *Server {
	tb.Helper()
	server, err := Start(options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, server.Stop()) })
	return server
}

// NewTopic creates a topic with a unique name.
func (s *Server) NewTopic(tb testing.TB) string {
	tb.Helper()
	name := UniqueName(tb)
	require.NoError(tb, s.CreateTopic(name, Queues))
	return name
}

// NewGroup creates a consumer group with a unique name.
func (s *Server) NewGroup(tb testing.TB) string {
	tb.Helper()
	name := UniqueName(tb)
	require.NoError(tb, s.CreateGroup(name, Retries))
	return name
}

var (
	names atomic.Int64
	// Underscores go too: they make the names of retry topics ambiguous.
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// UniqueName returns a new name for a topic or a group. It is short enough for
// the two to fit in the name of their retry topic.
func UniqueName(tb testing.TB) string {
	return fmt.Sprintf("%.40s-%d", unsafeInName.ReplaceAllString(tb.Name(), "-"), names.Add(1))
}
