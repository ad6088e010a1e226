package config

import (
	"fmt"
	"time"
)

// maxInBatches bounds the jobs that run at once, which all hold their bodies and leases.
const maxInBatches = 10_000

// Batch has an HTTP worker or a Go handler do several jobs of a lane in one call and one slot.
type Batch struct {
	// Size is the most jobs in a batch. Default: 32.
	Size int `yaml:"size"`
	// Wait is how long a job waits for its batch to fill while the worker is idle. Default: 10ms.
	Wait time.Duration `yaml:"wait" setting:"nowait"`
}

// BatchSize is the most jobs that share a slot.
func (w Worker) BatchSize() int {
	if w.Batch == nil {
		return 1
	}
	return w.Batch.Size
}

func (p *problems) checkBatch(c Config) {
	worker := c.Worker
	p.checkDuration("worker.batch.wait", worker.Batch.Wait)
	if size := worker.Batch.Size; size < 1 || size > maxInBatches/max(c.AllSlots(), 1) {
		p.add("worker.batch.size", fmt.Sprintf("this must be 1 or more, and all slots together may hold %d jobs", maxInBatches), "lower it, or lower slots")
	}
	if worker.Take != nil {
		p.add("worker.batch", "workers that take jobs make their own batches", "remove batch, and take several jobs with max")
	} else if worker.Described() && worker.HTTP == nil {
		p.add("worker.batch", "only an HTTP worker or a Go handler takes batches", "remove batch")
	}
}
