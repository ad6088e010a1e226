package engine_test

import (
	"context"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/ledger"
)

func TestParkedJobsHaveTheirPlaceFromEitherEnd(t *testing.T) {
	const jobs = 900
	withRig(t, func(t *testing.T, r *rig) {
		settings, err := r.settings.Resolve()
		require.NoError(t, err)
		records, err := ledger.Open(t.Context(), filepath.Join(settings.DataDir, "ledger.db"), settings.Lanes)
		require.NoError(t, err)
		var commit ledger.Commit
		for i := range jobs {
			record := ledger.Record{Seq: uint64(i*i + 1), ID: strconv.Itoa(i), State: gantry.StateQueued, Sent: time.Now()}
			commit.Changes = append(commit.Changes, ledger.Change{Record: record, New: true, Message: &broker.Message{Body: []byte("x")}})
		}
		require.NoError(t, records.Write(t.Context(), &commit))
		require.NoError(t, records.Close())

		e := r.start(func(context.Context, *gantry.Job) error {
			time.Sleep(time.Minute)
			return nil
		})
		synctest.Wait()
		// Job 0 is running, so each other's place is its id.
		seen := 0
		for filter := (engine.JobFilter{State: gantry.StateQueued, Limit: 70}); seen == 0 || filter.Cursor != ""; {
			page, err := e.Jobs(filter)
			require.NoError(t, err)
			require.NotEmpty(t, page.Jobs)
			for _, job := range page.Jobs {
				require.Equal(t, job.ID, strconv.Itoa(job.Position))
			}
			seen, filter.Cursor = seen+len(page.Jobs), page.Next
		}
		assert.Equal(t, jobs-1, seen)
	})
}
