package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "gantry")
	check(err)
	defer func() { check(os.RemoveAll(folder)) }()

	shout := gantry.HandlerFunc(func(_ context.Context, job *gantry.Job) error {
		_, err := job.Result().Write(bytes.ToUpper(job.Body))
		return err
	})
	e, err := engine.New(config.Config{DataDir: folder}, engine.Options{Handler: shout, Logger: slog.New(slog.DiscardHandler)})
	check(err)
	check(e.Start(ctx))
	defer func() { check(e.Stop(ctx)) }()

	id, err := e.Submit(ctx, "urgent", engine.Submission{Body: []byte("hello"), Delay: 50 * time.Millisecond})
	check(err)
	status, err := e.Await(ctx, id)
	check(err)
	result, _, err := e.Result(id)
	check(err)
	text, err := io.ReadAll(result)
	check(err)
	fmt.Println(status.State, string(text))
	// Output: done HELLO
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
