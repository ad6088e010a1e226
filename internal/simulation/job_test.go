package simulation

import (
	"fmt"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/terms"
	"github.com/gantry/gantry/ledger"
)

// job is a message, how its handler will behave, and the world's own record of
// what has become of it. The promises are checked against that record.
type job struct {
	id     string
	origin int
	sent   time.Time
	terms  terms.Terms
	size   int
	// A checkpoint follows each step but the last.
	steps                      int
	writes, poisonous, damaged bool
	// mishaps end its next runs.
	mishaps []mishap
	// refusals is how many of its next deliveries fail for good.
	refusals int
	// leavesTrace is true if its success is delivered, and so always recorded.
	leavesTrace bool
	// tasks are all that it has submitted.
	tasks []task

	// published is true once the broker has it. It then has copies, of which some
	// are ready for a receive.
	published     bool
	copies, ready int
	// lastStored is the latest store time of a delivery that looked like the first.
	lastStored time.Time
	buried     bool
	// forsaken is true if the broker's copy has gone in a way that the design allows.
	forsaken bool

	// row is nil unless the ledger has the job.
	row     *row
	lostRow bool
	// ended is true from a recorded end, or a quick job's acknowledgement, until a replay.
	ended bool

	// notBefore is its present due time, and dues are all that it has had.
	notBefore    time.Time
	dues         []time.Time
	snoozedUntil time.Time
	// stirred is when it last arrived, left a slot or was changed by an operator.
	stirred time.Time

	succeeded, condemned bool
	// failures counts the runs that were its own fault, less those given back.
	failures, refunded int
	// lastFailure is the number of each worker's successes at its last retry or busy there.
	lastFailure [mostTargets]int
	hasFailed   [mostTargets]bool
	// crashes counts the deaths of engines that had started it, and kills those
	// that it has caused in a row with its start on record.
	crashes, kills int

	// reported lists the ends that the callback has taken, or refused for good, since its last replay.
	reported []gantry.State
	// deliveringUntil is when the ledger last had it as delivering.
	deliveringUntil time.Time
	// hadOtherEnd is true once it has ended as anything but cancelled.
	hadOtherEnd bool
	// Until resultKept, the ledger is sure to have its result.
	resultKept time.Time

	cancelGranted              bool
	cancelsAsked, retriesAsked int
	replayedAt                 time.Time

	here memory
}

// memory is what the present engine has been told about a job.
type memory struct {
	receivedAt time.Time
	// lastDelivery is true if the broker would not deliver it again.
	lastDelivery bool
	// worked is true once a run has been anything but refused.
	worked                                             bool
	started, running, succeeded, replayed, redelivered bool
	// lostToBroken counts the attempts that the broken target has cost it.
	lostToBroken    int
	failedElsewhere bool
}

type mishap struct {
	outcome gantry.Outcome
	wait    time.Duration
	// ownFault strikes before the worker is called.
	ownFault bool
}

func (j *job) piece(step int) []byte {
	if !j.writes {
		return nil
	}
	return fmt.Appendf(nil, "%s/%d;", j.id, step)
}

func (j *job) result() (result []byte) {
	for step := range j.steps {
		result = append(result, j.piece(step)...)
	}
	return result
}

// recorded is the zero record if the ledger lacks the job.
func (j *job) recorded() *ledger.Record {
	if j.row == nil {
		return &noRecord
	}
	return &j.row.Record
}

var noRecord ledger.Record

func (j *job) lane() int {
	if j.row == nil {
		return j.origin
	}
	return j.row.Lane
}

func (j *job) setDue(due time.Time) { j.notBefore, j.dues = due, append(j.dues, due) }
