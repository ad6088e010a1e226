//go:build rocketmq

package e2e

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker/rocketmq/admin"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func TestANewGroupConsumesWhatIsLeftOfATrimmedTopic(t *testing.T) {
	if options, err := rocketmqtest.FromEnv(); err == nil && !options.IsDefault() {
		t.Skip("it needs a server of its own")
	}
	var hours []string
	for hour := range 24 {
		hours = append(hours, fmt.Sprintf("%02d", hour))
	}
	// The broker keeps only the last file of its log.
	server := rocketmqtest.New(t, rocketmqtest.Options{
		User: &rocketmqtest.User{AccessKey: "admin", SecretKey: "admin-secret"},
		BrokerConf: []string{
			"mappedFileSizeCommitLog=4194304", "fileReservedTime=0", "cleanResourceInterval=500", "deleteWhen=" + strings.Join(hours, ";"),
		},
	})
	topic := server.NewTopic(t)
	// These two do not fit in one file.
	lost, kept := rocketmqtest.UniqueName(t), rocketmqtest.UniqueName(t)
	require.NoError(t, server.SendClassic(topic, lost, make([]byte, 3<<20), rocketmqtest.Uncompressed))
	between := time.Now()
	time.Sleep(2 * time.Millisecond) // The broker stamps messages in whole milliseconds.
	require.NoError(t, server.SendClassic(topic, kept, make([]byte, 3<<20), rocketmqtest.Uncompressed))
	var left []string
	for range 10 {
		left = append(left, rocketmqtest.UniqueName(t))
		require.NoError(t, server.SendTo(server.Brokers()[0], topic, 0, left[len(left)-1]))
	}
	// A broker deletes nothing in its first minute, which passes during the other tests.
	t.Parallel()

	placed, control := config.Lane{Name: "a", Topic: topic, Group: server.NewGroup(t)}, config.Lane{Name: "a", Topic: topic, Group: server.NewGroup(t)}
	user := rocketmqtest.User{AccessKey: "worker", SecretKey: "worker-secret"}
	require.NoError(t, server.CreateUser(user, []string{"Sub", "Get"}, "Topic:"+topic, "Group:"+placed.Group))
	settings := server.Settings()
	settings.AccessKey, settings.SecretKey, settings.NameServers = user.AccessKey, config.Secret(user.SecretKey), []string{server.NameServer()}
	client, err := admin.New(settings)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		backlog, err := client.Backlog(t.Context(), placed)
		require.NoError(c, err)
		require.EqualValues(c, len(left)+1, backlog.Messages)
		require.True(c, backlog.Oldest.After(between))
	}, time.Minute+patience, 250*time.Millisecond)

	consume := func(settings config.Broker, lane config.Lane) (*observedEngine, *recorder) {
		worker := newRecorder(t, nil)
		e, err := engine.New(config.Config{Broker: &settings, DataDir: t.TempDir(), Lanes: []config.Lane{lane}},
			engine.Options{Handler: worker, Admin: admin.Open, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
		require.NoError(t, err)
		require.NoError(t, e.Start(t.Context()))
		observed := &observedEngine{Engine: e, t: t}
		t.Cleanup(observed.abort)
		worker.awaitEnd(left[len(left)-1])
		return observed, worker
	}
	_, worker := consume(server.Settings(), control)
	assert.Len(t, worker.starts.all(), 1, "left to itself, RocketMQ skips all but the last message")

	e, worker := consume(settings, placed)
	worker.awaitEnd(append(left, kept)...)
	eventually(t, "an empty backlog", func() bool {
		at := e.Snapshot().Lanes[0].AtBroker
		return at != nil && at.Error == "" && at.Messages == 0
	})
}

func TestSetupCheckAndStatusUseTheNameServers(t *testing.T) {
	t.Parallel()
	server, finish := rocketmqtest.Shared(t), make(gate)
	defer finish.open()
	worker := newRecorder(t, finish.hold)
	topic, results, file := rocketmqtest.UniqueName(t), rocketmqtest.UniqueName(t), filepath.Join(t.TempDir(), "gantry.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `broker: {endpoints: [%q], nameservers: [%q]}
data_dir: %q
listen: 127.0.0.1:0
lanes: [{name: %s}]
worker: {http: {url: %q}, deliver: {topic: %s}}
`, server.Endpoint(), server.NameServer(), t.TempDir(), topic, worker.serve(), results), 0o600))
	gantry := func(arguments ...string) string {
		output, err := exec.CommandContext(t.Context(), binaryPath(t), arguments...).CombinedOutput()
		assert.NoError(t, err, "%s", output)
		return string(output)
	}
	steps := func(verb string) string {
		return fmt.Sprintf(`^%s +topic %s .*\n%[1]s +group gantry-%[2]s .*limit of 1001\n%[1]s +topic %[3]s .*\n$`, verb, topic, results)
	}
	assert.Regexp(t, steps("would create"), gantry("setup", "-c", file, "--dry-run"))
	assert.Regexp(t, steps("created"), gantry("setup", "-c", file))
	assert.Regexp(t, steps("exists"), gantry("setup", "-c", file))

	// More than the engine takes while its one slot is held.
	for range 200 {
		require.NoError(t, server.SendTo(server.Brokers()[0], topic, 0, rocketmqtest.UniqueName(t)))
	}
	assert.Regexp(t, `is new, and will start at the earliest message; its backlog is [1-9]\d*, and the oldest has waited .*\n.*no other consumer`, gantry("check", "-c", file))

	binary := launchReady(t, file)
	worker.awaitStarts(1)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, `BACKLOG +OLDEST\n.* [1-9]\d* +\w+s\n`, binary.operate("status"))
	}, patience, 250*time.Millisecond)
	report := gantry("check", "-c", file)
	assert.Contains(t, report, "goes on from its offsets;")
	if server.Options().Mode == rocketmqtest.Local {
		assert.Regexp(t, `warning .* is also consumed by .*@gantry@`, report)
	}
}
