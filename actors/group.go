// Package actors runs an engine's actors: a fetcher per lane, the parser with
// its gated priority mailbox, and the supervisor. Programs use package engine.
//
// No actor blocks. Handlers and broker calls run on goroutines and report back
// by message.
package actors

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/messages"
)

// Options are what the actors work with.
type Options struct {
	// Settings must be resolved.
	Settings config.Config
	// Consumers has one entry per lane.
	Consumers []broker.Consumer
	Handler   gantry.Handler
	// Publish takes events. It must neither block nor keep the slice.
	Publish func([]gantry.Event)
	// Fail is told when the actors cannot go on. It must not block.
	Fail func(error)

	// intercept sees each message before its actor does; tests panic in it.
	intercept func(actor string, message messages.Message)
}

// Group is the actors of one engine, in an actor system of their own.
type Group struct {
	settings  config.Config
	publish   func([]gantry.Event)
	fail      func(error)
	intercept func(actor string, message messages.Message)

	system     *actor.ActorSystem
	fetchers   []*fetcher
	parser     *parser
	supervisor *supervisor

	// background tracks every goroutine but the handlers', which may be stuck.
	background             sync.WaitGroup
	polling, calling       context.Context //nolint:containedctx // They are the lifetimes of polls and of other calls.
	endPolling, endCalling context.CancelFunc
}

// Start starts the actors, which begin to fetch at once.
func Start(options Options) *Group {
	settings := options.Settings
	g := &Group{settings: settings, publish: options.Publish, fail: options.Fail, intercept: options.intercept}
	g.polling, g.endPolling = context.WithCancel(context.Background())
	g.calling, g.endCalling = context.WithCancel(context.Background())
	// All that protoactor would log is in our own events, with more detail.
	g.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))

	g.parser = &parser{
		handler: options.Handler,
		runs:    make([]*run, settings.Slots),
		scheduler: schedule.New[*messages.Work](schedule.Settings{
			Lanes: len(settings.Lanes), Slots: settings.Slots, Preempt: settings.Preempt, Cooldown: settings.Worker.Cooldown(),
		}),
	}
	g.parser.mailbox.gate, g.parser.mailbox.abandon = g.parser, g.parser.abandon
	g.parser.spawn(g, "parser", g.parser.receive)

	// Every lane is taken to have a backlog until its fetcher says otherwise.
	g.supervisor = &supervisor{
		machine:          lifecycle.New(settings, rand.Uint64()), //nolint:gosec // It seeds jitter.
		expecting:        slices.Repeat([]bool{true}, len(settings.Lanes)),
		expectingChanged: true,
	}
	for lane, consumer := range options.Consumers {
		g.supervisor.callers = append(g.supervisor.callers, &caller{group: g, lane: lane, consumer: consumer})
		f := &fetcher{lane: lane, consumer: consumer, sources: map[string]*source{}, polls: map[uint64]poll{}, expecting: true}
		f.spawn(g, "fetcher/"+settings.Lanes[lane].Name, f.receive)
		g.fetchers = append(g.fetchers, f)
	}
	g.supervisor.spawn(g, "supervisor", g.supervisor.receive)
	g.supervisor.send(&messages.Tick{})
	return g
}

func (g *Group) emit(event gantry.Event) {
	event.Time = time.Now()
	g.publish([]gantry.Event{event})
}

func (g *Group) processes() []*process {
	var all []*process
	for _, f := range g.fetchers {
		all = append(all, &f.process)
	}
	return append(all, &g.parser.process, &g.supervisor.process)
}
