// Command pull prints the bulk lane's messages that have come since its last run,
// and takes none away from the lane. In this folder:
//
//	gantry run -- wc -w &
//	echo 'a text' | gantry send bulk
//	go run .
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/gantry/gantry/broker/pull"
	"github.com/gantry/gantry/config"
)

func main() {
	settings, err := config.Load("gantry.yaml")
	if err == nil {
		err = audit(context.Background(), settings, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func audit(ctx context.Context, settings config.Config, output io.Writer) (err error) {
	reader, err := pull.Open(ctx, settings, pull.Options{Topic: "bulk", Group: "audit"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()

	for entry, err := range reader.All(ctx) {
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(output, "%s %.60q\n", entry.ID, entry.Body); err != nil {
			return err
		}
	}
	// After a failure above, the next run has the same messages again.
	return reader.Commit(ctx)
}
