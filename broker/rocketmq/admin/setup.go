package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

const (
	// DefaultQueues is a new topic's queues per broker, as with mqadmin.
	DefaultQueues = 8
	// Retries is a new group's retry limit. It is high, since the engine counts
	// attempts itself, and each crash costs every held message a delivery.
	Retries = 1000

	needsAdmin = "Get, List and Create on topics and groups"
	routeWait  = 45 * time.Second
)

// Setup says what should exist.
type Setup struct {
	// Lanes each need their topic, and their group wherever that topic is. A lane's
	// order makes a new topic a FIFO or PRIORITY one, and fifo makes a new group FIFO.
	Lanes []config.Lane
	// Topics are further topics.
	Topics []string
	// Queues is a new topic's queues per broker, each a level on a PRIORITY topic. Default: DefaultQueues.
	Queues int
	// Cluster gets the new topics. It is needed only if there are several.
	Cluster string
	// DryRun reports the steps, and creates nothing.
	DryRun bool
}

// Step is a topic or a group that was found or created. One of the two is set.
type Step struct {
	Topic, Group string
	Brokers      []string
	// Created is false for what was there, and has been left as it is.
	Created bool
	// Type is a topic's message type, such as FIFO. It is set if a lane on it has an order.
	Type string
	// Retries and FIFO are a group's settings.
	Retries int
	FIFO    bool
}

// SetUp creates what is missing, and changes nothing that exists: a topic or group
// that cannot keep its lane's order is refused. With an error it returns the steps so far.
func (c *Client) SetUp(ctx context.Context, setup Setup) ([]Step, error) {
	if err := setup.checkOrders(); err != nil {
		return nil, err
	}
	run := &setupRun{client: c, Setup: setup, homes: map[string]masters{}, groups: map[string]map[string]remoting.Group{}}
	defer func() {
		for _, home := range run.homes {
			home.close()
		}
	}()
	for _, lane := range setup.Lanes {
		if err := run.topic(ctx, lane.Topic); err != nil {
			return run.steps, err
		}
		for _, m := range run.homes[lane.Topic] {
			if err := run.group(ctx, m, lane.Group); err != nil {
				return run.steps, err
			}
		}
	}
	for _, topic := range setup.Topics {
		if err := run.topic(ctx, topic); err != nil {
			return run.steps, err
		}
	}
	return run.steps, nil
}

type setupRun struct {
	Setup
	client *Client
	steps  []Step
	// homes holds each topic's brokers, and groups each broker's groups.
	homes  map[string]masters
	groups map[string]map[string]remoting.Group
}

// record joins the steps that differ only in their broker.
func (r *setupRun) record(step Step, m *master) {
	same := func(other Step) bool { return other.Topic == step.Topic && other.Group == step.Group }
	if slices.ContainsFunc(r.steps, func(other Step) bool { return same(other) && slices.Contains(other.Brokers, m.name) }) {
		return
	}
	for i, other := range r.steps {
		if same(other) && other.Created == step.Created && other.Type == step.Type && other.Retries == step.Retries && other.FIFO == step.FIFO {
			r.steps[i].Brokers = append(r.steps[i].Brokers, m.name)
			return
		}
	}
	step.Brokers = []string{m.name}
	r.steps = append(r.steps, step)
}

func (r *setupRun) topic(ctx context.Context, name string) (err error) {
	if r.homes[name] != nil {
		return nil
	}
	if r.homes[name], err = r.client.route(ctx, name); !errors.Is(err, ErrNoTopic) {
		for _, m := range r.homes[name] {
			step := Step{Topic: name}
			if r.wantedType(name) != "" {
				if step, err = r.findTopic(ctx, m, name); err != nil {
					return err
				}
			}
			r.record(step, m)
		}
		return err
	}
	if r.homes[name], err = r.cluster(ctx); err != nil {
		return err
	}
	for _, m := range r.homes[name] {
		// The name servers may lag, and creating a topic again would overwrite it.
		step, err := r.findOrCreateTopic(ctx, m, name)
		if err != nil {
			return err
		}
		r.record(step, m)
	}
	return r.awaitRoute(ctx, name)
}

func (r *setupRun) create(ctx context.Context, m *master, request remoting.Request) (err error) {
	if !r.DryRun {
		_, err = m.call(ctx, request, needsAdmin)
	}
	return err
}

// awaitRoute waits for the brokers to tell the name servers. A proxy that asked
// sooner would remember for 20 s that the topic is missing.
func (r *setupRun) awaitRoute(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, routeWait)
	defer cancel()
	for !r.DryRun {
		if route, _ := r.client.route(ctx, topic); len(route) >= len(r.homes[topic]) {
			break
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("topic %q is on %s, but the name servers do not show that yet; run this again: %w",
				topic, strings.Join(r.homes[topic].names(), ", "), ctx.Err())
		}
	}
	return nil
}

func (r *setupRun) cluster(ctx context.Context) (masters, error) {
	brokers, err := r.client.brokers(ctx)
	if err != nil {
		return nil, err
	}
	var clusters []string
	for _, data := range brokers {
		clusters = append(clusters, data.Cluster)
	}
	clusters = slices.Compact(slices.Sorted(slices.Values(clusters)))
	if r.Cluster == "" && len(clusters) > 1 || r.Cluster != "" && !slices.Contains(clusters, r.Cluster) {
		return nil, refused("the clusters are %q; name the one that gets the new topics with --cluster", clusters)
	}
	found := r.client.mastersOf(slices.DeleteFunc(brokers, func(data brokerData) bool { return r.Cluster != "" && data.Cluster != r.Cluster }))
	if len(found) == 0 {
		return nil, errors.New("the name servers know no master broker; start one")
	}
	return found, nil
}

func (r *setupRun) group(ctx context.Context, m *master, name string) error {
	if _, listed := r.groups[m.name]; !listed {
		groups, err := m.groups(ctx, needsAdmin)
		if err != nil {
			return fmt.Errorf("group %q: %w", name, err)
		}
		r.groups[m.name] = groups
	}
	group, exists := r.groups[m.name][name]
	if !exists {
		group = remoting.Group{Name: name, Retries: Retries, FIFO: r.groupWants(name, config.OrderFIFO)}
		if err := r.create(ctx, m, remoting.PutGroup(group)); err != nil {
			return fmt.Errorf("group %q: %w", name, err)
		}
		r.groups[m.name][name] = group
	}
	r.record(Step{Group: name, Created: !exists, Retries: group.Retries, FIFO: group.FIFO}, m)
	return r.checkGroup(group, m)
}
