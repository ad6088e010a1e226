package simulation

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/ledger"
)

// These are the most records that the SQL ledger reads for a scan, and for a key.
const (
	sqlPageSize = 256
	sqlKeyRows  = 64
)

func (s *store) must(err error) {
	if err != nil {
		s.fail(ledgersAgree, "the SQL ledger fails: %v", err)
	}
}

func (s *store) openSQL() {
	var err error
	s.sql, err = ledger.OpenMemory(context.Background(), s.plan.settings.Lanes)
	s.must(err)
	s.reach("the SQL ledger is used")
}

func (s *store) close() {
	if s.sql != nil {
		_ = s.sql.Close() // It is in memory, and is not used again.
		s.sql = nil
	}
}

func (s *store) writeSQL(commit *ledger.Commit) { s.must(s.sql.Write(context.Background(), commit)) }

func (s *store) startSQL(model ledger.Start) ledger.Start {
	start, err := s.sql.Start()
	s.must(err)
	for _, counts := range start.Counts {
		maps.DeleteFunc(counts, func(_ gantry.State, jobs int) bool { return jobs == 0 })
	}
	s.compare(start, model)
	return start
}

func (s *store) readSQL(query *ledger.Query, model *ledger.Found) *ledger.Found {
	found, err := s.sql.Read(query)
	s.must(err)
	s.compare(outline(found), outline(model))
	return found
}

func (s *store) compareOutput(record *ledger.Record, model []byte) {
	reader, err := s.sql.Output(record)
	s.must(err)
	output, err := io.ReadAll(reader)
	s.must(err)
	s.compare(string(output), string(model))
}

func (s *store) compare(fromSQL, fromModel any) {
	got, err := json.Marshal(fromSQL)
	s.must(err)
	want, err := json.Marshal(fromModel)
	s.must(err)
	if string(got) != string(want) {
		s.fail(ledgersAgree, "the SQL ledger says\n%s\nand its model\n%s", got, want)
	}
}

// outline lists an answer without what may differ: time zones, and the text of errors.
func outline(found *ledger.Found) (parts []any) {
	add := func(records []*ledger.Record) {
		for _, record := range records {
			if record == nil {
				parts = append(parts, nil)
				continue
			}
			r := detach(record)
			times := []*time.Time{&r.Sent, &r.Ended, &r.Attend, &r.Due, &r.Expires}
			for i := range r.Leases {
				times = append(times, &r.Leases[i].Expires, &r.Leases[i].RenewAt)
			}
			for _, t := range times {
				*t = t.UTC()
			}
			parts = append(parts, r)
		}
	}
	add(found.Jobs)
	for _, holders := range found.Keys {
		add([]*ledger.Record{holders.Done, holders.Begun})
	}
	for _, page := range found.Pages {
		add(page.Records)
		parts = append(parts, page.Next)
	}
	for _, stored := range found.Messages {
		if parts = append(parts, stored.Damage != nil); stored.Damage == nil {
			m := stored.Message
			parts = append(parts, m.Topic, m.Body, m.Born.UnixMicro(), m.Stored.UnixMicro())
		}
	}
	return parts
}
