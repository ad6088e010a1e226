package actors

import (
	"slices"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/messages"
)

// taker is a worker that waits in the parser for jobs.
type taker struct {
	*messages.Want
	// width counts the lanes that it takes.
	width int
	runs  []gantry.Run
	// leaving is true once it waits no longer.
	leaving bool
}

// want keeps the choosiest workers first, so that the others are left for the jobs that only they take.
func (p *parser) want(want *messages.Want) {
	if slices.ContainsFunc(p.takers, func(other *taker) bool { return other.Want == want }) {
		return // a restarted actor is given its last message again
	}
	t := &taker{Want: want, leaving: !want.Patient}
	for _, wanted := range want.Lanes {
		if wanted {
			t.width++
		}
	}
	at := len(p.takers)
	for at > 0 && p.takers[at-1].width > t.width {
		at--
	}
	p.takers = slices.Insert(p.takers, at, t)
	p.scheduler.Want(want.Lanes, +1)
	p.outlived = p.outlived || want.Remote
}

func (p *parser) withdraw(want *messages.Want) {
	for _, t := range p.takers {
		t.leaving = t.leaving || t.Want == want
	}
}

// lend gives a run to the first worker that wants its lane, of which the scheduler knows one.
func (p *parser) lend(lent *run, lane int) {
	t := p.takers[slices.IndexFunc(p.takers, func(t *taker) bool { return t.Lanes[lane] && len(t.runs) < t.Most })]
	lent.lease = &Lease{Job: &lent.job, run: lent, remote: t.Remote}
	p.scheduler.Taken(lent.slot, t.Lanes)
	if t.runs = append(t.runs, lent); len(t.runs) == t.Most {
		p.scheduler.Want(t.Lanes, -1)
	}
}

// answerTakers sends off each worker that has got a job, or will get none.
func (p *parser) answerTakers() {
	p.takers = slices.DeleteFunc(p.takers, func(t *taker) bool {
		if len(t.runs) == 0 && !t.leaving && !p.halted {
			return false
		}
		if len(t.runs) < t.Most {
			p.scheduler.Want(t.Lanes, -1)
		}
		t.Reply <- messages.Lent{Runs: t.runs, Halted: p.halted}
		return true
	})
}
