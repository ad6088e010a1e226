package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
)

const (
	// firstAnswerWait is how long Start waits to hear of a refusal.
	firstAnswerWait  = 5 * time.Second
	subscribeTimeout = 15 * time.Second
	refusalRepeat    = 5 * time.Second
	subscribeRepeat  = 500 * time.Millisecond
)

// Start opens the ledger and the broker, and begins to work. It returns an error for what only
// a person can mend, such as a missing topic. A broker that is down is waited
// for in the background, while [Engine.Ready] gives the reason. The engine
// outlives ctx.
func (e *Engine) Start(ctx context.Context) error {
	e.transition.Lock()
	defer e.transition.Unlock()
	if e.currentPhase() != built {
		return errors.New("an engine starts only once; make another with engine.New")
	}
	e.Subscribe(newEventLog(e.logger).write)

	if err := e.startMeter(); err != nil {
		return errors.Join(err, e.close())
	}
	if err := e.openLedger(ctx); err != nil {
		return errors.Join(err, e.close())
	}
	if e.keeper != nil {
		e.closers = append(e.closers, e.keeper.Close)
	}
	opened, err := e.openBroker()
	if err != nil {
		return errors.Join(err, e.close())
	}
	e.mu.Lock()
	e.phase, e.broker, e.trouble = connecting, opened, errors.New("waiting for the broker")
	e.mu.Unlock()

	close(e.opened)
	e.warnOfUnknownStart()

	var connectCtx context.Context
	connectCtx, e.endConnecting = context.WithCancel(context.WithoutCancel(ctx))
	answered := make(chan error, 1)
	e.connector.Go(func() { e.connect(connectCtx, answered) })
	select {
	case err = <-answered:
	case <-time.After(firstAnswerWait):
	case <-ctx.Done():
	}
	if errors.Is(err, broker.ErrRefused) {
		e.endConnecting()
		e.connector.Wait()
		return errors.Join(err, e.close())
	}
	return nil
}

func (e *Engine) currentPhase() phase {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.phase
}

func (e *Engine) openBroker() (opened broker.Broker, err error) {
	switch {
	case e.options.Broker != nil:
		return e.options.Broker, nil
	case e.settings.Broker != nil:
		opened, err = rocketmq.New(*e.settings.Broker, e.logger)
	default:
		opened, err = embedded.Open(filepath.Join(e.settings.DataDir, embedded.FileName))
	}
	if err != nil {
		return nil, err
	}
	e.closers = append(e.closers, opened.Close)
	return opened, nil
}

// connect subscribes every lane before any fetches, so that a bulk lane cannot
// get ahead of an urgent one. It sends the first try's result to answered.
func (e *Engine) connect(ctx context.Context, answered chan<- error) {
	var subscriptions []broker.Subscription
	for _, lane := range e.settings.Lanes {
		subscriptions = append(subscriptions, broker.Subscription{
			Topic: lane.Topic, Group: lane.Group, Tag: lane.Filter.Tag, SQL: lane.Filter.SQL, Order: lane.Order,
		})
	}
	var last string
	for first := true; ; first = false {
		err := e.subscribe(ctx, subscriptions)
		if err == nil || ctx.Err() != nil {
			if first {
				answered <- err
			}
			for lane := 0; e.positions != nil && lane < len(e.backlogs); lane++ {
				e.connector.Go(func() { e.watchBacklog(ctx, lane) })
			}
			return
		}
		e.mu.Lock()
		e.trouble = fmt.Errorf("waiting for the broker: %w", err)
		e.mu.Unlock()

		// A host that does not stop on Failed goes on once the cause is mended.
		refused, pause := errors.Is(err, broker.ErrRefused), subscribeRepeat
		if refused {
			e.fail(err)
			pause = refusalRepeat
		}
		switch {
		case refused && !first && err.Error() != last:
			e.logger.Error("the broker refused", slog.Any("error", err))
		case !refused && first:
			e.logger.Warn("waiting for the broker", slog.Any("error", err))
		}
		if last = err.Error(); first {
			answered <- err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) subscribe(ctx context.Context, subscriptions []broker.Subscription) error {
	ctx, cancel := context.WithTimeout(ctx, subscribeTimeout)
	defer cancel()
	nameServerUp := e.pingNameServers(ctx)
	began := time.Now()
	consumers, err := e.broker.Subscribe(ctx, subscriptions)
	if e.calls.note(CallSubscribe, began, err); err != nil {
		return err
	}
	settings := e.settings
	settings.Lanes = make([]config.Lane, len(consumers))
	for i, consumer := range consumers {
		if settings.Lanes[i], err = e.settings.WithOrder(i, consumer.Order()); err != nil {
			return fmt.Errorf("%w the settings: %w", broker.ErrRefused, err)
		}
		e.backlogs[i].measureWith(consumer)
	}
	if err := e.placeGroups(ctx, nameServerUp.Load()); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.phase != connecting {
		return nil
	}
	group, err := actors.Start(actors.Options{
		Settings: settings, Consumers: e.calls.wrap(consumers), Handler: e.handler, Deliver: e.delivery.Deliver, Ledger: e.ledger, Left: e.left,
		Publish: e.publish, Ended: e.ended, Tracer: e.options.Tracer,
		Fail: func(err error) {
			e.logger.Error("the engine has failed", slog.Any("error", err))
			e.fail(err)
		},
	})
	if err != nil {
		return err
	}
	e.phase, e.actors, e.trouble = working, group, nil
	close(e.working)
	e.logger.Info("engine started", "lanes", len(e.settings.Lanes), "slots", e.settings.Slots)
	return nil
}

func (e *Engine) ended(ids []string) {
	if e.awaited.wake(ids); e.keeper != nil && len(ids) > 0 {
		e.keeper.Forget(ids)
	}
}
