package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry/config"
)

func TestProblemsOfBatches(t *testing.T) {
	const (
		call  = `batch: {}, http: {url: "http://model/a", `
		ofOne = "belongs to one job.*worker.batch.item"
	)
	for worker, want := range map[string]string{
		`batch: {}, http: {url: "http://model/{{ id }}"}`:         `worker.http.url: "id" ` + ofOne,
		call + `query: {a: "{{ tag }}"}}`:                         `worker.http.query.a: "tag" ` + ofOne,
		call + `headers: {A: "{{ properties.a }}"}}`:              `worker.http.headers.A: "properties" ` + ofOne,
		call + `json: {a: "{{ batch }}", b: "{{ json.model }}"}}`: `worker.http.json: "json" ` + ofOne,
		call + `json: {a: "{{ batch }}", b: "{{ $env.tag }}"}}`:   ofOne,
		call + `raw: "{{ batch }} {{ body }}"}`:                   `worker.http.raw: "body" ` + ofOne,
		call + `json: {model: small}}`:                            "worker.http: the request's body lacks the batch's jobs",

		call + `}, slices: {size: 2}`:                    "worker.slices: a job in a batch cannot be cut",
		call + `}, input: {path: a, root: b}`:            "worker.input: a batch .* fetches no files",
		call + `multipart: [{name: a, value: b}]}`:       "worker.http.multipart: a batch is sent as JSON",
		call + `poll: {url: "http://model/b"}}`:          "worker.http.poll: the answer to a batch must hold its results",
		call + `fetch: {url: "http://model/b"}}`:         "worker.http.fetch: the answer to a batch must hold its results",
		`batch: {}, command: [cat]`:                      "worker.batch: only an HTTP worker or a Go handler",
		`batch: {}, take: {}`:                            "worker.batch: workers that take jobs",
		`batch: {size: 10001}`:                           "worker.batch.size: .* 10000 jobs",
		`batch: {size: -1}`:                              "worker.batch.size",
		`batch: {item: "{{ body }}"}`:                    "worker.batch.item: this serves only an HTTP worker",
		`batch: {result: "{{ json }}"}`:                  "worker.batch.result: this serves only an HTTP worker",
		`batch: {rules: [{when: "json.a", then: fail}]}`: "worker.batch.rules: this serves only an HTTP worker",

		`http: {url: "http://model/a", json: "{{ batch }}"}`:                         `worker.http.json: "batch" has no value here.*worker.batch set`,
		`preset: embeddings, batch: {item: "{{ batch }}"}`:                           `worker.batch.item: "batch" has no value here`,
		`preset: embeddings, deliver: {url: "http://app", json: "{{ batch }}"}`:      `worker.deliver.json: "batch" has no value here`,
		`preset: embeddings, batch: {rules: [{when: "json.a == 1", then: pending}]}`: `worker.batch.rules\[0]`,
	} {
		_, err := config.Parse("gantry.yaml", []byte("worker: {"+worker+"}"))
		if assert.Error(t, err, worker) {
			assert.Regexp(t, "(?s)"+want, err.Error(), worker)
		}
	}
}
