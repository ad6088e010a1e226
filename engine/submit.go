package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// Submission is a job to submit. Only Body is required.
type Submission struct {
	Body []byte
	// Tag defaults to the first tag of the lane's filter, if it has one.
	Tag        string
	Keys       []string
	Properties map[string]string
	// Group is the message group, for a FIFO topic.
	Group string
}

// Submit sends a message to a lane's topic, and returns the job's id once the
// broker has stored it. It works until the engine has stopped.
func (e *Engine) Submit(ctx context.Context, lane string, submission Submission) (string, error) {
	index, err := e.lane(lane)
	if err != nil {
		return "", err
	}
	e.mu.RLock()
	phase, target := e.phase, e.broker
	e.mu.RUnlock()
	if phase == stopped || target == nil {
		return "", ErrNotRunning
	}
	settings := e.settings.Lanes[index]
	tag, err := tagFor(settings, submission.Tag)
	if err != nil {
		return "", err
	}
	return target.Send(ctx, broker.Message{
		Topic: settings.Topic, Tag: tag, Keys: submission.Keys, Properties: submission.Properties,
		Group: submission.Group, Body: submission.Body,
	})
}

// tagFor keeps a job from being sent to a lane whose filter would skip it.
func tagFor(lane config.Lane, tag string) (string, error) {
	filter := strings.TrimSpace(lane.Filter.Tag)
	if filter == "" || filter == "*" {
		return tag, nil
	}
	tags := strings.Split(filter, "||")
	for i := range tags {
		tags[i] = strings.TrimSpace(tags[i])
	}
	if tag == "" {
		return tags[0], nil
	}
	if !slices.Contains(tags, tag) {
		return "", fmt.Errorf("%w: lane %s would never receive the tag %q; use one of %q", broker.ErrInvalidMessage, lane.Name, tag, tags)
	}
	return tag, nil
}
