//go:build rocketmq

// Package e2e tests the engine and the binary against a real RocketMQ, with
// messages from the official SDK. RMQ_VERSION, RMQ_MODE and RMQ_BROKERS choose
// the server:
//
//	scripts/rocketmq isolate go test -tags rocketmq ./e2e
package e2e

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/internal/rocketmqtest"
)

// patience bounds every wait. It allows for a cold JVM on a busy machine.
const patience = 90 * time.Second

// buildDir holds what is built once for all tests.
var buildDir string

func TestMain(m *testing.M) {
	if file := os.Getenv(hostSettings); file != "" {
		fmt.Fprintln(os.Stderr, runHost(file))
		os.Exit(1)
	}
	// The tests mostly wait for leases, so the number of cores is no useful limit.
	err := flag.Set("test.parallel", "64")
	if err == nil {
		buildDir, err = os.MkdirTemp("", "gantry-e2e-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := rocketmqtest.Run(m)
	_ = os.RemoveAll(buildDir)
	os.Exit(code)
}

// eventually waits for a state that no event announces.
func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	require.Eventually(t, reached, patience, 20*time.Millisecond, "waited in vain for %s", what)
}
