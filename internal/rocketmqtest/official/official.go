// Package official wraps the producer and the SimpleConsumer of Apache's own
// Go SDK, so that tests can prove that Gantry works with them. It speaks
// plaintext without keys. The SDK leaks goroutines, even after a stop.
package official

import (
	"os"
	"path/filepath"
	"sync"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
	"github.com/apache/rocketmq-clients/golang/v5/credentials"
	"go.uber.org/zap"
)

// Config returns the SDK's settings for a client. The first call switches the
// whole SDK to plaintext, and moves its log out of the home directory.
func Config(endpoint, group string) *rmq.Config {
	configureSDK()
	return &rmq.Config{Endpoint: endpoint, ConsumerGroup: group, Credentials: &credentials.SessionCredentials{}}
}

var configureSDK = sync.OnceFunc(func() {
	rmq.EnableSsl = false
	_ = os.Setenv(rmq.CLIENT_LOG_ROOT, filepath.Join(os.TempDir(), "rocketmq-sdk-logs"))
	_ = os.Setenv(rmq.CLIENT_LOG_LEVEL, "error")
	rmq.ResetLogger()

	// A second log gets a line per call, at a fixed path. Only this hook reaches it.
	newClient := rmq.NewRpcClient
	rmq.NewRpcClient = func(target string, options ...rmq.RpcClientOption) (rmq.RpcClient, error) {
		return newClient(target, append(options, rmq.WithRpcClientConnOption(rmq.WithZapLogger(zap.NewNop())))...)
	}
})
