package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gantry/gantry/internal/remoting"
)

// ErrNoTopic means that no name server knows the topic. One that has just
// started says so too.
var ErrNoTopic = errors.New("the name servers do not know the topic")

const permissionRead = 4

type brokerData struct {
	Name      string         `json:"brokerName"`
	Cluster   string         `json:"cluster"`
	Addresses map[int]string `json:"brokerAddrs"`
}

// Ping returns nil once a name server has answered.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.brokers(ctx)
	return err
}

// ask asks all the name servers at once and takes the first success, so that one
// that is down, or has just started and knows nothing, costs no time.
func (c *Client) ask(ctx context.Context, request remoting.Request, into any) error {
	type result struct {
		address string
		answer  remoting.Answer
		err     error
	}
	results := make(chan result, len(c.nameServers))
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, address := range c.nameServers {
		calls.Go(func() {
			answer, err := c.caller.Call(ctx, address, request)
			results <- result{address, answer, err}
		})
	}
	var failures []string
	unknown := false
	for range c.nameServers {
		got := <-results
		if got.err == nil {
			if got.err = got.answer.Decode(into); got.err == nil {
				return nil
			}
		}
		unknown = unknown || errors.Is(got.err, remoting.NoTopic)
		failures = append(failures, got.address+": "+got.err.Error())
	}
	if unknown {
		return fmt.Errorf("%w %q; create it with `gantry setup`, or check broker.nameservers", ErrNoTopic, request.Fields["topic"])
	}
	slices.Sort(failures)
	return fmt.Errorf("no name server answers (%s); check that broker.nameservers lists them (port 9876 by default), and that they run", strings.Join(failures, "; "))
}

func (c *Client) brokers(ctx context.Context) ([]brokerData, error) {
	var known struct {
		Brokers map[string]brokerData `json:"brokerAddrTable"`
	}
	err := c.ask(ctx, remoting.Request{Code: remoting.GetClusters}, &known)
	return slices.Collect(maps.Values(known.Brokers)), err
}

// mastersOf leaves out a broker whose master is down, as a proxy does.
func (c *Client) mastersOf(brokers []brokerData) (found masters) {
	for _, data := range brokers {
		if address := data.Addresses[0]; address != "" {
			found = append(found, &master{name: data.Name, address: address, caller: c.caller})
		}
	}
	slices.SortFunc(found, func(a, b *master) int { return cmp.Compare(a.name, b.name) })
	return found
}

// route returns the masters that hold the topic.
func (c *Client) route(ctx context.Context, topic string) (masters, error) {
	var route struct {
		Brokers []brokerData `json:"brokerDatas"`
		Queues  []struct {
			Broker     string `json:"brokerName"`
			Count      uint16 `json:"readQueueNums"`
			Permission int    `json:"perm"`
		} `json:"queueDatas"`
	}
	if err := c.ask(ctx, remoting.Request{Code: remoting.GetRoute, Fields: remoting.Fields{"topic": topic}}, &route); err != nil {
		return nil, err
	}
	found := c.mastersOf(route.Brokers)
	if len(found) == 0 {
		return nil, fmt.Errorf("no master broker of topic %q is up", topic)
	}
	for _, m := range found {
		for _, queues := range route.Queues {
			if queues.Broker == m.name && queues.Permission&permissionRead != 0 {
				m.queues = int(queues.Count)
			}
		}
	}
	return found, nil
}

// FindTopic returns nil if the topic exists on a master that is up.
func (c *Client) FindTopic(ctx context.Context, topic string) error {
	_, err := c.route(ctx, topic)
	return err
}
