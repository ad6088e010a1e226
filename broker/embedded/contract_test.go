package embedded_test

import (
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/brokertest"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) {
	brokertest.Run(t, brokertest.Target{
		FakeTime: true,
		Setup: func(t *testing.T, _, _ []string) (brokertest.Connect, config.Config) {
			folder := t.TempDir()
			return func() (broker.Broker, error) { return embedded.Open(filepath.Join(folder, embedded.FileName)) }, config.Config{DataDir: folder}
		},
	})
}
