//go:build rocketmq

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

// url is the address of the API.
func (p *process) url() string {
	p.t.Helper()
	var line struct{ URL string }
	require.NoError(p.t, json.Unmarshal([]byte(p.awaitLog("serving the API")), &line))
	return line.URL
}

// get returns the status and the body of a GET. The status is 0 if there is no answer.
func (p *process) get(path string) (status int, body []byte) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.url()+path, nil)
	require.NoError(p.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, nil
	}
	return response.StatusCode, body
}

func (p *process) probe(path string) int {
	p.t.Helper()
	status, _ := p.get(path)
	return status
}

func (p *process) awaitReadiness(status int) {
	p.t.Helper()
	p.awaitLog("serving the API")
	eventually(p.t, fmt.Sprint("/readyz to answer ", status), func() bool { return p.probe("/readyz") == status })
}

func (p *process) snapshot() (snapshot engine.Snapshot) {
	p.t.Helper()
	status, body := p.get("/v1/status")
	require.Equal(p.t, http.StatusOK, status)
	require.NoError(p.t, json.Unmarshal(body, &snapshot))
	return snapshot
}

// job returns the zero value for a job that the engine does not know.
func (p *process) job(id string) (job engine.JobStatus) {
	p.t.Helper()
	if status, body := p.get("/v1/jobs/" + id); status == http.StatusOK {
		require.NoError(p.t, json.Unmarshal(body, &job))
	}
	return job
}

func (p *process) awaitState(state gantry.State, id string) (job engine.JobStatus) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("job %s to be %s", id, state), func() bool {
		job = p.job(id)
		return job.State == state
	})
	return job
}

func (p *process) awaitDone(ids ...string) {
	p.t.Helper()
	for _, id := range ids {
		p.awaitState(gantry.StateDone, id)
	}
}

// operate runs one of the binary's commands on this engine, and returns its output.
func (p *process) operate(arguments ...string) string {
	p.t.Helper()
	output, err := exec.CommandContext(p.t.Context(), binaryPath(p.t), append(arguments, "--server", p.url())...).CombinedOutput()
	require.NoError(p.t, err, "%s", output)
	return string(output)
}
