// Command batch embeds texts with a Go handler, many in one call of the model.
// http.yaml does the same with an embedding server and no code. In this folder:
//
//	go run . &
//	curl --data-binary 'a text' 127.0.0.1:7420/v1/lanes/bulk/jobs
package main

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"strings"

	"go.uber.org/fx"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/app"
	"github.com/gantry/gantry/app/appserver"
)

func main() {
	handler := func() gantry.BatchFunc { return embedWith(countWords) }
	fx.New(app.Module, appserver.Module, app.ConfigFile("gantry.yaml"), app.Handler(handler)).Run()
}

// model returns a vector for each text, or refuses them all.
type model func(ctx context.Context, texts []string) ([][]float32, error)

func embedWith(embed model) gantry.BatchFunc {
	return func(ctx context.Context, jobs []*gantry.Job) error {
		texts := make([]string, len(jobs))
		for i, job := range jobs {
			texts[i] = string(job.Body)
		}
		vectors, err := embed(ctx, texts)
		if errors.Is(err, errEmpty) {
			return gantry.Fail(err) // The engine splits the batch, and only the job at fault fails.
		} else if err != nil {
			return err
		}
		outcomes := make(gantry.Outcomes, len(jobs))
		for i, job := range jobs {
			outcomes[i] = json.NewEncoder(job.Result()).Encode(vectors[i])
		}
		return outcomes
	}
}

var errEmpty = errors.New("a text has no words")

// countWords is a model that needs no weights: it counts words by their hash.
func countWords(_ context.Context, texts []string) ([][]float32, error) {
	const dimensions = 8
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		words := strings.Fields(strings.ToLower(text))
		if len(words) == 0 {
			return nil, errEmpty
		}
		vectors[i] = make([]float32, dimensions)
		for _, word := range words {
			vectors[i][crc32.ChecksumIEEE([]byte(word))%dimensions]++
		}
	}
	return vectors, nil
}
