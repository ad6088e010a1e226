package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

const (
	parkingTarget = 5000
	memoryTarget  = 150
	// parkingLimit ends a parking that would never finish.
	parkingLimit = 30 * time.Minute
	urgentJobs   = 100
)

// measureParked has an engine park a great many delayed jobs, and compares its
// start-up and an urgent job's wait with those of an engine that has none.
func measureParked(ctx context.Context, l *lab) ([]row, error) {
	full, err := l.newAssignment(gantryRole, 2)
	if err != nil {
		return nil, err
	}
	empty, err := l.newAssignment(gantryRole, 2)
	if err != nil {
		return nil, err
	}
	topic := full.Lanes[1].Topic
	err = l.send(ctx, topic, l.parked, func(int) broker.Message {
		message := newMessage(topic)
		message.Properties = map[string]string{gantry.PropertyDelay: "6h"}
		return message
	})
	if err != nil {
		return nil, err
	}
	rows, err := l.park(ctx, full)
	if err != nil {
		return nil, err
	}
	limit, err := l.brokerParkingLimit(ctx, topic)
	if err != nil {
		return nil, err
	}
	rows = append(rows, limit)
	for _, c := range []struct {
		label string
		task  assignment
	}{{"none parked", empty}, {fmt.Sprint(l.parked, " parked"), full}} {
		startUps, waits, err := l.restartAndSend(ctx, c.task)
		if err != nil {
			return nil, err
		}
		rows = append(rows, latencyRow("Gantry, launch to ready, "+c.label, startUps), latencyRow("Gantry, urgent send to start, "+c.label, waits))
	}
	return rows, nil
}

func (l *lab) park(ctx context.Context, task assignment) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, parkingLimit)
	defer cancel()
	if l.profile != "" {
		task.Profile = l.profile + ".parking"
	}
	consumer, err := launch(ctx, task)
	if err != nil {
		return nil, err
	}
	defer consumer.stop()
	var last report
	for logged := 0; last.Delayed < l.parked; {
		if last, err = consumer.await(ctx, counted, time.Minute); err != nil {
			return nil, err
		}
		if last.Delayed >= logged+l.parked/10 {
			logged = last.Delayed
			log.Printf("parked: %d jobs", logged)
		}
	}
	// The count runs ahead of the finished parkings by about a thousand jobs at most.
	rate := float64(l.parked) / last.At.Sub(consumer.launched).Seconds()
	peak, err := peakMegabytes(consumer.command.Process)
	if err != nil {
		return nil, err
	}
	consumer.stop()
	used := consumer.command.ProcessState
	return []row{
		{
			subject: fmt.Sprintf("Gantry, parking %d jobs", l.parked), median: fmt.Sprintf("%.0f jobs/s", rate), spread: "one run",
			cpuPerJob: short((used.UserTime() + used.SystemTime()) / time.Duration(l.parked)),
			target:    verdict(fmt.Sprintf("%d jobs/s", parkingTarget), rate >= parkingTarget),
		},
		{
			subject: "Gantry, peak resident memory", median: fmt.Sprintf("%.0f MB", peak), spread: "one run",
			target: verdict(fmt.Sprintf("under %d MB", memoryTarget), peak < memoryTarget),
		},
	}, nil
}

// restartAndSend starts the engine once per round, and sends it urgent jobs from the moment that it is ready.
func (l *lab) restartAndSend(ctx context.Context, task assignment) (startUps, waits []time.Duration, err error) {
	topic := task.Lanes[0].Topic
	producer, err := official.NewProducer(l.server.Endpoint(), topic)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = producer.Close() }()
	round := func() error {
		consumer, err := launch(ctx, task)
		if err != nil {
			return err
		}
		defer consumer.stop()
		up, err := consumer.await(ctx, ready, roundTimeout)
		startUps = append(startUps, up.At.Sub(consumer.launched))
		for i := 0; i < urgentJobs && err == nil; i++ {
			time.Sleep(20 * time.Millisecond)
			sent := time.Now()
			if _, err = producer.Send(ctx, newMessage(topic)); err == nil {
				var running report
				running, err = consumer.await(ctx, started, roundTimeout)
				waits = append(waits, running.At.Sub(sent))
			}
		}
		return err
	}
	for i := 0; i < l.rounds && err == nil; i++ {
		err = round()
	}
	return startUps, waits, err
}
