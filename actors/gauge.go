package actors

import (
	"time"

	"github.com/gantry/gantry/internal/histogram"
)

// An actor's recent figures cover between one and two gaugeWindows.
const gaugeWindow = 10 * time.Second

// Timings are an actor's. It takes its messages in turns, each of all that are waiting. Every
// message of a turn counts as having waited as long as the first, and has an equal part of its time.
type Timings struct{ Waiting, Handling histogram.Histogram }

func (t *Timings) merge(other *Timings) {
	t.Waiting.Merge(&other.Waiting)
	t.Handling.Merge(&other.Handling)
}

// gauge measures an actor's turns.
type gauge struct {
	earlier, previous, current Timings
	// These are when previous and current began.
	since, rotated time.Time
}

func (g *gauge) turn(posted, began time.Time, messages uint64) {
	now := time.Now()
	g.rotate(now)
	if messages > 0 {
		g.current.Waiting.Add(began.Sub(posted), messages)
		g.current.Handling.Add(now.Sub(began)/time.Duration(messages), messages) //nolint:gosec // A turn has few messages.
	}
}

func (g *gauge) rotate(now time.Time) {
	if g.since.IsZero() {
		g.since, g.rotated = now, now
	}
	for range min(now.Sub(g.rotated)/gaugeWindow, 2) {
		g.earlier.merge(&g.previous)
		g.previous, g.current = g.current, Timings{}
	}
	if passed := now.Sub(g.rotated).Truncate(gaugeWindow); passed > 0 {
		g.rotated = g.rotated.Add(passed)
		g.since = g.rotated.Add(-gaugeWindow)
	}
}

func (g *gauge) report(status *ActorStatus) {
	now := time.Now()
	g.rotate(now)
	recent, span := g.previous, max(now.Sub(g.since), time.Second).Seconds()
	recent.merge(&g.current)
	status.PerSecond, status.Busy = float64(recent.Handling.Count)/span, recent.Handling.Sum.Seconds()/span
	status.Waiting, status.Handling = recent.Waiting.Spread(), recent.Handling.Spread()
	recent.merge(&g.earlier)
	status.Lifetime = &recent
}
