package actors

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/gantry/gantry/messages"
)

// A gate holds work back inside a mailbox until it may run.
type gate interface {
	// admit reports whether the gate keeps a message instead of the actor getting it.
	admit(message messages.Message) bool
	// release returns the next message that may pass, or nil.
	release() messages.Message
}

// mailbox delivers system messages, then control messages in order, then
// whatever its gate releases, and then a Flush.
//
// The stock priority mailbox cannot do this: it empties as fast as the actor
// answers, so that nothing is left in it to put in order.
type mailbox struct {
	gate    gate
	invoker actor.MessageInvoker
	// wake has room for the one signal that scheduled allows.
	wake chan struct{}
	// abandon is told of a message that has made the actor panic twice.
	abandon func(message messages.Message, cause error)

	mu     sync.Mutex
	system []actor.SystemMessage
	inbox  []messages.Message
	// posted is when the first message of inbox came.
	posted    time.Time
	scheduled bool
	suspended bool

	// turn is held while the actor runs. It guards the fields below and the
	// actor's state, which a snapshot can thus read without asking the actor.
	turn    sync.Mutex
	batch   []messages.Message
	next    int
	replay  messages.Message
	cutOff  bool
	handled uint64
	gauge   gauge
	panics  int
	// lastPanic holds the value and the stack.
	lastPanic string
}

var flush = &messages.Flush{}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

// serve is the actor's goroutine. The stock dispatcher starts a new one for each
// turn, whose stack then has to grow: a fifth of a quick job's cost.
func (m *mailbox) serve(stopped <-chan struct{}) {
	for {
		<-m.wake
		m.run()
		select {
		case <-stopped:
			return
		default:
		}
	}
}

func (m *mailbox) PostUserMessage(message any) {
	if ours, ok := message.(messages.Message); ok {
		m.mu.Lock()
		if m.inbox = append(m.inbox, ours); len(m.inbox) == 1 {
			m.posted = time.Now()
		}
		m.scheduleAndUnlock()
	}
}

func (m *mailbox) PostSystemMessage(message any) {
	m.mu.Lock()
	switch typed := message.(type) {
	case *actor.SuspendMailbox:
		m.suspended = true
	case *actor.ResumeMailbox:
		m.suspended = false
	case actor.SystemMessage:
		m.system = append(m.system, typed)
	}
	m.scheduleAndUnlock()
}

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.inbox)
}

func (m *mailbox) scheduleAndUnlock() {
	idle := !m.scheduled
	m.scheduled = true
	m.mu.Unlock()
	if idle {
		m.wake <- struct{}{}
	}
}

func (m *mailbox) run() {
	for {
		m.mu.Lock()
		switch {
		case len(m.system) > 0:
			message := m.system[0]
			m.system = m.system[1:]
			m.mu.Unlock()
			m.invoker.InvokeSystemMessage(message)
		case m.suspended || (len(m.inbox) == 0 && !m.cutOff):
			m.scheduled = false
			m.mu.Unlock()
			return
		default:
			if !m.cutOff {
				m.batch, m.inbox, m.next = m.inbox, m.batch[:0], 0
			}
			posted := m.posted
			m.mu.Unlock()
			m.deliver(posted)
		}
	}
}

// deliver gives the actor one turn. After a panic the turn goes on where it
// was cut off, and the failed message gets a second try with the new actor.
func (m *mailbox) deliver(posted time.Time) {
	m.turn.Lock()
	defer m.turn.Unlock()
	began, before := time.Now(), m.handled

	current, replaying := m.replay, m.replay != nil
	m.replay, m.cutOff = nil, true
	defer func() {
		reason := recover()
		if reason == nil {
			return
		}
		m.panics++
		m.lastPanic = fmt.Sprintf("%v\n%s", reason, debug.Stack())
		if replaying || current == nil {
			m.abandon(current, fmt.Errorf("panic: %v", reason))
		} else {
			m.replay = current
		}
		m.invoker.EscalateFailure(m.lastPanic, nil)
	}()

	for {
		if !replaying {
			current = nil // a panic in the gate belongs to no message
			current = m.take()
		}
		if m.gate == nil || !m.gate.admit(current) {
			m.invoker.InvokeUserMessage(current)
		}
		if current == messages.Message(flush) {
			m.cutOff = false
			m.gauge.turn(posted, began, m.handled-before)
			return
		}
		m.handled++
		replaying = false
	}
}

func (m *mailbox) take() messages.Message {
	if m.next < len(m.batch) {
		message := m.batch[m.next]
		m.batch[m.next] = nil
		m.next++
		return message
	}
	if m.gate != nil {
		if message := m.gate.release(); message != nil {
			return message
		}
	}
	return flush
}
