package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

// The types of topic that a lane can have.
const (
	typeNormal   = "NORMAL"
	typeFIFO     = "FIFO"
	typePriority = "PRIORITY"
)

// wantedType is empty if no lane on the topic has an order.
func (s Setup) wantedType(topic string) string {
	for _, lane := range s.Lanes {
		if lane.Topic == topic && lane.Order != "" {
			return map[config.Order]string{config.OrderFIFO: typeFIFO, config.OrderPriority: typePriority}[lane.Order]
		}
	}
	return ""
}

func (s Setup) groupWants(group string, order config.Order) bool {
	return slices.ContainsFunc(s.Lanes, func(lane config.Lane) bool { return lane.Group == group && lane.Order == order })
}

// checkOrders refuses lanes that would need one topic or group in two kinds.
func (s Setup) checkOrders() error {
	for _, lane := range s.Lanes {
		if lane.Order != config.OrderPriority {
			continue
		}
		if s.groupWants(lane.Group, config.OrderFIFO) {
			return refused("group %q has lanes of both fifo and priority order; give each its own group", lane.Group)
		}
		if slices.ContainsFunc(s.Lanes, func(other config.Lane) bool { return other.Topic == lane.Topic && other.Order == config.OrderFIFO }) {
			return refused("topic %q has lanes of both fifo and priority order; give each its own topic", lane.Topic)
		}
	}
	return nil
}

// checkGroup refuses a group that exists and cannot keep its lanes' order.
func (s Setup) checkGroup(group remoting.Group, m *master) error {
	const fix = "and setup changes nothing that exists; name a new group, or remove the lane's order"
	switch {
	case !group.FIFO && s.groupWants(group.Name, config.OrderFIFO):
		return refused("group %q on %s is not a FIFO group, %s", group.Name, m.name, fix)
	case group.FIFO && s.groupWants(group.Name, config.OrderPriority):
		return refused("group %q on %s is a FIFO group, which ignores priorities, %s", group.Name, m.name, fix)
	default:
		return nil
	}
}

// findTopic asks the broker itself, and refuses a topic that cannot keep its lanes'
// order. A FIFO group keeps that of the queues on a topic of any type.
func (s Setup) findTopic(ctx context.Context, m *master, name string) (Step, error) {
	var found struct {
		Attributes map[string]string `json:"attributes"`
	}
	if err := m.read(ctx, remoting.Request{Code: remoting.GetTopic, Fields: remoting.Fields{"topic": name}}, needsAdmin, &found); err != nil {
		return Step{}, fmt.Errorf("topic %q: %w", name, err)
	}
	kind, wanted := cmp.Or(found.Attributes["message.type"], typeNormal), s.wantedType(name)
	if wanted == typePriority && kind != typePriority {
		return Step{}, refused("topic %q on %s is %s and not a PRIORITY topic, and setup changes nothing that exists; "+
			"name a new topic, or remove the lane's order", name, m.name, kind)
	}
	if wanted == "" {
		kind = ""
	}
	return Step{Topic: name, Type: kind}, nil
}

func (r *setupRun) findOrCreateTopic(ctx context.Context, m *master, name string) (Step, error) {
	if step, err := r.findTopic(ctx, m, name); !errors.Is(err, remoting.NoTopic) {
		return step, err
	}
	kind := r.wantedType(name)
	switch err := r.create(ctx, m, remoting.PutTopic(name, cmp.Or(r.Queues, DefaultQueues), cmp.Or(kind, typeNormal))); {
	case err == nil:
		return Step{Topic: name, Type: kind, Created: true}, nil
	case kind == typePriority && strings.Contains(err.Error(), "value is not in set"):
		return Step{}, refused("%s cannot make %q a PRIORITY topic, which needs RocketMQ 5.4; upgrade it, or use a lane for each priority", m.name, name)
	default:
		return Step{}, fmt.Errorf("topic %q: %w", name, err)
	}
}
