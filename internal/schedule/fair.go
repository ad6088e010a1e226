package schedule

import (
	"cmp"
	"time"

	"github.com/google/btree"
)

// maxResting bounds the tenants without jobs whose use of the worker is remembered.
const maxResting = 10_000

// fairness orders a lane's jobs so that each tenant gets the same worker time.
type fairness struct {
	tenants map[string]*tenant
	// waiting holds the tenants with queued jobs, and resting those with no job
	// that are still ahead of the clock. In both, the least served comes first.
	waiting, resting *btree.BTreeG[*tenant]
	// clock is the time that a tenant would have had, had it always had jobs. A new
	// one starts there, so it can neither claim the past nor wait for others' backlog.
	clock time.Duration
	nodes *btree.FreeListG[uint64]
}

// tenant is the jobs of a lane that have one key.
type tenant struct {
	in  *fairness
	key string
	// used includes a guess for each running job, or free slots would all go to one tenant.
	// guessed is the sum of those.
	used, guessed, typical time.Duration
	jobs                   *btree.BTreeG[uint64]
	first                  uint64
	running                int
}

func newFairness() *fairness {
	less := func(a, b *tenant) bool {
		return cmp.Or(cmp.Compare(a.used, b.used), cmp.Compare(a.first, b.first), cmp.Compare(a.key, b.key)) < 0
	}
	return &fairness{
		tenants: map[string]*tenant{}, waiting: btree.NewG(16, less), resting: btree.NewG(16, less),
		nodes: btree.NewFreeListG[uint64](btree.DefaultFreeListSize),
	}
}

// next returns the oldest job of the least served tenant.
func (f *fairness) next() (seq uint64, ok bool) {
	if t, ok := f.waiting.Min(); ok {
		return t.first, true
	}
	return 0, false
}

func (f *fairness) add(key string, seq uint64) {
	t := f.tenants[key]
	if t == nil {
		t = &tenant{in: f, key: key, jobs: btree.NewWithFreeListG(8, cmp.Less[uint64], f.nodes)}
		f.tenants[key] = t
	}
	t.change(func() {
		if t.jobs.Len() == 0 {
			t.used = max(t.used, f.clock)
		}
		t.jobs.ReplaceOrInsert(seq)
	})
}

func (f *fairness) remove(key string, seq uint64) {
	if t := f.tenants[key]; t != nil {
		t.change(func() { t.jobs.Delete(seq) })
	}
}

// start charges a queued job's tenant a guess. Call it before the job is removed.
func (f *fairness) start(key string, typicalOfLane time.Duration) (t *tenant, guess time.Duration) {
	// Time that the others had no use for is not held against those who used it.
	least, _ := f.waiting.Min()
	f.clock = max(f.clock, least.used-least.guessed)
	t = f.tenants[key]
	guess = max(cmp.Or(t.typical, typicalOfLane), 1)
	t.change(func() { t.used, t.guessed, t.running = t.used+guess, t.guessed+guess, t.running+1 })
	return t, guess
}

// finish puts what a run took in place of the guess.
func (t *tenant) finish(guess, took time.Duration) {
	f := t.in
	f.clock += took / time.Duration(len(f.tenants)-f.resting.Len())
	t.guessed -= guess
	t.change(func() { t.used, t.typical, t.running = t.used+took-guess, blend(t.typical, took), t.running-1 })
}

func (t *tenant) isResting() bool { return t.running == 0 && t.jobs.Len() == 0 }

// change keeps the trees in order through a change of the tenant.
func (t *tenant) change(apply func()) {
	f := t.in
	f.waiting.Delete(t)
	f.resting.Delete(t)
	apply()
	if t.first, _ = t.jobs.Min(); t.jobs.Len() > 0 {
		f.waiting.ReplaceOrInsert(t)
	} else if t.isResting() {
		f.resting.ReplaceOrInsert(t)
	}
	for least, ok := f.resting.Min(); ok && (least.used <= f.clock || f.resting.Len() > maxResting); least, ok = f.resting.Min() {
		f.resting.DeleteMin()
		delete(f.tenants, least.key)
	}
}

// head returns the job that is next in a lane.
func (l *lane[W]) head() (Job[W], bool) {
	if l.fair == nil {
		return l.queue.Min()
	}
	seq, _ := l.fair.next()
	return l.queue.Get(Job[W]{Seq: seq}) // no job of a fair lane has a priority
}
