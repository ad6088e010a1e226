package embedded

import "github.com/gantry/gantry/internal/sqlite"

// keptMessage is the part of a record that filters look at.
type keptMessage struct {
	seq int64
	record
}

func (k *keptMessage) fields() []any { return []any{&k.seq, &k.tag, &k.keys, &k.properties} }

// wasOffered takes whether the group's stored filter selects the message.
func (s *subscription) wasOffered(seq int64, selected bool) bool {
	return selected && (!s.missedFrom.Valid || seq < s.missedFrom.V)
}

// catchUp offers a group the unfinished messages that it has not been offered, because
// it is new, was absent for too long, or had another filter. Only this
// and arrange grow with the backlog, and an ordinary restart needs neither.
func (b *Broker) catchUp(tx *sqlite.Tx, s subscription, text filterText) error {
	selected, err := b.filter(s.filter)
	if err != nil {
		return err
	}
	selects, err := b.filter(text)
	if err != nil {
		return err
	}
	var from int64
	if s.filter == text {
		from = s.missedFrom.V
	}
	for {
		page, err := collect(tx, (*keptMessage).fields, `
			SELECT seq, tag, keys, properties FROM messages
			WHERE topic = ? AND seq >= ? AND seq NOT IN (SELECT seq FROM finished) ORDER BY seq LIMIT 512`,
			s.topic, from)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, kept := range page {
			header, _ := kept.header() // The delivery reports any damage.
			offered := s.wasOffered(kept.seq, selected(header))
			switch wanted := selects(header); {
			case wanted && !offered:
				err = offerUnarranged(tx, kept.seq, s.id)
			case offered && !wanted:
				// The message itself stays, for a group that selects it.
				_, err = tx.Exec(`DELETE FROM deliveries WHERE seq = ? AND subscription = ? AND attempt = 0`, kept.seq, s.id)
			}
			if err != nil {
				return err
			}
			from = kept.seq + 1
		}
	}
}
