package embedded

import (
	"database/sql"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/sqlite"
)

// A subscription's order is written into its deliveries as they are made and
// acknowledged, so that Receive needs only the first rows of one index.

// offer puts the newest message at its place in the group's backlog.
func offer(tx *sqlite.Tx, seq int64, r record, s subscription) (err error) {
	switch s.order {
	case config.OrderFIFO:
		_, err = tx.Exec(`
			INSERT INTO deliveries (seq, subscription, sequence, blocked)
			VALUES (?1, ?2, ?3, EXISTS (SELECT 1 FROM deliveries WHERE subscription = ?2 AND sequence = ?3))`,
			seq, s.id, r.group)
	case config.OrderPriority:
		_, err = tx.Exec(`INSERT INTO deliveries (seq, subscription, priority) VALUES (?, ?, ?)`, seq, s.id, r.priority.V)
	default:
		err = offerUnarranged(tx, seq, s.id)
	}
	return err
}

func offerUnarranged(tx *sqlite.Tx, seq, subscriptionID int64) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO deliveries (seq, subscription) VALUES (?, ?)`, seq, subscriptionID)
	return err
}

// arrange puts a whole backlog in the given order. Leases stay as they are, but
// a blocked message whose lease lapses waits for its turn.
func arrange(tx *sqlite.Tx, subscriptionID int64, order config.Order) error {
	_, err := tx.Exec(`
		UPDATE deliveries SET blocked = 0, (sequence, priority) = (
			SELECT iif(?2, message_group, NULL), iif(?3, coalesce(messages.priority, 0), 0)
			FROM messages WHERE messages.seq = deliveries.seq)
		WHERE subscription = ?1`,
		subscriptionID, order == config.OrderFIFO, order == config.OrderPriority)
	if err != nil || order != config.OrderFIFO {
		return err
	}
	_, err = tx.Exec(`
		UPDATE deliveries SET blocked = 1 WHERE subscription = ?1 AND sequence IS NOT NULL AND seq > (
			SELECT min(seq) FROM deliveries AS peers WHERE peers.subscription = ?1 AND peers.sequence = deliveries.sequence)`,
		subscriptionID)
	return err
}

// unblock reports whether it gave the turn to the sequence's oldest message.
func (c *consumer) unblock(tx *sqlite.Tx, sequence sql.Null[string]) (bool, error) {
	if !sequence.Valid {
		return false, nil
	}
	return changesRow(tx, `
		UPDATE deliveries SET blocked = 0 WHERE subscription = ?1 AND blocked AND seq = (
			SELECT min(seq) FROM deliveries WHERE subscription = ?1 AND sequence = ?2)`,
		c.id, sequence.V)
}

func (c *consumer) hasSuccessor(tx *sqlite.Tx, m claimedMessage) (found bool, err error) {
	if !m.sequence.Valid {
		return false, nil
	}
	err = tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM deliveries WHERE subscription = ? AND sequence = ? AND seq > ?)`,
		c.id, m.sequence.V, m.seq).Scan(&found)
	return found, err
}
