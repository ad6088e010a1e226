package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
)

const (
	subscribeTimeout = 15 * time.Second
	// usualDeliveries is RocketMQ's default limit: the first delivery and 16 more.
	usualDeliveries = 17
)

func (c *checkup) testBroker(ctx context.Context) {
	if c.settings.Broker == nil {
		c.add(levelOK, "broker", "embedded, in the data folder; it makes its topics and groups itself")
		for _, lane := range c.settings.Lanes {
			if lane.Order != "" {
				c.testOrder(lane, lane.Order)
			}
		}
		return
	}
	client, err := rocketmq.New(*c.settings.Broker, quiet)
	if err != nil {
		c.fail("broker", err)
		return
	}
	defer func() { _ = client.Close() }() // It holds no lease.
	c.testPositions(ctx)
	c.testGroups(ctx, client)
}

// testGroups subscribes a group at a time, so that each one's refusal is seen. Its
// lanes go together, since the proxy drops the topics that a client leaves out.
func (c *checkup) testGroups(ctx context.Context, client broker.Broker) {
	byGroup := map[string][]config.Lane{}
	for _, lane := range c.settings.Lanes {
		byGroup[lane.Group] = append(byGroup[lane.Group], lane)
	}
	for _, lane := range c.settings.Lanes {
		lanes := byGroup[lane.Group]
		if lanes[0].Name != lane.Name {
			continue
		}
		switch err := c.testLanes(ctx, client, lanes); {
		case errors.Is(err, broker.ErrRefused):
			c.fail("broker", err)
		case err != nil:
			c.fail("broker", fmt.Errorf("%w; if this lasts, check broker.endpoints and that RocketMQ is running", err))
			return
		}
	}
}

func (c *checkup) testLanes(ctx context.Context, client broker.Broker, lanes []config.Lane) error {
	ctx, cancel := context.WithTimeout(ctx, subscribeTimeout)
	defer cancel()
	subscriptions := make([]broker.Subscription, len(lanes))
	for i, lane := range lanes {
		subscriptions[i] = broker.Subscription{Topic: lane.Topic, Group: lane.Group, Tag: lane.Filter.Tag, SQL: lane.Filter.SQL}
	}
	consumers, err := client.Subscribe(ctx, subscriptions)
	for i, consumer := range consumers {
		lane, subject := lanes[i], "lane "+lanes[i].Name
		c.add(levelOK, subject, "group %s can read topic %s on %s", lane.Group, lane.Topic, strings.Join(consumer.Sources(), ", "))
		c.testOrder(lane, consumer.Order())
		if limit := consumer.MaxAttempts(); limit > 0 && limit < usualDeliveries {
			c.add(levelWarning, subject, "group %s has a low delivery limit of %d, so after a few crashes RocketMQ may dead-letter a job that never ran; "+
				"raise it with '%s'", lane.Group, limit, raiseLimit(lane.Group, consumer.Order() == config.OrderFIFO))
		}
		if lane.Filter.SQL != "" {
			c.add(levelNote, subject, "the SQL filter cannot be verified: RocketMQ parses it only when messages are received")
		}
	}
	return err
}

// testOrder holds the lane's settings against the order that its broker keeps.
func (c *checkup) testOrder(lane config.Lane, kept config.Order) {
	_, err := c.settings.WithOrder(slices.IndexFunc(c.settings.Lanes, func(other config.Lane) bool { return other.Name == lane.Name }), kept)
	c.passes("lane "+lane.Name, err, "%s", map[config.Order]string{
		"":                   "it keeps no strict order",
		config.OrderFIFO:     "it keeps fifo order: one job of each message group at a time",
		config.OrderPriority: "it keeps priority order: messages of a higher priority go first",
	}[kept])
}

// noteTopic speaks of a topic that the engine only sends to, unless testPositions has looked it up.
func (c *checkup) noteTopic(subject, topic string) {
	if c.settings.Broker == nil {
		c.add(levelOK, subject, "the embedded broker takes messages for topic %s", topic)
	} else if len(c.settings.Broker.NameServers) == 0 || !slices.Contains(fixedDestinations(c.settings.Worker), topic) {
		c.add(levelNote, subject, "topic %s cannot be verified without sending to it; 'gantry try' can", topic)
	}
}
