package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
	"golang.org/x/sync/errgroup"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

const (
	latenessTarget = 10 * time.Millisecond
	dueInterval    = time.Millisecond
	jobsPerRound   = 4000
	// dueLead leaves time to send and park every job before the first is due.
	dueLead = 20 * time.Second
)

// timetable has a job due every millisecond, and notes how late each starts.
type timetable struct {
	first time.Time
	jobs  int

	mu       sync.Mutex
	lateness []time.Duration
	complete chan struct{}
}

func newTimetable(jobs int) *timetable {
	return &timetable{first: time.Now().Add(dueLead).Truncate(time.Millisecond), jobs: jobs, complete: make(chan struct{})}
}

// message returns a job, with its number in its body, and its due time.
func (t *timetable) message(topic string, number int) (broker.Message, time.Time) {
	message := newMessage(topic)
	binary.BigEndian.PutUint32(message.Body, uint32(number)) //nolint:gosec // There are only thousands.
	return message, t.due(message.Body)
}

func (t *timetable) due(body []byte) time.Time {
	return t.first.Add(time.Duration(binary.BigEndian.Uint32(body)) * dueInterval)
}

func (t *timetable) start(body []byte) {
	late := time.Since(t.due(body))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lateness = append(t.lateness, late); len(t.lateness) == t.jobs {
		close(t.complete)
	}
}

func (t *timetable) wait(ctx context.Context) ([]time.Duration, error) {
	if time.Now().After(t.first) {
		return nil, errors.New("sending took until the first job was due; use fewer -rounds")
	}
	select {
	case <-t.complete:
	case <-time.After(roundTimeout):
		return nil, errors.New("not every job started")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.lateness), nil
}

// measureLateness times delayed jobs from their due time to the handler's start.
func measureLateness(ctx context.Context, l *lab) ([]row, error) {
	parked, err := l.latenessWithGantry(ctx)
	if err != nil {
		return nil, err
	}
	native, err := l.latenessWithDelayTopic(ctx)
	if err != nil {
		return nil, err
	}
	rows := []row{latencyRow("Gantry, NORMAL topic, 1 slot", parked), latencyRow("official PushConsumer, DELAY topic", native)}
	for i, lateness := range [][]time.Duration{parked, native} {
		rows[i].spread += ", min " + short(slices.Min(lateness))
	}
	rows[0].target = verdict(fmt.Sprint("none early, p99 under ", latenessTarget), slices.Min(parked) >= 0 && quantile(parked, 0.99) < latenessTarget)
	return rows, nil
}

func (l *lab) latenessWithGantry(ctx context.Context) ([]time.Duration, error) {
	from, err := l.newSubscription()
	if err != nil {
		return nil, err
	}
	jobs := newTimetable(l.rounds * jobsPerRound)
	stop, err := l.startEngine(ctx, 1, from, func(string) {}, func(_ context.Context, job *gantry.Job) error {
		jobs.start(job.Body)
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	err = l.send(ctx, from.Topic, jobs.jobs, func(number int) broker.Message {
		message, due := jobs.message(from.Topic, number)
		message.Properties = map[string]string{gantry.PropertyAt: due.Format(time.RFC3339Nano)}
		return message
	})
	if err != nil {
		return nil, err
	}
	return jobs.wait(ctx)
}

func (l *lab) latenessWithDelayTopic(ctx context.Context) ([]time.Duration, error) {
	from := broker.Subscription{Topic: l.newName("delay")}
	err := l.server.CreateDelayTopic(from.Topic, rocketmqtest.Queues)
	if err == nil {
		from.Group, err = l.newGroup()
	}
	if err != nil {
		return nil, err
	}
	jobs := newTimetable(l.rounds * jobsPerRound)
	stop, err := startPushConsumer(l.server.Endpoint(), from, func(view *rmq.MessageView) { jobs.start(view.GetBody()) })
	if err != nil {
		return nil, err
	}
	defer l.stopping.Go(stop)
	producer, err := official.NewProducer(l.server.Endpoint(), from.Topic)
	if err != nil {
		return nil, err
	}
	log.Printf("sending %d messages to a DELAY topic", jobs.jobs)
	var sending errgroup.Group
	sending.SetLimit(senders)
	for number := range jobs.jobs {
		sending.Go(func() error {
			message, due := jobs.message(from.Topic, number)
			return producer.SendAt(ctx, message, due)
		})
	}
	if err := errors.Join(sending.Wait(), producer.Close()); err != nil {
		return nil, err
	}
	return jobs.wait(ctx)
}
