package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

const anyLane = -1

// splitID takes ID@LANE apart.
func (e *Engine) splitID(name string) (id string, lane int) {
	id, laneName, _ := strings.Cut(name, "@")
	if lane = e.laneIndex(laneName); lane < 0 {
		return name, anyLane
	}
	return id, lane
}

// find returns at least one record, or an error.
func (e *Engine) find(name string) ([]*ledger.Record, error) {
	id, lane := e.splitID(name)
	records, err := e.copiesOf(id)
	if err != nil {
		return nil, err
	}
	if lane != anyLane {
		// A promoted job answers to the lane that runs it, and to the one that received it.
		records = slices.DeleteFunc(records, func(r *ledger.Record) bool { return r.Lane != lane && r.Origin != lane })
		if own := slices.IndexFunc(records, func(r *ledger.Record) bool { return r.Origin == lane }); own >= 0 {
			records = records[own : own+1]
		}
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%w: %q has not arrived from the broker, or ended too long ago", ErrUnknownJob, name)
	}
	return records, nil
}

// copiesOf returns a message's jobs, by the lane that received each. It looks
// in the order in which a job moves, so that it misses none that moves
// meanwhile, and believes the freshest place.
func (e *Engine) copiesOf(id string) ([]*ledger.Record, error) {
	byOrigin := make([]*ledger.Record, len(e.settings.Lanes))
	if submission, ok := e.submitted.Peek(id); ok {
		byOrigin[submission.lane] = submission.record(id)
	}
	held := make([]bool, len(byOrigin))
	e.inspect(func(machine *lifecycle.Machine) {
		for lane := range byOrigin {
			ref := ledger.Ref{Origin: lane, ID: id}
			if record, ok := machine.Held(ref); ok {
				byOrigin[lane], held[lane] = &record, true
			} else if machine.Remembered(ref) {
				byOrigin[lane] = &ledger.Record{ID: id, Origin: lane, Lane: lane, State: gantry.StateDone, Detail: ledger.Detail{Started: true}}
			}
		}
	})
	err := e.useLedger(func(l *ledger.Ledger) error {
		if !l.MayHave(id) {
			return nil
		}
		stored, err := l.Find(id)
		for _, record := range stored {
			if !held[record.Origin] {
				byOrigin[record.Origin] = record
			}
		}
		return err
	})
	return slices.DeleteFunc(byOrigin, func(r *ledger.Record) bool { return r == nil }), err
}
