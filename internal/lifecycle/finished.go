package lifecycle

import (
	"hash/maphash"

	"github.com/gantry/gantry"
)

// generationSize bounds the table: it knows between one and two times as many
// of the latest jobs.
const generationSize = 200_000

// finished remembers ended jobs, so that a second delivery is not run again.
type finished struct {
	seeds      [2]maphash.Seed
	young, old map[fingerprint]ending
}

// A fingerprint stands for a lane and an id. It holds no pointer for the
// collector to trace, and at 128 bits two never meet.
type fingerprint [2]uint64

type ending struct{ dead, buried bool }

func newFinished() finished {
	return finished{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, young: map[fingerprint]ending{}}
}

func (f *finished) fingerprint(lane int, id string) fingerprint {
	return fingerprint{maphash.String(f.seeds[0], id) + uint64(lane), maphash.String(f.seeds[1], id)} //nolint:gosec // An index is not negative.
}

func (f *finished) remember(job *Job) {
	if len(f.young) >= generationSize {
		f.young, f.old = make(map[fingerprint]ending, generationSize), f.young
	}
	f.young[f.fingerprint(job.Lane, job.Message.ID)] = ending{dead: job.State == gantry.StateDead, buried: job.buried}
}

// lookup returns the empty state for a job that is not known.
func (f *finished) lookup(lane int, id string) (state gantry.State, buried bool) {
	key := f.fingerprint(lane, id)
	end, known := f.young[key]
	if !known {
		end, known = f.old[key]
	}
	switch {
	case !known:
		return "", false
	case end.dead:
		return gantry.StateDead, end.buried
	default:
		return gantry.StateDone, false
	}
}
