package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/sqlite"
)

// FileName is the name of an engine's broker file in its data folder.
const FileName = "broker.db"

// onlyQueue has each message's seq for its offset.
var onlyQueue = broker.Queue{Source: sourceName}

// selectEnd counts all topics, so that it never falls when messages are deleted.
const selectEnd = `SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'messages'`

// OpenLog opens a topic of an existing file for reading by offset. An engine may be
// using the file, and reading does not hold it up.
func OpenLog(path, topic string) (broker.Log, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: there is no %s; check data_dir, or start the engine once", broker.ErrRefused, path)
	}
	b, err := Open(path)
	if err != nil {
		return nil, err
	}
	return &topicLog{broker: b, topic: topic}, nil
}

type topicLog struct {
	broker *Broker
	topic  string
}

func (l *topicLog) Close() error { return l.broker.Close() }

func (l *topicLog) number(ctx context.Context, query string, args ...any) (number int64, err error) {
	err = l.broker.db.Reader.QueryRowContext(ctx, query, args...).Scan(&number)
	return number, err
}

func (l *topicLog) Locate(ctx context.Context, start config.Start) (broker.Offsets, error) {
	query, args := selectEnd, []any(nil)
	if start != config.Latest {
		var since int64
		if at, timed := start.Time(); timed && at.After(time.Unix(0, 0)) {
			since = at.UnixNano()
		}
		query = `SELECT coalesce((SELECT seq FROM messages WHERE topic = ? AND stored_at >= ? ORDER BY seq LIMIT 1), (` + selectEnd + `))`
		args = []any{l.topic, since}
	}
	offset, err := l.number(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return broker.Offsets{onlyQueue: offset}, nil
}

func (l *topicLog) Fetch(ctx context.Context, request broker.Fetch) (page broker.Page, err error) {
	// The end comes first, so that a message that is sent meanwhile is not passed over.
	if page.Next, err = l.number(ctx, selectEnd); err != nil {
		return page, err
	}
	rows, err := l.broker.db.Reader.QueryContext(ctx,
		`SELECT seq, `+recordColumns+` FROM messages WHERE topic = ? AND seq >= ? AND seq < ? ORDER BY seq`, l.topic, request.Offset, page.Next)
	if err != nil {
		return page, err
	}
	defer func() { _ = rows.Close() }() // Err reports what went wrong.
	for size := 0; rows.Next(); {
		var r record
		entry := broker.Entry{Queue: onlyQueue}
		if err := rows.Scan(append([]any{&entry.Offset}, r.columns()...)...); err != nil {
			return page, err
		}
		entry.Message, entry.Damage = r.message()
		page.Entries, size = append(page.Entries, entry), size+len(r.body)
		if len(page.Entries) == broker.MaxBatch || size >= batchBytes {
			page.Next = entry.Offset + 1
			break
		}
	}
	return page, rows.Err()
}

func (l *topicLog) Committed(ctx context.Context, group string) (broker.Offsets, error) {
	subscriptions, err := l.number(ctx, `SELECT count(*) FROM subscriptions WHERE consumer_group = ?`, group)
	if err != nil {
		return nil, err
	}
	if subscriptions > 0 {
		return nil, fmt.Errorf("%w: group %q has had a consumer; give the reader a group of its own", broker.ErrRefused, group)
	}
	offset, err := l.number(ctx, `SELECT next_seq FROM reader_offsets WHERE topic = ? AND reader_group = ?`, l.topic, group)
	if isMissing(err) {
		return broker.Offsets{}, nil
	}
	return broker.Offsets{onlyQueue: offset}, err
}

func (l *topicLog) Commit(ctx context.Context, group string, offsets broker.Offsets) error {
	offset, named := offsets[onlyQueue]
	if !named {
		return nil
	}
	return l.broker.write(ctx, "commit an offset", func(tx *sqlite.Tx) error {
		_, err := tx.Exec(`INSERT OR REPLACE INTO reader_offsets VALUES (?, ?, ?)`, l.topic, group, offset)
		return err
	})
}
