package embedded

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/sqlite"
)

// move is what a seek changes in a group's backlog, which takes the place of an offset here.
type move struct {
	topicGroup
	wish
	from, to          int64
	repeated, skipped []int64
	// newGroup is true if the group has never subscribed.
	newGroup bool
}

// Move plans without the write lock, so that a dry run does not hold up an engine.
func (l *topicLog) Move(ctx context.Context, lane config.Lane, to broker.Offsets, dryRun bool) (broker.Moved, error) {
	moved := broker.Moved{FIFO: lane.Order == config.OrderFIFO}
	target, named := to[onlyQueue]
	if !named {
		return moved, nil
	}
	key, wishes := topicGroup{l.topic, lane.Group}, map[topicGroup]wish{}
	err := addWish(wishes, broker.Subscription{Topic: l.topic, Group: lane.Group, Tag: lane.Filter.Tag, SQL: lane.Filter.SQL, Order: lane.Order})
	if err != nil {
		return moved, fmt.Errorf("%w group %q on topic %q: %w", broker.ErrRefused, lane.Group, l.topic, err)
	}
	m := move{topicGroup: key, wish: wishes[key], to: target}
	if err = l.plan(ctx, &m); err == nil && !dryRun {
		err = l.broker.write(ctx, "seek", func(tx *sqlite.Tx) error { return l.broker.apply(tx, m) })
	}
	moved.Queues = []broker.Move{{Queue: onlyQueue, From: m.from, To: m.to, Repeated: int64(len(m.repeated)), Skipped: int64(len(m.skipped))}}
	return moved, err
}

func (l *topicLog) plan(ctx context.Context, m *move) (err error) {
	reader, s := l.broker.db.Reader, subscription{missedFrom: sql.Null[int64]{Valid: true}}
	err = reader.QueryRowContext(ctx, selectSubscriptions+`WHERE topic = ? AND consumer_group = ?`, m.topic, m.group).Scan(s.fields()...)
	if m.newGroup = isMissing(err); err != nil && !m.newGroup {
		return err
	}
	// A log has its broker to itself, so no write is using the cache of filters.
	selected, err := l.broker.filter(s.filter)
	if err != nil {
		return err
	}
	selects, err := l.broker.filter(m.filter)
	if err != nil {
		return err
	}
	if m.from, err = l.number(ctx, selectEnd); err != nil {
		return err
	}
	rows, err := reader.QueryContext(ctx, `
		SELECT seq, tag, keys, properties, seq IN (SELECT seq FROM finished),
			(SELECT attempt FROM deliveries WHERE deliveries.seq = messages.seq AND subscription = ?)
		FROM messages WHERE topic = ? ORDER BY seq`, s.id, m.topic)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err reports what went wrong.
	for rows.Next() {
		var (
			kept     keptMessage
			finished bool
			attempt  sql.Null[int]
		)
		if err := rows.Scan(append(kept.fields(), &finished, &attempt)...); err != nil {
			return err
		}
		header, _ := kept.header() // The delivery reports any damage.
		if attempt.V > 0 || !selects(header) {
			continue
		}
		// It is in the backlog, or catchUp will put it there.
		waiting := attempt.Valid || !finished && !s.wasOffered(kept.seq, selected(header))
		switch {
		case waiting && kept.seq < m.to:
			m.skipped = append(m.skipped, kept.seq)
		case !waiting && kept.seq >= m.to:
			m.repeated = append(m.repeated, kept.seq)
		}
		if waiting {
			m.from = min(m.from, kept.seq)
		}
	}
	return rows.Err()
}

func (b *Broker) apply(tx *sqlite.Tx, m move) error {
	id, err := b.join(tx, m.topicGroup, m.wish)
	if err != nil {
		return err
	}
	now := time.Now()
	for _, seq := range m.skipped {
		_, err := tx.Exec(`DELETE FROM deliveries WHERE seq = ? AND subscription = ? AND attempt = 0`, seq, id)
		// What a new group passes over stays as it was, for the other new groups.
		if err == nil && !m.newGroup {
			err = finish(tx, seq, now)
		}
		if err != nil {
			return err
		}
	}
	for _, seq := range m.repeated {
		// Another group's acknowledgement may have trimmed it since the plan.
		_, err := tx.Exec(`INSERT OR IGNORE INTO deliveries (seq, subscription) SELECT seq, ? FROM messages WHERE seq = ?`, id, seq)
		if err == nil {
			_, err = tx.Exec(`DELETE FROM finished WHERE seq = ?`, seq)
		}
		if err != nil {
			return err
		}
	}
	if m.order == config.OrderFIFO {
		// As on RocketMQ, these come in their turn and not when their leases end.
		_, err := tx.Exec(`UPDATE deliveries SET attempt = 0, lease_token = 0, lease_ends = 0 WHERE subscription = ? AND seq >= ? AND attempt > 0`, id, m.to)
		if err != nil {
			return err
		}
	}
	if m.order == "" {
		return nil
	}
	return arrange(tx, id, m.order)
}
