package lifecycle

import "hash/maphash"

// generationSize bounds the table: it knows between one and two times as many
// of the latest jobs.
const generationSize = 200_000

// finished remembers the jobs that were done without touching the disk, so that
// a second delivery is not run again.
type finished struct {
	seeds      [2]maphash.Seed
	young, old map[fingerprint]struct{}
}

// A fingerprint stands for a lane and an id. It holds no pointer for the
// collector to trace, and at 128 bits two never meet.
type fingerprint [2]uint64

func newFinished() finished {
	return finished{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, young: map[fingerprint]struct{}{}}
}

func (f *finished) fingerprint(lane int, id string) fingerprint {
	return fingerprint{maphash.String(f.seeds[0], id) + uint64(lane), maphash.String(f.seeds[1], id)} //nolint:gosec // An index is not negative.
}

func (f *finished) remember(lane int, id string) {
	if len(f.young) >= generationSize {
		f.young, f.old = make(map[fingerprint]struct{}, generationSize), f.young
	}
	f.young[f.fingerprint(lane, id)] = struct{}{}
}

func (f *finished) has(lane int, id string) bool {
	key := f.fingerprint(lane, id)
	_, known := f.young[key]
	if !known {
		_, known = f.old[key]
	}
	return known
}
