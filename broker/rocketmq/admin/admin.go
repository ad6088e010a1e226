// Package admin does over RocketMQ's classic protocol what its gRPC API lacks:
// it sets where a new group starts, measures backlogs, lists a group's
// consumers, creates topics and groups, reads by offset and moves a group. It must
// be able to reach the name servers, and the brokers at the addresses that those give.
//
// An engine uses it if it is given [Open], with app.Admin or engine.Options.Admin.
package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/broker/rocketmq/internal/body"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

const callTimeout = 5 * time.Second

// Client holds no connection or goroutine between calls, so it needs no closing.
// Its methods may be called from many goroutines at once.
type Client struct {
	nameServers []string
	caller      remoting.Client
	maxBody     int64
}

// New returns a client, and opens no connection.
func New(settings config.Broker) (*Client, error) {
	switch {
	case len(settings.NameServers) == 0:
		return nil, refused("this needs the name servers; list them in broker.nameservers, as in [127.0.0.1:9876]")
	case settings.TLS != nil && settings.SecurityToken != "":
		return nil, refused("broker.tls covers only the proxies, so the name servers and brokers would get broker.security_token in plaintext; " +
			"remove broker.nameservers, or use keys that need no token")
	}
	return &Client{settings.NameServers, remoting.Client{
		AccessKey: settings.AccessKey, SecretKey: string(settings.SecretKey), SecurityToken: string(settings.SecurityToken), Timeout: callTimeout,
	}, cmp.Or(int64(settings.MaxBody), body.DefaultLimit)}, nil
}

// Open is [New] in the form that an engine takes.
func Open(settings config.Broker) (position.Keeper, error) {
	client, err := New(settings)
	if err != nil {
		return nil, err
	}
	return client, nil
}

func refused(format string, values ...any) error {
	return fmt.Errorf("%w: %w", broker.ErrRefused, fmt.Errorf(format, values...))
}

// master is the writable server of one broker. It is dialled by its first call.
type master struct {
	name, address string
	// queues counts the readable queues of the topic that it was found by.
	queues int
	caller remoting.Client
	conn   *remoting.Conn
}

type masters []*master

func (all masters) close() {
	for _, m := range all {
		if m.conn != nil {
			m.conn.Close()
		}
	}
}

func (all masters) names() (names []string) {
	for _, m := range all {
		names = append(names, m.name)
	}
	return names
}

// call names the permission that the request needs if it is denied.
func (m *master) call(ctx context.Context, request remoting.Request, permission string) (answer remoting.Answer, err error) {
	if m.conn == nil {
		if m.conn, err = m.caller.Dial(ctx, m.address); err != nil {
			return answer, fmt.Errorf("%s cannot be reached at the address that the name server gives (its brokerIP1): %w", m.name, err)
		}
	}
	switch answer, err = m.conn.Call(ctx, request); {
	case err == nil:
		return answer, nil
	case errors.Is(err, remoting.NoPermission):
		return answer, refused("%s gives no permission (%w); check broker.access_key and broker.secret_key, and grant %s with `mqadmin createAcl`", m.name, err, permission)
	case errors.Is(err, remoting.NoGroup):
		return answer, refused("%s lacks the group (%w); create it with `gantry setup`", m.name, err)
	default:
		return answer, fmt.Errorf("%s at %s: %w", m.name, m.address, err)
	}
}

// read is call for an answer with a body.
func (m *master) read(ctx context.Context, request remoting.Request, permission string, into any) error {
	answer, err := m.call(ctx, request, permission)
	if err != nil {
		return err
	}
	if err := answer.Decode(into); err != nil {
		return fmt.Errorf("%s at %s: %w", m.name, m.address, err)
	}
	return nil
}

// groups lists them all, since asking for one would make the broker create it, with a low limit.
func (m *master) groups(ctx context.Context, permission string) (map[string]remoting.Group, error) {
	var answer struct {
		Groups map[string]remoting.Group `json:"subscriptionGroupTable"`
	}
	if err := m.read(ctx, remoting.Request{Code: remoting.ListGroups}, permission, &answer); err != nil {
		return nil, err
	}
	if answer.Groups == nil {
		return nil, fmt.Errorf("%s did not list its groups: %w", m.name, remoting.ErrGarbled)
	}
	return answer.Groups, nil
}
