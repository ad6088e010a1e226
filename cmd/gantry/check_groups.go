package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gantry/gantry/broker/rocketmq/admin"
	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
)

// testPositions comes before any subscription, which would show as a consumer.
func (c *checkup) testPositions(ctx context.Context) {
	const subject = "name servers"
	if len(c.settings.Broker.NameServers) == 0 {
		c.add(levelNote, "groups", "where each starts, its backlog, and who else consumes in it, cannot be verified without broker.nameservers")
		c.add(levelNote, "groups", "a new group may skip its topic's backlog; to start at the oldest message, set broker.nameservers, "+
			"or run 'mqadmin resetOffsetByTime -n NAMESERVER -g GROUP -t TOPIC -s 0' before its first use (docs/rocketmq.md)")
		return
	}
	client, err := admin.New(*c.settings.Broker)
	if err == nil {
		err = client.Ping(ctx)
	}
	if !c.passes(subject, err, "one of %s answers", strings.Join(c.settings.Broker.NameServers, ", ")) {
		return
	}
	for _, lane := range c.settings.Lanes {
		c.testPosition(ctx, client, lane)
	}
	for _, topic := range fixedDestinations(c.settings.Worker) {
		c.passes("topic "+topic, client.FindTopic(ctx, topic), "it exists")
	}
}

func (c *checkup) testPosition(ctx context.Context, client *admin.Client, lane config.Lane) {
	subject := "lane " + lane.Name
	backlog, err := client.Backlog(ctx, lane)
	if !c.passes(subject, err, "group %s %s; %s", lane.Group, describeStart(lane.Start, backlog), describeBacklog(backlog)) {
		return
	}
	switch ids, err := client.Consumers(ctx, lane); {
	case err != nil:
		c.fail(subject, fmt.Errorf("the consumers of group %s cannot be listed: %w", lane.Group, err))
	case len(ids) == 0:
		c.add(levelOK, subject, "the brokers know no other consumer in group %s; they do not see those behind a proxy in cluster mode", lane.Group)
	default:
		c.add(levelWarning, subject, "group %s is also consumed by %s; each takes a part of the messages, so stop any that is not this engine",
			lane.Group, shortened(strings.Join(ids, ", "), 400))
	}
}

func describeStart(start config.Start, backlog position.Backlog) string {
	switch {
	case backlog.Unplaced == 0:
		return "goes on from its offsets"
	case backlog.Unplaced < backlog.Queues:
		return fmt.Sprintf("goes on from its offsets, and will be given one in %d of %d queues", backlog.Unplaced, backlog.Queues)
	case start == config.Earliest:
		return "is new, and will start at the earliest message"
	case start == config.Latest:
		return "is new, and will start after the latest message"
	default:
		return "is new, and will start at " + string(start)
	}
}

func describeBacklog(backlog position.Backlog) string {
	text := fmt.Sprintf("its backlog is %d", backlog.Messages)
	if !backlog.Oldest.IsZero() {
		text += ", and the oldest has waited " + age(time.Since(backlog.Oldest))
	}
	return text
}
