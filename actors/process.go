package actors

import (
	"fmt"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/messages"
)

const (
	firstRestartWait   = time.Millisecond
	longestRestartWait = time.Second
	restartMemory      = time.Minute
)

// process is what outlives an actor's restarts: its address, mailbox and timer.
// The types that embed it add the actor's state, so a restart loses nothing.
type process struct {
	group   *Group
	name    string
	pid     *actor.PID
	mailbox mailbox
	stopped chan struct{}

	timer *time.Timer
	// alarm is when the timer fires, or zero.
	alarm time.Time
}

// spawn starts the actor. Receive gets its messages, and must not block.
func (p *process) spawn(group *Group, name string, receive func(messages.Message)) {
	p.group, p.name, p.stopped = group, name, make(chan struct{})
	if p.mailbox.abandon == nil {
		p.mailbox.abandon = p.giveUp
	}
	p.mailbox.wake = make(chan struct{}, 1)
	markStopped := sync.OnceFunc(func() { close(p.stopped) })
	props := actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case messages.Message:
			if group.intercept != nil {
				group.intercept(name, message)
			}
			if _, ticked := message.(*messages.Tick); ticked {
				p.alarm = time.Time{}
			}
			receive(message)
		case *actor.Stopped:
			if p.timer != nil {
				p.timer.Stop()
			}
			markStopped()
		}
	}, actor.WithMailbox(func() actor.Mailbox { return &p.mailbox }))
	p.pid = actor.NewRootContext(group.system, nil).WithGuardian(p).Spawn(props)
	group.background.Go(func() { p.mailbox.serve(p.stopped) })
}

func (p *process) send(message messages.Message) { p.group.system.Root.Send(p.pid, message) }

func (p *process) stop() {
	p.group.system.Root.Stop(p.pid)
	<-p.stopped
}

// wakeAt has a Tick sent no later than at. An early Tick does no harm, so the
// timer is only ever moved forward, which is rare.
func (p *process) wakeAt(at time.Time) {
	if at.IsZero() || (!p.alarm.IsZero() && !at.Before(p.alarm)) {
		return
	}
	p.alarm = at
	switch wait := time.Until(at); {
	case wait <= 0:
		// Timers that are due at once can crash the race detector on a fake clock, as in gantrytest.
		p.send(&messages.Tick{})
	case p.timer == nil:
		p.timer = time.AfterFunc(wait, func() { p.send(&messages.Tick{}) })
	default:
		p.timer.Reset(wait)
	}
}

// giveUp fails the engine: its state cannot be trusted once a message is lost.
// The jobs are safe, since none is acknowledged before it has ended.
func (p *process) giveUp(message messages.Message, cause error) {
	p.group.fail(fmt.Errorf("the %s actor cannot handle a %T, which is a bug in Gantry; restart the engine: %w", p.name, message, cause))
}

// HandleFailure restarts the actor, however often it fails, with a capped back-off.
func (p *process) HandleFailure(_ *actor.ActorSystem, guardian actor.Supervisor, child *actor.PID, failures *actor.RestartStatistics, reason, _ any) {
	if failures.NumberOfFailures(restartMemory) == 0 {
		failures.Reset()
	}
	failures.Fail()
	p.group.emit(gantry.Event{Kind: gantry.ActorRestarted, Error: fmt.Sprintf("%s: %v", p.name, reason)})
	wait := min(firstRestartWait<<min(failures.FailureCount(), 10), longestRestartWait)
	p.group.background.Go(func() {
		select {
		case <-time.After(wait):
			guardian.RestartChildren(child)
		case <-p.stopped:
		}
	})
}
