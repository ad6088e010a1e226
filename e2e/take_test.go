//go:build rocketmq

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
)

func TestThePythonWorkerYieldsAndResumes(t *testing.T) {
	t.Parallel()
	const pages = 600
	s := newScene(t)
	binary := launchReady(t, s.settingsFile("worker: {take: {}}"))
	python := exec.CommandContext(t.Context(), "python3", "../examples/take/worker.py")
	python.Env = append(os.Environ(), "GANTRY_SERVER="+binary.url(), "SECONDS_PER_PAGE=0.02")
	launchCommand(t, python)

	torn, bulk := s.send(s.bulk, "\xff"), s.send(s.bulk, strings.Repeat("two words\f", pages))
	eventually(t, "the first pages", func() bool { return binary.job(bulk).Progress.Done > 0 })
	urgent := s.send(s.urgent, "一 二 三")
	assert.Contains(t, binary.awaitState(gantry.StateDead, torn).Error, "not UTF-8")
	overtaking, overtaken := binary.awaitState(gantry.StateDone, urgent), binary.awaitState(gantry.StateDone, bulk)
	assert.True(t, overtaking.Ended.Before(overtaken.Ended))
	assert.Equal(t, 1, overtaken.Attempt)
	for id, want := range map[string]string{urgent: "3 words\n", bulk: strings.Repeat("2 words\n", pages)} {
		_, result := binary.get("/v1/jobs/" + id + "/result")
		assert.Equal(t, want, string(result))
	}
}
