package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

const (
	idleTarget = 50 * time.Millisecond
	// idleWarmUps have the JVM compile the path.
	idleWarmUps = 2000
)

// After a pause the engine's next poll is parked at the broker. Without one the
// message races that poll to the broker.
var idlePaces = []struct {
	subject      string
	pause        time.Duration
	jobsPerRound int
}{
	{"Gantry, send to start, 100ms apart", 100 * time.Millisecond, 40},
	{"Gantry, send to start, back to back", 0, 400},
}

// measureIdle times single jobs from just before the official producer's send
// to the handler's start. The proxy spreads them over every broker.
func measureIdle(ctx context.Context, l *lab) ([]row, error) {
	from, err := l.newSubscription()
	if err != nil {
		return nil, err
	}
	producer, err := official.NewProducer(l.server.Endpoint(), from.Topic)
	if err != nil {
		return nil, err
	}
	defer func() { _ = producer.Close() }()

	starts := make(chan time.Time, 1)
	stop, err := l.startEngine(ctx, 1, from, func(string) {}, func(context.Context, *gantry.Job) error {
		starts <- time.Now()
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer l.stopping.Go(stop)

	series := func(jobs int, pause time.Duration) ([]time.Duration, error) {
		log.Printf("idle: %d jobs, %v apart", jobs, pause)
		waits := make([]time.Duration, jobs)
		for i := range waits {
			time.Sleep(pause)
			if waits[i], err = sendToStart(ctx, producer, newMessage(from.Topic), starts); err != nil {
				return nil, err
			}
		}
		return waits, nil
	}
	if _, err := series(idleWarmUps, 0); err != nil {
		return nil, err
	}
	var rows []row
	for _, pace := range idlePaces {
		waits, err := series(l.rounds*pace.jobsPerRound, pace.pause)
		if err != nil {
			return nil, err
		}
		r := latencyRow(pace.subject, waits)
		r.target = verdict(fmt.Sprint("max under ", idleTarget), slices.Max(waits) < idleTarget)
		rows = append(rows, r)
	}
	return rows, nil
}

func sendToStart(ctx context.Context, producer *official.Producer, message broker.Message, starts <-chan time.Time) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	sent := time.Now()
	if _, err := producer.Send(ctx, message); err != nil {
		return 0, err
	}
	select {
	case started := <-starts:
		return started.Sub(sent), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("a job did not start: %w", ctx.Err())
	}
}
