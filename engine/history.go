package engine

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/monitor"
)

// historyFile keeps the charts and the usual job times over a restart. Losing it loses nothing else.
const historyFile = "history.json"

// The parts of a [History] and of a timeline.
type (
	LaneHistory = monitor.LaneHistory
	Point       = monitor.Point
	Segment     = monitor.Segment
)

// History is what the lanes' jobs did in the recent past.
type History struct {
	Until       time.Time     `json:"until"`
	Seconds     float64       `json:"seconds"`
	StepSeconds float64       `json:"step_seconds"`
	Lanes       []LaneHistory `json:"lanes"`
}

// History returns the last "5m", "1h" or "24h".
func (e *Engine) History(span string) (History, error) {
	at := slices.IndexFunc(monitor.Spans[:], func(known monitor.Span) bool { return known.Name == span })
	if at < 0 {
		return History{}, fmt.Errorf("%w: the history is kept for 5m, 1h and 24h", ErrBadFilter)
	}
	now, kept := time.Now(), monitor.Spans[at]
	return History{Until: now, Seconds: kept.Length.Seconds(), StepSeconds: kept.Step.Seconds(), Lanes: e.monitor.History(now, at)}, nil
}

// Timeline returns what each of the first 32 slots has done since a time, as far as its last 500 segments reach.
func (e *Engine) Timeline(since time.Time) []Segment { return e.monitor.Timeline(since) }

func (e *Engine) loadHistory() {
	data, err := os.ReadFile(filepath.Join(e.settings.DataDir, historyFile))
	if err == nil {
		err = e.monitor.Load(data)
	}
	if err != nil && !os.IsNotExist(err) {
		e.logger.Warn("the charts begin afresh, since their file cannot be read", slog.Any("error", err))
	}
}

// saveHistory says nothing of a failure: a full disk is the ledger's to report.
func (e *Engine) saveHistory() {
	path := filepath.Join(e.settings.DataDir, historyFile)
	if data := e.monitor.Save(); data != nil && os.WriteFile(path+".new", data, 0o600) == nil {
		_ = os.Rename(path+".new", path)
	}
}

// keepHistory is called once a minute.
func (e *Engine) keepHistory() {
	e.inspect(func(machine *lifecycle.Machine) {
		for lane := range e.backlogs {
			e.backlogs[lane].settle(!machine.Backlog(lane))
			e.monitor.Sample(lane, machine.Counts(lane).Queued+e.backlogs[lane].before(-1))
		}
	})
	e.saveHistory()
}
