//go:build rocketmq

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
)

func TestAnUnreadableTimeIsDeadLetteredAndCanBeReplayed(t *testing.T) {
	t.Parallel()
	s, worker := newStrictScene(t), newRecorder(t, nil)
	deadLetters := s.deadLetters(s.bulk)
	otherGroup := s.witness(s.bulk.Topic, s.server.NewGroup(t), time.Now().Add(time.Hour))
	file := s.settingsFile(obligingWorker(worker))
	bad, good := s.sendWith(s.bulk, "bad", gantry.PropertyAt, "next tuesday"), s.send(s.bulk, "good")

	first := launchReady(t, file)
	s.awaitStored(settled, bad)
	first.awaitDone(good)
	deadLetters.await(t, "the dead letter", 1, sightingOf(bad))
	first.stop()
	assert.Empty(t, worker.starts.matching(runOf(bad)))

	second := launchReady(t, file)
	assert.Contains(t, second.operate("jobs", "--state", "dead"), bad)
	reason := second.job(bad).Error
	assert.Contains(t, reason, gantry.PropertyAt)
	assert.Contains(t, reason, "next tuesday")
	second.operate("retry", bad)
	replay := worker.awaitStart(bad)
	assert.Equal(t, run{id: bad, lane: "bulk", body: "bad", attempt: 1, started: replay.started}, replay)
	second.awaitDone(bad)
	second.stop()

	s.assertNothingComesBack(s.bulk, time.Now().Add(broker.MinLease))
	worker.assertNothingRanTwice()
	isBad := func(message sighting) bool { return message.body == "bad" }
	assert.Equal(t, []sighting{{id: bad, body: "bad"}}, otherGroup.matching(isBad), "the copies on the topic")
	assert.Equal(t, []sighting{{id: bad, body: "bad"}}, deadLetters.matching(isBad))
}
