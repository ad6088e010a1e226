package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gantry/gantry/broker"
)

const (
	crashTarget = 500 * time.Millisecond
	// crashLimit outlasts the proxy's renewals for a PushConsumer that has died.
	crashLimit = 5 * time.Minute
	// runningTime is how long a job runs before its process is killed.
	runningTime = time.Second
)

// measureCrash kills a consumer in mid-job, starts another at once, and times
// from the kill until that one's handler has the job.
func measureCrash(ctx context.Context, l *lab) ([]row, error) {
	var rows []row
	for lane, name := range []string{"an urgent job", "a bulk job"} {
		task, err := l.newAssignment(gantryRole, 2)
		if err != nil {
			return nil, err
		}
		gaps, err := l.crash(ctx, task, task.Lanes[lane].Topic, 2*l.rounds)
		if err != nil {
			return nil, err
		}
		r := latencyRow("Gantry, kill to running, "+name, gaps)
		r.target = verdict(fmt.Sprint("max under ", crashTarget), slices.Max(gaps) < crashTarget)
		rows = append(rows, r)
	}

	// These only wait, for long, so they run side by side and once each.
	peers, ctx := errgroup.WithContext(ctx)
	peerRows := make([]row, 2)
	for i, peer := range []role{simpleRole, pushRole} {
		task, err := l.newAssignment(peer, 1)
		if err != nil {
			return nil, errors.Join(err, peers.Wait())
		}
		peers.Go(func() error {
			gaps, err := l.crash(ctx, task, task.Lanes[0].Topic, 1)
			if err == nil {
				peerRows[i] = row{subject: string(peer) + ", kill to running", median: short(gaps[0]), spread: "one kill"}
			}
			return err
		})
	}
	err := peers.Wait()
	return append(rows, peerRows...), err
}

func (l *lab) newAssignment(as role, lanes int) (task assignment, err error) {
	task = assignment{Role: as, Endpoint: l.server.Endpoint(), DataDir: l.newDataDir(), Lanes: make([]broker.Subscription, lanes)}
	for i := range task.Lanes {
		if task.Lanes[i], err = l.newSubscription(); err != nil {
			return task, err
		}
	}
	return task, nil
}

func (l *lab) crash(ctx context.Context, task assignment, topic string, kills int) (gaps []time.Duration, err error) {
	task.Endless = true
	if err := l.send(ctx, topic, 1, func(int) broker.Message { return newMessage(topic) }); err != nil {
		return nil, err
	}
	var killed time.Time
	for range kills + 1 {
		consumer, err := launch(ctx, task)
		if err != nil {
			return nil, err
		}
		running, err := consumer.await(ctx, started, crashLimit)
		if err == nil && !killed.IsZero() {
			gaps = append(gaps, running.At.Sub(killed))
			log.Printf("crash: %s, %s", task.Role, short(gaps[len(gaps)-1]))
		}
		time.Sleep(runningTime)
		killed = time.Now()
		consumer.kill()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", task.Role, err)
		}
	}
	return gaps, nil
}
