package monitor

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/histogram"
)

// Span is a stretch of the past, cut into steps.
type Span struct {
	Name         string
	Length, Step time.Duration
}

// Spans are those that are kept.
var Spans = [...]Span{{"5m", 5 * time.Minute, 5 * time.Second}, {"1h", time.Hour, time.Minute}, {"24h", 24 * time.Hour, 15 * time.Minute}}

// Point is what happened in one step. Its tags are part of the saved form.
type Point struct {
	Time time.Time `json:"time"`
	Done int       `json:"done"`
	// Failed counts retries and dead letters.
	Failed int `json:"failed"`
	// Wait is the time to a job's first start, and Run the length of a run.
	Wait histogram.Spread `json:"wait_seconds,omitzero"`
	Run  histogram.Spread `json:"run_seconds,omitzero"`
}

// LaneHistory has a point for each step in which something happened, oldest first.
type LaneHistory struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"`
}

type series struct {
	points []Point
	// These belong to the last point, which lasts until end.
	wait, run histogram.Histogram
	end       time.Time
}

func (s *series) observe(span Span, event *gantry.Event) {
	done, failed := event.Kind == gantry.JobDone, event.Kind == gantry.JobRetrying || event.Kind == gantry.JobDead
	if !done && !failed && event.Waited == 0 && event.Took == 0 {
		return
	}
	if !event.Time.Before(s.end) {
		s.sumUp()
		start := event.Time.Truncate(span.Step)
		s.points = append(since(s.points, start.Add(-span.Length)), Point{Time: start})
		s.wait, s.run, s.end = histogram.Histogram{}, histogram.Histogram{}, start.Add(span.Step)
	}
	if point := &s.points[len(s.points)-1]; done {
		point.Done++
	} else if failed {
		point.Failed++
	}
	if event.Waited > 0 {
		s.wait.Add(event.Waited, 1)
	}
	if event.Took > 0 {
		s.run.Add(event.Took, 1)
	}
}

func (s *series) sumUp() {
	if s.wait.Count > 0 {
		s.points[len(s.points)-1].Wait = s.wait.Spread()
	}
	if s.run.Count > 0 {
		s.points[len(s.points)-1].Run = s.run.Spread()
	}
}

func since(points []Point, then time.Time) []Point {
	return slices.DeleteFunc(points, func(point Point) bool { return point.Time.Before(then) })
}

// History returns each lane's points in one of [Spans].
func (m *Monitor) History(now time.Time, span int) []LaneHistory {
	m.mu.Lock()
	defer m.mu.Unlock()
	histories := make([]LaneHistory, len(m.lanes))
	for i, l := range m.lanes {
		l.series[span].sumUp()
		histories[i] = LaneHistory{Name: l.name, Points: since(append([]Point{}, l.series[span].points...), now.Add(-Spans[span].Length))}
	}
	return histories
}

// savedLane is what outlasts a restart.
type savedLane struct {
	JobTime time.Duration      `json:"job_time_ns"`
	Series  map[string][]Point `json:"series"`
}

// Save returns what [Monitor.Load] takes, or nil if no job has moved since the last call.
func (m *Monitor) Save() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.changed {
		return nil
	}
	saved := map[string]savedLane{}
	for _, l := range m.lanes {
		saved[l.name] = savedLane{JobTime: l.jobTime, Series: map[string][]Point{}}
		for i, span := range Spans {
			l.series[i].sumUp()
			saved[l.name].Series[span.Name] = l.series[i].points
		}
	}
	m.changed = false
	data, _ := json.Marshal(saved) // It has only numbers and times of the present.
	return data
}

// Load comes before the first event.
func (m *Monitor) Load(data []byte) error {
	var saved map[string]savedLane
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.lanes {
		l.jobTime = max(saved[l.name].JobTime, 0)
		for i, span := range Spans {
			if points := saved[l.name].Series[span.Name]; len(points) > 0 {
				l.series[i] = series{points: points, end: points[len(points)-1].Time.Add(span.Step)}
			}
		}
	}
	return nil
}
