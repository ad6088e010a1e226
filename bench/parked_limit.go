package main

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq"
)

const (
	// limitSample is how many messages show the broker's own rate.
	limitSample = 100_000
	// renewers is as many as a lane has.
	renewers = 256
)

// brokerParkingLimit does only the broker's part of parking, with no engine and no
// ledger: it receives messages in a new group, and lengthens each lease.
func (l *lab) brokerParkingLimit(ctx context.Context, topic string) (row, error) {
	group, err := l.newGroup()
	if err != nil {
		return row{}, err
	}
	driver, err := rocketmq.New(l.server.Settings(), l.logger)
	if err != nil {
		return row{}, err
	}
	defer func() { _ = driver.Close() }()
	consumers, err := driver.Subscribe(ctx, []broker.Subscription{{Topic: topic, Group: group}})
	if err != nil {
		return row{}, err
	}
	consumer, want := consumers[0], int64(min(l.parked/2, limitSample))

	renewing, renewCtx := errgroup.WithContext(ctx)
	renewing.SetLimit(renewers)
	var received atomic.Int64
	var receiving errgroup.Group
	began, cpuBefore := time.Now(), cpuTime()
	for i := range receivers {
		sources := consumer.Sources()
		receiving.Go(func() error {
			for received.Load() < want {
				batch, err := consumer.Receive(renewCtx, sources[i%len(sources)], broker.MaxBatch)
				if err != nil {
					return err
				}
				received.Add(int64(len(batch.Deliveries)))
				for _, delivery := range batch.Deliveries {
					renewing.Go(func() error {
						_, err := consumer.Renew(renewCtx, delivery.Receipt, 6*time.Hour)
						return err
					})
				}
			}
			return nil
		})
	}
	receiveErr := receiving.Wait()
	if err := cmp.Or(renewing.Wait(), receiveErr); err != nil {
		return row{}, err
	}
	return row{
		subject: "driver alone, receive and renew", spread: "one run",
		median:    fmt.Sprintf("%.0f jobs/s", float64(received.Load())/time.Since(began).Seconds()),
		cpuPerJob: short((cpuTime() - cpuBefore) / time.Duration(received.Load())),
	}, nil
}
