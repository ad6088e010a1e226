package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/forecast"
	"github.com/gantry/gantry/ledger"
)

// Wait is what a job waits for.
type Wait string

// The things that a job can wait for.
const (
	WaitTime     Wait = "time"
	WaitRetry    Wait = "retry"
	WaitDelivery Wait = "delivery"
	// WaitKey and WaitOrder are for the job with its key, and the one before it in its message group.
	WaitKey   Wait = "key"
	WaitOrder Wait = "order"
	// WaitEngine is for the broker or the ledger to work again.
	WaitEngine     Wait = "engine"
	WaitResume     Wait = "resume"
	WaitBreaker    Wait = "breaker"
	WaitClosedSlot Wait = "closed_slot"
	// WaitWorker is for one that takes its lane.
	WaitWorker     Wait = "worker"
	WaitRate       Wait = "rate"
	WaitBatch      Wait = "batch"
	WaitUrgentJobs Wait = "urgent_jobs"
	WaitSlot       Wait = "slot"
)

// Outlook is what is expected of a job that has not ended.
type Outlook struct {
	WaitsFor Wait `json:"waits_for,omitempty"`
	// Position is 1 for the job that starts next, counting all lanes. Only a job that is queued has one.
	Position int `json:"position,omitempty"`
	// ETASeconds is the expected wait until it starts, and FinishSeconds that until it ends.
	// They are nil without a measured job time to go by.
	ETASeconds    *float64 `json:"eta_seconds,omitempty"`
	FinishSeconds *float64 `json:"finish_seconds,omitempty"`
	// IsLowerBound is true if more may be ahead of it than is known, or if it waits for something with no known end.
	IsLowerBound bool `json:"eta_is_lower_bound,omitempty"`
}

func (e *Engine) scene(activity *Activity) *forecast.Scene {
	now, scene := time.Now(), &forecast.Scene{Batch: e.settings.Worker.BatchSize(), Interval: e.settings.Rate.Interval()}
	for i, lane := range activity.Lanes {
		habits, settings := e.monitor.Habits(now, i), e.settings.Lanes[i]
		measured := lane.AtBroker != nil && lane.AtBroker.Error == ""
		scene.Lanes = append(scene.Lanes, forecast.Lane{
			Waiting: lane.Queued + e.backlogs[i].before(-1), Uncounted: lane.Backlog && lane.Queued > 0 && !measured,
			JobTime: habits.JobTime, PerSecond: habits.PerSecond, Paused: lane.Paused, Share: float64(settings.Share), Interval: settings.Rate.Interval(),
		})
	}
	// Workers that take jobs may be fewer than the slots.
	fewer := e.settings.Worker.Take != nil && slices.ContainsFunc(activity.Slots, func(slot SlotStatus) bool { return slot.State == actors.SlotRunning })
	for _, slot := range activity.Slots {
		switch {
		case slot.State == actors.SlotRunning:
			scene.Slots = append(scene.Slots, e.runningSlot(now, &slot))
		case slot.State == actors.SlotFree && !fewer:
			scene.Slots = append(scene.Slots, forecast.Slot{Lane: -1})
		case !slot.ClosedUntil.IsZero():
			scene.Slots = append(scene.Slots, forecast.Slot{Lane: -1, Left: until(now, slot.ClosedUntil)})
		}
	}
	for i := range activity.Frozen {
		scene.Frozen = append(scene.Frozen, e.runningSlot(now, &activity.Frozen[i]))
	}
	return scene
}

func (e *Engine) runningSlot(now time.Time, slot *SlotStatus) forecast.Slot {
	ran := now.Sub(slot.Since) - time.Duration(slot.FrozenSeconds*float64(time.Second))
	running := forecast.Slot{Lane: e.laneIndex(slot.Lane), Ran: ran, Left: until(now, slot.ExpectedEnd)}
	switch e.settings.Preempt {
	case config.PreemptCancel, config.PreemptFreeze:
		running.Yield = until(now, now)
	case config.PreemptYield:
		running.Yield = until(now, slot.ExpectedCheckpoint)
	case config.PreemptNever:
	}
	return running
}

func until(now, then time.Time) *time.Duration {
	if then.IsZero() {
		return nil
	}
	return new(max(then.Sub(now), 0))
}

// isHeldUp reports whether no job can start, for a time that no one knows.
func isHeldUp(activity *Activity) bool {
	return activity.LedgerError != "" || !slices.ContainsFunc(activity.Slots, func(slot SlotStatus) bool { return !slot.Unwell })
}

// outlooks returns one for each record.
func (e *Engine) outlooks(records []*ledger.Record, activity *Activity) []Outlook {
	outlooks := make([]Outlook, len(records))
	scene, ahead, now := e.scene(activity), e.aheadInLane(records, activity), time.Now()
	for i, r := range records {
		switch outlook := &outlooks[i]; r.State {
		case gantry.StateDelivering:
			outlook.WaitsFor = WaitDelivery
		case gantry.StateRunning:
			// A slot names only the first job of its batch.
			slot := cmp.Or(slotOf(activity, r.ID), &SlotStatus{Lane: activity.Lanes[r.Lane].Name, Since: lastStart(r, now)})
			if running := e.runningSlot(now, slot); running.Left != nil || scene.JobTime(r.Lane) > 0 {
				outlook.FinishSeconds = new(seconds(scene.Left(running)))
				outlook.IsLowerBound = *outlook.FinishSeconds == 0 || slot.State == actors.SlotFrozen
			}
			if outlook.ETASeconds = new(0.0); slot.State == actors.SlotFrozen {
				outlook.WaitsFor = WaitUrgentJobs
			}
		case gantry.StateDelayed, gantry.StateRetrying:
			// What will be ahead of it by then is not known.
			*outlook = Outlook{WaitsFor: WaitTime, ETASeconds: new(seconds(r.Due.Sub(now))), IsLowerBound: true}
			if r.State == gantry.StateRetrying {
				outlook.WaitsFor = WaitRetry
			}
			if run := scene.JobTime(r.Lane); run > 0 {
				outlook.FinishSeconds = new(*outlook.ETASeconds + seconds(run))
			}
		case gantry.StateQueued:
			guess := scene.Of(r.Lane, ahead[i])
			outlook.Position, outlook.WaitsFor = guess.Position, e.waitOf(r, activity, guess.Position > ahead[i]+1)
			open := outlook.WaitsFor != WaitSlot && outlook.WaitsFor != WaitUrgentJobs && outlook.WaitsFor != WaitRate
			outlook.IsLowerBound = guess.LowerBound || open || (len(r.History) == 0 && scene.Lanes[r.Lane].Uncounted)
			if guess.Known {
				outlook.ETASeconds, outlook.FinishSeconds = new(seconds(guess.Wait)), new(seconds(guess.Wait+restOf(r, guess.Run)))
			}
		default:
		}
	}
	return outlooks
}

func lastStart(r *ledger.Record, otherwise time.Time) time.Time {
	for _, entry := range slices.Backward(r.History) {
		if entry.Event == gantry.JobStarted {
			return entry.Time
		}
	}
	return otherwise
}

// restOf leaves out the part of a job that is done.
func restOf(r *ledger.Record, whole time.Duration) time.Duration {
	if r.Progress.Total <= 0 || !r.Started {
		return whole
	}
	return time.Duration(float64(whole) * math.Max(0, 1-math.Max(0, float64(r.Progress.Done))/float64(r.Progress.Total)))
}

func slotOf(activity *Activity, id string) *SlotStatus {
	for _, slots := range [][]SlotStatus{activity.Slots, activity.Frozen} {
		if at := slices.IndexFunc(slots, func(slot SlotStatus) bool { return slot.JobID == id }); at >= 0 {
			return &slots[at]
		}
	}
	return nil
}

func (e *Engine) waitOf(r *ledger.Record, activity *Activity, behindUrgent bool) Wait {
	lane := &activity.Lanes[r.Lane]
	anySlot := func(state actors.SlotState) bool {
		return slices.ContainsFunc(activity.Slots, func(slot SlotStatus) bool { return slot.State == state })
	}
	switch {
	case r.After != "":
		return WaitOrder
	case len(r.History) > 0 && r.History[len(r.History)-1].Event == gantry.JobFollowing:
		return WaitKey
	case activity.LedgerError != "" || (lane.Error != "" && len(r.History) == 0):
		return WaitEngine
	case lane.Paused:
		return WaitResume
	case isHeldUp(activity):
		return WaitBreaker
	case !anySlot(actors.SlotFree) && !anySlot(actors.SlotRunning) && anySlot(actors.SlotUnknown):
		return WaitClosedSlot
	case e.settings.Worker.Take != nil && !lane.Wanted && !anySlot(actors.SlotRunning):
		return WaitWorker
	case anySlot(actors.SlotFree) && e.settings.Rate+e.settings.Lanes[r.Lane].Rate > 0:
		return WaitRate
	case behindUrgent:
		return WaitUrgentJobs
	case anySlot(actors.SlotFree) && lane.Queued < e.settings.Worker.BatchSize() && e.settings.Worker.Batch != nil && e.settings.Worker.Take == nil:
		return WaitBatch
	default:
		return WaitSlot
	}
}
