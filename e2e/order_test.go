//go:build rocketmq

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func TestAFIFOGroupKeepsOrderThroughARetryAndACrash(t *testing.T) {
	t.Parallel()
	s, finish := newScene(t), make(gate)
	s.bulk.Topic = rocketmqtest.UniqueName(t)
	require.NoError(t, s.server.CreateFIFOTopic(s.bulk.Topic, 1))
	require.NoError(t, s.server.CreateFIFOGroup(s.bulk.Group))
	ids, want := map[string]string{}, map[string][]string{}
	for i := range 5 {
		for _, group := range []string{"a", "b", "c"} {
			body := fmt.Sprint(group, i)
			ids[body], want[group] = s.sendMessage(broker.Message{Topic: s.bulk.Topic, Group: group, Body: []byte(body)}), append(want[group], body)
		}
	}
	worker := newRecorder(t, func(ctx context.Context, call run) error {
		if call.body == "b1" && call.attempt == 1 {
			return errors.New("again")
		}
		return finish.holdOnly("a2")(ctx, call)
	})
	file := s.settingsFile("slots: 3\n" + obligingWorker(worker))
	first := launchReady(t, file)
	assert.Equal(t, config.OrderFIFO, first.snapshot().Lanes[1].Order)
	first.awaitDone(ids["b4"], ids["c4"])
	worker.awaitStart(ids["a2"])
	s.awaitStored(running, ids["a2"])
	assert.Equal(t, gantry.StateQueued, first.job(ids["a3"]).State, "two slots are free, and it is not its turn")
	first.kill()

	second := launchReady(t, file)
	worker.starts.await(t, "a2 to go on", 2, runOf(ids["a2"]))
	finish.open()
	second.awaitDone(ids["a4"], s.sendMessage(broker.Message{Topic: s.bulk.Topic, Group: "d", Body: []byte("d0")}))
	want["a"], want["b"] = slices.Insert(want["a"], 2, "a2"), slices.Insert(want["b"], 1, "b1")
	for group := range want {
		var ran []string
		for _, call := range worker.starts.matching(func(call run) bool { return strings.HasPrefix(call.body, group) }) {
			ran = append(ran, call.body)
		}
		assert.Equal(t, want[group], ran)
	}
}

func TestAFIFOGroupRefusesFairness(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	require.NoError(t, s.server.CreateFIFOGroup(s.bulk.Group))
	s.bulkKeys = `fair_by: "{{ tag }}"`
	binary := launch(t, "run", "-c", s.settingsFile("worker: {command: [cat]}"))
	assert.NotZero(t, binary.wait())
	assert.Contains(t, binary.stderr(), "remove fair_by")
}

func TestAPriorityTopicKeepsItsOrder(t *testing.T) {
	t.Parallel()
	s, finish := newScene(t), make(gate)
	if options := s.server.Options(); !options.HasPriority() || options.Brokers > 1 {
		t.Skip("RocketMQ has priorities from 5.4, and keeps them only within a broker")
	}
	s.bulk.Topic = rocketmqtest.UniqueName(t)
	require.NoError(t, s.server.CreatePriorityTopic(s.bulk.Topic, 4))
	worker := newRecorder(t, func(ctx context.Context, call run) error {
		time.Sleep(300 * time.Millisecond) // quick jobs are fetched ahead
		return finish.hold(ctx, call)
	})
	binary := launchReady(t, s.settingsFile(obligingWorker(worker)))
	send := func(priority string) string {
		body := filepath.Join(t.TempDir(), "body")
		require.NoError(t, os.WriteFile(body, []byte(priority), 0o600))
		return strings.TrimSpace(binary.operate("send", "bulk", body, "--priority", priority))
	}
	worker.awaitStart(send("0"))
	for _, priority := range []string{"0", "1", "3", "2", "3"} {
		send(priority)
	}
	// RocketMQ puts a message into its queue a moment after it has confirmed it.
	time.AfterFunc(time.Second, finish.open)
	var ran string
	for _, call := range worker.awaitStarts(6) {
		ran += call.body
	}
	assert.Equal(t, "033210", ran)
}
