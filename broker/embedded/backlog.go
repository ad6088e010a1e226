package embedded

import (
	"context"
	"database/sql"
	"time"
)

// Backlog makes a consumer a [broker.Measurer].
func (c *consumer) Backlog(ctx context.Context) (messages int64, oldest time.Time, err error) {
	var stored sql.Null[int64]
	err = c.broker.db.Reader.QueryRowContext(ctx, `
		SELECT waiting, (SELECT stored_at FROM messages WHERE seq = head) FROM (
			SELECT count(*) AS waiting, min(seq) AS head FROM deliveries WHERE subscription = ? AND blocked IN (0, 1) AND lease_ends = 0)`,
		c.id).Scan(&messages, &stored)
	if stored.Valid {
		oldest = time.Unix(0, stored.V)
	}
	return messages, oldest, err
}
