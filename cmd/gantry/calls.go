package main

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

// maxPage is the most jobs that the API lists at once.
const maxPage = 1000

// queryOf leaves out what is empty.
func queryOf(values map[string]string) url.Values {
	query := url.Values{}
	for name, value := range values {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func (c *client) submit(ctx context.Context, lane string, query url.Values, body []byte) (string, error) {
	answer, err := call[server.Submitted](ctx, c, request{method: http.MethodPost, path: []string{"lanes", lane, "jobs"}, query: query, body: body})
	if err == nil && answer.ID == "" {
		err = c.notGantry("no job id")
	}
	return answer.ID, err
}

func (c *client) status(ctx context.Context) (engine.Snapshot, error) {
	snapshot, err := call[engine.Snapshot](ctx, c, request{method: http.MethodGet, path: []string{"status"}})
	if err == nil && snapshot.Name == "" {
		err = c.notGantry("no status")
	}
	return snapshot, err
}

// job waits up to the given time, which may be 0, for the job's end.
func (c *client) job(ctx context.Context, id string, wait time.Duration) (engine.JobStatus, error) {
	return c.callForJob(ctx, request{method: http.MethodGet, path: []string{"jobs", id}, query: url.Values{"wait": {wait.String()}}})
}

func (c *client) change(ctx context.Context, id, action string, query url.Values) (engine.JobStatus, error) {
	return c.callForJob(ctx, request{method: http.MethodPost, path: []string{"jobs", id, action}, query: query})
}

func (c *client) callForJob(ctx context.Context, r request) (engine.JobStatus, error) {
	job, err := call[engine.JobStatus](ctx, c, r)
	if err == nil && job.State == "" {
		err = c.notGantry("no job")
	}
	return job, err
}

// jobs follows the pages until it has limit jobs or there are no more. It sets
// the query's limit and cursor.
func (c *client) jobs(ctx context.Context, query url.Values, limit int) (engine.JobPage, error) {
	all := engine.JobPage{Jobs: []engine.JobStatus{}}
	for {
		query.Set("limit", strconv.Itoa(min(limit-len(all.Jobs), maxPage)))
		page, err := call[engine.JobPage](ctx, c, request{method: http.MethodGet, path: []string{"jobs"}, query: query})
		if err != nil {
			return engine.JobPage{}, err
		}
		all.Jobs, all.Next = append(all.Jobs, page.Jobs...), page.Next
		if page.Next == "" || len(all.Jobs) >= limit {
			return all, nil
		}
		query.Set("cursor", page.Next)
	}
}

// copyResult writes the result from an offset on, and returns how much it wrote.
func (c *client) copyResult(ctx context.Context, into io.Writer, id string, offset int64) (int64, error) {
	body, err := c.open(ctx, request{method: http.MethodGet, path: []string{"jobs", id, "result"}})
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()
	if _, err := io.CopyN(io.Discard, body, offset); err != nil {
		return 0, err
	}
	return io.Copy(into, body)
}

func (c *client) release(ctx context.Context, slot int) (server.Released, error) {
	return call[server.Released](ctx, c, request{method: http.MethodPost, path: []string{"slots", strconv.Itoa(slot), "release"}})
}

func (c *client) changeLane(ctx context.Context, lane, verb string) (server.LanePause, error) {
	return call[server.LanePause](ctx, c, request{method: http.MethodPost, path: []string{"lanes", lane, verb}})
}

// inLane names one job of a message that several lanes may have received.
func inLane(id, lane string) string { return id + "@" + lane }
