//go:build rocketmq

package e2e

import (
	"database/sql"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/ledger"
)

// stored reads the ledger of a running engine, by job id. The API will not do
// for choosing the moment of a crash, since it also shows what is only in memory.
func (s *scene) stored() map[string]ledger.Record {
	s.t.Helper()
	address := url.URL{Scheme: "file", Path: filepath.Join(s.dataDir, "ledger.db"), RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
	db, err := sql.Open("sqlite", address.String())
	require.NoError(s.t, err)
	defer func() { _ = db.Close() }()
	rows, err := db.QueryContext(s.t.Context(), "SELECT id, state, detail FROM jobs")
	require.NoError(s.t, err)
	defer func() { _ = rows.Close() }()

	records := map[string]ledger.Record{}
	for rows.Next() {
		var (
			record ledger.Record
			detail []byte
		)
		require.NoError(s.t, rows.Scan(&record.ID, &record.State, &detail))
		require.NoError(s.t, json.Unmarshal(detail, &record))
		records[record.ID] = record
	}
	require.NoError(s.t, rows.Err())
	return records
}

// awaitStored returns the ledger once it holds each of the jobs in that condition.
func (s *scene) awaitStored(condition func(ledger.Record) bool, ids ...string) (records map[string]ledger.Record) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; pause(s.t.Context(), 100*time.Millisecond) {
		records = s.stored()
		lagging := slices.IndexFunc(ids, func(id string) bool { return records[id].ID == "" || !condition(records[id]) })
		if lagging < 0 {
			return records
		}
		require.True(s.t, time.Now().Before(deadline), "waited in vain for job %s, stored as %+v", ids[lagging], records[ids[lagging]])
	}
}

// leasedLong holds for a job whose renewed handle is stored.
func leasedLong(record ledger.Record) bool {
	return len(record.Leases) > 0 && record.Leases[0].First != "" && time.Until(record.Leases[0].Expires) > broker.MinLease
}

// settled holds for a job whose end is recorded and acknowledged.
func settled(record ledger.Record) bool { return record.State.Ended() && len(record.Leases) == 0 }

func running(record ledger.Record) bool { return record.State == gantry.StateRunning }

// lastLeaseEnd is when the last of the records' leases would end.
func lastLeaseEnd(records map[string]ledger.Record) (end time.Time) {
	for _, record := range records {
		for _, held := range record.Leases {
			if held.Expires.After(end) {
				end = held.Expires
			}
		}
	}
	return end
}
