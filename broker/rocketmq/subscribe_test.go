package rocketmq_test

import (
	"errors"
	"sync/atomic"
	"testing"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gantry/gantry/broker"
)

func TestOneClientPerGroupListsAllItsTopics(t *testing.T) {
	t.Parallel()
	m := startMock(t, &mockProxy{})
	client := connect(t, m.settings())
	first := subscribe(t, client, jobs)
	subscribe(t, client, broker.Subscription{Topic: "more", Group: jobs.Group})
	require.Len(t, m.registered(), 1)
	assert.Len(t, m.registered()[0].GetSubscriptions(), 2)
	_, err := first.Receive(t.Context(), "a", 1)
	require.NoError(t, err)

	require.NoError(t, client.Close())
	assert.Empty(t, m.registered())
	_, err = first.Receive(t.Context(), "a", 1)
	require.ErrorContains(t, err, "closed")
	_, err = client.Subscribe(t.Context(), []broker.Subscription{jobs})
	require.ErrorContains(t, err, "closed")
	_, err = client.Send(t.Context(), job)
	require.ErrorContains(t, err, "closed")
}

func TestBadSubscriptions(t *testing.T) {
	t.Parallel()
	settings := startMock(t, &mockProxy{}).settings()
	for want, subscriptions := range map[string][]broker.Subscription{
		"two filters":      {{Topic: "t", Group: "g", Tag: "a"}, {Topic: "t", Group: "g", Tag: "b"}},
		"both a tag":       {{Topic: "t", Group: "g", Tag: "a", SQL: "b = 1"}},
		"not a tag filter": {{Topic: "t", Group: "g", Tag: "a|b"}},
		`topic "a b"`:      {{Topic: "a b", Group: "g"}},
		"group is empty":   {{Topic: "t"}},
	} {
		requireRefused(t, trySubscribe(t, settings, subscriptions...), want)
	}
	require.NoError(t, trySubscribe(t, settings,
		broker.Subscription{Topic: "t", Group: "g", Tag: "a||b"}, broker.Subscription{Topic: "t", Group: "g", Tag: "b || a"}))
}

func TestFailedSubscribeLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	m := startMock(t, &mockProxy{register: func(settings *v2.Settings) error {
		if settings.GetSubscription().GetGroup().GetName() == "closed" {
			return errors.New("no permission")
		}
		return nil
	}})
	requireRefused(t, trySubscribe(t, m.settings(), jobs, broker.Subscription{Topic: "t", Group: "closed"}), "grant Sub")
	assert.Empty(t, m.registered())
}

func TestSourcesAreReadableMasters(t *testing.T) {
	t.Parallel()
	consumer := mockConsumer(t, &mockProxy{
		route: func(string) *v2.QueryRouteResponse {
			route := routeTo("replica", "write-only", "down", "a", "down", "a")
			route.MessageQueues[0].Broker.Id = 1
			route.MessageQueues[1].Permission = v2.Permission_WRITE
			return route
		},
		dryRun: func(_, source string) *v2.Status {
			if source == "down" {
				return noBroker
			}
			return parseFailed
		},
	})
	assert.Equal(t, []string{"a", "down"}, consumer.Sources())
}

func TestAMistakeIsToldFromAnOutage(t *testing.T) {
	t.Parallel()
	unrouted := func(string) *v2.QueryRouteResponse { return &v2.QueryRouteResponse{Status: noRoute} }
	always := func(answer *v2.Status) func(string, string) *v2.Status {
		return func(string, string) *v2.Status { return answer }
	}
	noGroup := func(settings *v2.Settings) error {
		if settings.GetSubscription().GetGroup().GetName() == jobs.Group {
			return status.Error(codes.InvalidArgument, "group not found: workers")
		}
		return nil
	}
	for name, c := range map[string]struct {
		proxy   *mockProxy
		refusal string
	}{
		"no topic": {&mockProxy{route: unrouted, dryRun: func(topic, _ string) *v2.Status {
			if topic == jobs.Topic {
				return noRoute
			}
			return parseFailed
		}}, `topic "jobs" does not exist`},
		"no group":                  {&mockProxy{register: noGroup}, `group "workers" does not exist`},
		"no group, says the broker": {&mockProxy{dryRun: always(internal("subscription group [workers] does not exist"))}, `group "workers"`},
		"broker not registered yet": {proxy: &mockProxy{route: unrouted}},
		"no broker registered":      {proxy: &mockProxy{route: unrouted, dryRun: always(noRoute)}},
		"broker just died":          {proxy: &mockProxy{dryRun: always(noBroker)}},
		"group lost with a broker":  {proxy: &mockProxy{register: noGroup, dryRun: always(noBroker)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := trySubscribe(t, startMock(t, c.proxy).settings(), jobs); c.refusal == "" {
				requirePassing(t, err)
			} else {
				requireRefused(t, err, c.refusal)
			}
		})
	}
}

func TestStaleAnswersAfterAnOutageAreNoRefusal(t *testing.T) {
	t.Parallel()
	var answer atomic.Pointer[v2.Status]
	consumer := mockConsumer(t, &mockProxy{
		receive: func(_ *v2.ReceiveMessageRequest, stream receiveStream) error {
			return sendStatus(stream, answer.Load())
		},
	})
	receive := func(given *v2.Status) error {
		answer.Store(given)
		_, err := consumer.Receive(t.Context(), "a", 1)
		return err
	}
	noUser := &v2.Status{Code: v2.Code_UNAUTHORIZED, Message: "User:app is not found."}
	requireRefused(t, receive(noUser), "access key")
	requirePassing(t, receive(noBroker))
	requirePassing(t, receive(noUser))
	require.NoError(t, receive(ok))
	requirePassing(t, receive(noUser))
}
