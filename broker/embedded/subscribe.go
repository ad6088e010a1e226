package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/internal/filter"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/sqlite"
)

type topicGroup struct{ topic, group string }

type filterText struct{ tag, sql string }

// wish is what a group last subscribed with.
type wish struct {
	filter filterText
	order  config.Order
}

// subscription is a row of the subscriptions table.
type subscription struct {
	id int64
	topicGroup
	wish
	absentSince, missedFrom sql.Null[int64]
}

const selectSubscriptions = `
	SELECT id, topic, consumer_group, tag_filter, sql_filter, kept_order, absent_since, missed_from FROM subscriptions `

func (s *subscription) fields() []any {
	return []any{&s.id, &s.topic, &s.group, &s.filter.tag, &s.filter.sql, &s.order, &s.absentSince, &s.missedFrom}
}

// Subscribe creates the groups that are new. They all join in one commit, so
// that none can finish a kept message before another has been offered it. A
// group has one filter and order per topic: those that it last subscribed with.
func (b *Broker) Subscribe(ctx context.Context, subscriptions []broker.Subscription) ([]broker.Consumer, error) {
	wishes := map[topicGroup]wish{}
	for _, s := range subscriptions {
		if err := addWish(wishes, s); err != nil {
			return nil, fmt.Errorf("%w group %q on topic %q: %w", broker.ErrRefused, s.Group, s.Topic, err)
		}
	}
	consumers := make([]broker.Consumer, len(subscriptions))
	err := b.write(ctx, "subscribe", func(tx *sqlite.Tx) error {
		for i, s := range subscriptions {
			key := topicGroup{s.Topic, s.Group}
			id, err := b.join(tx, key, wishes[key])
			if err != nil {
				return err
			}
			consumers[i] = &consumer{broker: b, id: id, topicGroup: key, order: s.Order}
			// If the commit then fails, the group merely collects for longer.
			b.present[key] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for key := range wishes {
		b.wakeups.wake(key.topic)
	}
	return consumers, nil
}

func addWish(wishes map[topicGroup]wish, s broker.Subscription) error {
	if err := errors.Join(broker.ValidateTopic(s.Topic), broker.ValidateGroup(s.Group)); err != nil {
		return err
	}
	if _, err := filter.Parse(s.Tag, s.SQL); err != nil {
		return err
	}
	if s.Order != "" && s.Order != config.OrderFIFO && s.Order != config.OrderPriority {
		return fmt.Errorf("%q is not an order; use fifo or priority", s.Order)
	}
	key, text := topicGroup{s.Topic, s.Group}, filterText{s.Tag, s.SQL}
	if text.tag == "*" {
		text.tag = ""
	}
	switch other, ok := wishes[key]; {
	case ok && other.filter != text:
		return errors.New("it has two different filters; give each filter a group of its own")
	case ok && other.order != s.Order:
		return errors.New("it has two different orders; give each order a group of its own")
	}
	wishes[key] = wish{filter: text, order: s.Order}
	return nil
}

func (b *Broker) join(tx *sqlite.Tx, key topicGroup, w wish) (id int64, err error) {
	_, err = tx.Exec(`
		INSERT OR IGNORE INTO subscriptions (topic, consumer_group, tag_filter, sql_filter, missed_from)
		VALUES (?, ?, ?, ?, 0)`, key.topic, key.group, w.filter.tag, w.filter.sql)
	if err != nil {
		return 0, err
	}
	var s subscription
	err = tx.QueryRow(selectSubscriptions+`WHERE topic = ? AND consumer_group = ?`, key.topic, key.group).Scan(s.fields()...)
	if err != nil {
		return 0, err
	}
	return s.id, b.markPresent(tx, s, w)
}

// markPresent ends the group's absence, if any, and gives it this filter and order.
func (b *Broker) markPresent(tx *sqlite.Tx, s subscription, w wish) error {
	if s.wish == w && !s.missedFrom.Valid && !s.absentSince.Valid {
		return nil
	}
	behind := s.filter != w.filter || s.missedFrom.Valid
	if behind {
		if err := b.catchUp(tx, s, w.filter); err != nil {
			return err
		}
	}
	if s.order != w.order || behind && w.order != "" {
		if err := arrange(tx, s.id, w.order); err != nil {
			return err
		}
	}
	_, err := tx.Exec(`
		UPDATE subscriptions SET tag_filter = ?, sql_filter = ?, kept_order = ?, absent_since = NULL, missed_from = NULL
		WHERE id = ?`, w.filter.tag, w.filter.sql, w.order, s.id)
	return err
}

// filter parses each text once.
func (b *Broker) filter(text filterText) (filter.Filter, error) {
	if parsed, ok := b.filters[text]; ok {
		return parsed, nil
	}
	parsed, err := filter.Parse(text.tag, text.sql)
	if err != nil {
		return nil, fmt.Errorf("a stored filter is corrupt: %w", err)
	}
	b.filters[text] = parsed
	return parsed, nil
}
