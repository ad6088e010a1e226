package simulation

import (
	"container/heap"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	never = epoch.Add(10000 * day)
)

// world is one schedule: all that outlives an engine.
type world struct {
	options
	rand *rand.Rand
	plan plan

	now      time.Time
	agenda   agenda
	planned  uint64
	steps    int
	inFlight int

	jobs   []*job
	byID   map[string]*job
	broker *rocketMQ
	store  *store
	// workers is by target.
	workers  []worker
	callback callback
	faults   faults
	// engine is nil while none runs.
	engine *engine
}

type options struct {
	seed uint64
	// These may be nil. Tamper sees, by pointer, what goes into and out of the machines.
	trace   io.Writer
	tamper  func(value any)
	reached map[string]int
}

// violation is a rule that a schedule has broken.
type violation struct {
	rule rule
	text string
}

func (v *violation) Error() string { return fmt.Sprintf("%s: %s", v.rule, v.text) }

// simulate runs one schedule until nothing more happens.
func simulate(o options) (steps int, broken *violation) {
	w := &world{options: o, rand: rand.New(rand.NewPCG(o.seed, 1)), now: epoch, byID: map[string]*job{}}
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case *violation:
			broken = reason
		default:
			broken = &violation{bookkeeping, fmt.Sprintf("panic: %v\n%s", reason, debug.Stack())}
		}
		steps = w.steps
		if w.store != nil {
			w.store.close()
		}
	}()
	w.drawPlan()
	w.broker, w.store = newRocketMQ(w), newStore(w)
	w.drawJobs()
	w.drawFaults()
	w.after(w.between(time.Millisecond, time.Second), w.startEngine)

	for len(w.agenda) > 0 {
		next := heap.Pop(&w.agenda).(appointment)
		w.now = epoch.Add(next.at)
		w.steps++
		next.do()
		w.injectFaults()
		w.checkStep()
	}
	w.checkEnd()
	return w.steps, nil
}

func (w *world) fail(broken rule, format string, args ...any) {
	text := fmt.Sprintf("step %d, at %v: ", w.steps, w.now.Sub(epoch)) + fmt.Sprintf(format, args...)
	panic(&violation{broken, text})
}

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%5d %18v  %s\n", w.steps, w.now.Sub(epoch).Round(time.Microsecond), fmt.Sprintf(format, args...))
	}
}

// reach counts a path that the schedules are meant to take.
func (w *world) reach(path string) {
	if w.reached != nil {
		w.reached[path]++
	}
}

func (w *world) reachIf(taken bool, path string) {
	if taken {
		w.reach(path)
	}
}

func (w *world) intercept(value any) {
	if w.tamper != nil {
		w.tamper(value)
	}
}

func (w *world) after(wait time.Duration, do func()) {
	w.planned++
	heap.Push(&w.agenda, appointment{at: w.now.Sub(epoch) + max(wait, 0), number: w.planned, do: do})
}

// soon is for what is on its way. The world is at rest when nothing is.
func (w *world) soon(do func()) {
	wait := w.between(w.plan.latency/100, w.plan.latency)
	if w.strikes(&w.faults.stalls) {
		wait = w.between(50*time.Millisecond, 15*time.Second)
		w.disturb(wait, "something is held up")
	}
	w.inFlight++
	w.after(wait, func() {
		w.inFlight--
		do()
	})
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// between makes every order of magnitude equally likely.
func (w *world) between(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), w.rand.Float64()))
}

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

func latest(first time.Time, others ...time.Time) time.Time {
	for _, other := range others {
		if other.After(first) {
			first = other
		}
	}
	return first
}

type appointment struct {
	at     time.Duration
	number uint64
	do     func()
}

// agenda is a heap of what will happen.
type agenda []appointment

func (a *agenda) Len() int      { return len(*a) }
func (a *agenda) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *agenda) Push(x any)    { *a = append(*a, x.(appointment)) }

func (a *agenda) Less(i, j int) bool {
	x, y := &(*a)[i], &(*a)[j]
	return x.at < y.at || (x.at == y.at && x.number < y.number)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
