package embedded

import "database/sql"

// DB lets tests look at the tables and damage them.
func (b *Broker) DB() *sql.DB { return b.db.Writer }
