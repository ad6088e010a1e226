package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

const (
	day = 24 * time.Hour
	// One seed in sqlEvery runs on the SQL ledger, and one in floodEvery has more
	// jobs than a page of it, or a commit, takes.
	sqlEvery   = 40
	floodEvery = 300

	mostTargets = 3
)

var (
	targetNames = []string{"t0", "t1", "t2"}
	endStates   = []gantry.State{gantry.StateDone, gantry.StateDead, gantry.StateCancelled, gantry.StateExpired}
)

// bodies backs every body, so that large ones cost nothing.
var bodies = make([]byte, 20<<20)

// plan is the settings and the surroundings of one schedule.
type plan struct {
	settings config.Config
	jobs     int
	flood    bool
	// latency and longestStep bound a message's way and a job's work between checkpoints.
	latency, longestStep time.Duration
	// A remote worker computes on after a hang-up, and may have an idle probe.
	remote, probed bool
	// With tasks, it answers a submission at once, and is polled.
	tasks bool
	// brokenTarget fails every run, and is -1 if none does.
	brokenTarget  int
	maxDeliveries int
	retention     time.Duration
	// suspends is true for a broker that counts no attempt when a renewed lease lapses.
	suspends bool
	sql      bool
	pageSize int
	// falseAlarms is how often the ledger's filter claims an id that it lacks.
	falseAlarms float64
}

func (w *world) drawPlan() {
	p := plan{
		jobs: 1 + w.rand.IntN(16), latency: pick(w, 100*time.Microsecond, 2*time.Millisecond, 10*time.Millisecond),
		longestStep: pick(w, time.Millisecond, 100*time.Millisecond, 5*time.Second, 2*time.Minute),
		remote:      w.chance(0.5), probed: w.chance(0.5), maxDeliveries: pick(w, 2, 3, 17), retention: 2 * day, suspends: w.chance(0.3),
		sql: w.seed%sqlEvery == 0, pageSize: pick(w, 1, 3, sqlPageSize), falseAlarms: pick(w, 0, 0, 0.3, 1),
	}
	lanes := 1 + w.rand.IntN(3)
	switch {
	case w.seed%floodEvery == 0:
		p.flood, lanes = true, 1
		p.jobs, p.longestStep = 300+w.rand.IntN(400), pick(w, time.Millisecond, 100*time.Millisecond)
	case p.longestStep > time.Minute && w.chance(0.5):
		p.retention = 8 * time.Minute // a backlog then outlasts it
	}
	if p.sql {
		p.pageSize = sqlPageSize
	}
	settings := config.Config{
		Slots: pick(w, 1, 1, 2, 4), Preempt: pick(w, config.PreemptNever, config.PreemptYield, config.PreemptCancel),
		Worker: config.Worker{Timeout: 2*p.longestStep + time.Second},
	}
	for i := range lanes {
		settings.Lanes = append(settings.Lanes, config.Lane{
			Name:        fmt.Sprint("lane", i),
			Retry:       config.Retry{Attempts: 1 + w.rand.IntN(4), First: w.between(time.Millisecond, time.Hour), Max: day},
			ExpireAfter: pick(w, 0, 0, 0, w.between(10*time.Millisecond, time.Hour)),
			UniqueFor:   pick(w, 0, w.between(time.Second, day)),
			RescueAfter: pick(w, p.retention/4, w.between(time.Second, p.retention/4)),
		})
	}
	var err error
	if p.settings, err = settings.Resolve(); err != nil {
		panic(err)
	}
	w.plan = p
	w.drawWorker()
	w.log("%d jobs, %d slots, preempt %s, remote %t, %d deliveries, SQL %t", p.jobs, settings.Slots, w.plan.settings.Preempt, p.remote, p.maxDeliveries, p.sql)
	for _, lane := range p.settings.Lanes {
		w.log("%s: retry %v, expire after %v, unique for %v, rescue after %v", lane.Name, lane.Retry, lane.ExpireAfter, lane.UniqueFor, lane.RescueAfter)
	}
}

// drawWorker adds settings that Resolve would only take with a URL or a command.
func (w *world) drawWorker() {
	p, described := &w.plan, &w.plan.settings.Worker
	described.Targets = targetNames[:pick(w, 0, 0, 0, 2, 2, mostTargets)]
	w.workers = make([]worker, len(described.TargetNames()))
	if p.brokenTarget = -1; len(w.workers) > 1 && w.chance(0.4) {
		p.brokenTarget = w.rand.IntN(len(w.workers))
		w.workers[p.brokenTarget] = worker{sickUntil: never, symptom: pick(w, gantry.OutcomeBusy, gantry.OutcomeRetry, gantry.OutcomeRetry)}
	}
	if p.tasks = p.remote && w.chance(0.6); !p.remote && len(p.settings.Lanes) > 1 && w.chance(0.5) {
		p.settings.Preempt = config.PreemptFreeze
	}
	if w.chance(0.4) {
		described.Deliver = &config.Deliver{On: slices.Clone(endStates)}
		if w.chance(0.4) {
			described.Deliver.On = slices.DeleteFunc(described.Deliver.On, func(gantry.State) bool { return w.chance(0.4) })
		}
		w.log("deliver on %v", described.Deliver.On)
	}
	w.log("targets %v, broken %d, tasks %t", described.Targets, p.brokenTarget, p.tasks)
}

// mix is how common each trait is among a schedule's jobs. Most schedules lack
// most traits, so that the others meet each other more often.
type mix struct {
	delayed, expiring, keyed, large, stepped, writing, troubled, unreadable, poisonous, refused float64
	longestDelay                                                                                time.Duration
	// together makes all delays end at one instant.
	together bool
}

func (w *world) drawJobs() {
	share := func() float64 { return pick(w, 0, 0, 0.3, 0.9) }
	m := mix{
		delayed: share(), expiring: share() / 2, keyed: share(), large: share(), stepped: share(), writing: share(), troubled: share(),
		refused: share() / 2, unreadable: share() / 8, poisonous: share() / float64(w.plan.jobs),
		longestDelay: pick(w, 2*time.Second, 2*time.Second, time.Minute, time.Hour, 21*day), together: w.chance(0.2),
	}
	if w.plan.flood && (w.plan.sql || w.chance(0.5)) {
		m.delayed, m.together, m.longestDelay = 0.9, true, time.Hour
	}
	if w.plan.sql {
		m.large = 0 // it would copy them
	}
	longestGap := pick(w, time.Millisecond, time.Second, time.Minute, w.plan.longestStep, 3*w.plan.longestStep)
	// Jobs that come while others run are the ones that preempt.
	trickles := !w.plan.flood && (w.plan.settings.Preempt == config.PreemptFreeze || w.chance(0.2))
	var at time.Duration
	for i := range w.plan.jobs {
		if trickles {
			at += w.between(w.plan.longestStep/20, w.plan.longestStep/2) / time.Duration(w.plan.settings.AllSlots())
		} else if w.chance(4 / float64(w.plan.jobs)) {
			at += w.between(longestGap/100, longestGap)
		}
		j := w.drawJob(fmt.Sprint("j", i), epoch.Add(at), &m)
		w.jobs, w.byID[j.id] = append(w.jobs, j), j
		w.after(at, func() { w.broker.send(j) })
	}
}

func (w *world) drawJob(id string, sent time.Time, m *mix) *job {
	j := &job{id: id, origin: w.rand.IntN(len(w.plan.settings.Lanes)), sent: sent, size: 1 + w.rand.IntN(100), steps: 1}
	if w.chance(m.delayed) {
		j.terms.Due = sent.Add(w.between(m.longestDelay/2000, m.longestDelay))
		if m.together {
			j.terms.Due = epoch.Add(m.longestDelay)
		}
	}
	if w.chance(m.expiring) {
		j.terms.Expires = sent.Add(w.between(time.Millisecond, 2*m.longestDelay))
	}
	if w.chance(m.keyed) {
		j.terms.Key = pick(w, "a", "a", "b", "c")
	}
	if w.chance(m.large) {
		j.size = len(bodies) / pick(w, 1, 2)
	}
	if w.chance(m.stepped) {
		j.steps += 1 + w.rand.IntN(3)
	}
	j.writes, j.poisonous = w.chance(m.writing), w.chance(m.poisonous)
	j.leavesTrace = w.plan.settings.Worker.Delivers(gantry.StateDone)
	for j.refusals < 3 && w.chance(m.refused) {
		j.refusals++
	}
	for len(j.mishaps) < 5 && w.chance(m.troubled*0.7) {
		next := mishap{outcome: pick(w, gantry.OutcomeRetry, gantry.OutcomeRetry, gantry.OutcomeRetry, gantry.OutcomeSnooze,
			gantry.OutcomeBusy, gantry.OutcomeUnknown, gantry.OutcomeFail)}
		if next.outcome == gantry.OutcomeSnooze {
			next.wait = w.between(time.Millisecond, m.longestDelay)
		}
		next.ownFault = next.outcome == gantry.OutcomeRetry && w.chance(0.2)
		j.mishaps = append(j.mishaps, next)
	}
	if w.chance(m.unreadable) {
		if j.damaged = w.chance(0.5); !j.damaged {
			j.terms.Err = errors.New("unreadable terms")
		}
		j.terms.Due, j.terms.Expires, j.terms.Key = time.Time{}, time.Time{}, ""
	}
	j.notBefore, j.dues = j.terms.Due, []time.Time{j.terms.Due}
	return j
}
