// Package rocketmq is the [broker.Broker] for Apache RocketMQ 5. It speaks gRPC
// to the proxy.
//
// It uses only the generated stubs of the official SDK. The SDK's own consumer
// hides failed acknowledgements, loses the receipt handle when a renewal is
// refused, cannot poll a given broker, and takes minutes to reconnect.
package rocketmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq/internal/body"
	"github.com/gantry/gantry/config"
)

const (
	defaultMaxBody = body.DefaultLimit
	// callTimeout is over the 3 s that a proxy gives a broker, so that a slow
	// broker shows as the proxy's error and not as a dead proxy.
	callTimeout = 5 * time.Second
)

var errClosed = errors.New("the RocketMQ client is closed")

// Broker is a client of one RocketMQ cluster.
type Broker struct {
	logger    *slog.Logger
	namespace string
	maxBody   int64
	signer    signer
	proxies   *pool
	outage    outage
	// producerID is the client id of Send, which needs no session.
	producerID string

	// life ends when Close begins.
	life  context.Context //nolint:containedctx // It is the lifetime of the client, not of a call.
	end   context.CancelFunc
	close func() error

	// subscribing is a lock that one can stop waiting for. It guards groups.
	subscribing chan struct{}
	groups      map[string]*group
}

var _ broker.Broker = (*Broker)(nil)

// New returns a client that connects when it is first used. Its error is
// [broker.ErrRefused]. A nil logger means [slog.Default].
func New(settings config.Broker, logger *slog.Logger) (*Broker, error) {
	if settings.MaxBody < 0 {
		return nil, refused("broker.max_body is negative; give a size such as 64MiB")
	}
	signer, err := newSigner(settings)
	if err != nil {
		return nil, err
	}
	proxies, err := newPool(settings)
	if err != nil {
		return nil, err
	}
	b := &Broker{
		logger:      cmp.Or(logger, slog.Default()),
		namespace:   settings.Namespace,
		maxBody:     cmp.Or(int64(settings.MaxBody), defaultMaxBody),
		signer:      signer,
		proxies:     proxies,
		producerID:  newClientID(),
		subscribing: make(chan struct{}, 1),
		groups:      map[string]*group{},
	}
	b.life, b.end = context.WithCancel(context.Background())
	b.close = sync.OnceValue(b.shutDown)
	return b, nil
}

// Close ends every call, goroutine and connection. Leases stay as they are.
func (b *Broker) Close() error { return b.close() }

func (b *Broker) shutDown() error {
	b.end()
	b.subscribing <- struct{}{}
	defer func() { <-b.subscribing }()
	var closing sync.WaitGroup
	for _, g := range b.groups {
		closing.Go(g.session.Load().close)
	}
	closing.Wait()
	return b.proxies.close()
}

func (b *Broker) closedError() error {
	if b.life.Err() != nil {
		return errClosed
	}
	return nil
}

// untilClosed returns a context that also ends with the client.
func (b *Broker) untilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(b.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// prepare returns the context of one call: signed, and bounded in time.
func (b *Broker) prepare(ctx context.Context, clientID string, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(b.signer.sign(ctx, clientID, time.Now()), timeout)
}

func (b *Broker) resource(name string) *v2.Resource {
	return &v2.Resource{ResourceNamespace: b.namespace, Name: name}
}

// refused makes a [broker.ErrRefused]. The text gives the cause and the fix.
func refused(format string, arguments ...any) error {
	return fmt.Errorf("%w: %w", broker.ErrRefused, fmt.Errorf(format, arguments...))
}

func isRefusal(err error) bool { return errors.Is(err, broker.ErrRefused) }

// pause waits, and reports whether the context is still alive.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
