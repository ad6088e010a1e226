package rocketmq

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/protobuf/types/known/durationpb"
)

// goodbyeTimeout allows for a busy proxy. Without the goodbye it lists the client
// for two more minutes, during which a seek is refused.
const goodbyeTimeout = 2 * time.Second

// link is one Telemetry stream. The proxy serves Receive only to a client id
// that has sent its settings that way, and forgets them when it restarts.
type link struct {
	broker      *Broker
	proxy       *proxy
	clientID    string
	group       *v2.Resource
	maxAttempts int
	fifo        atomic.Bool

	// alive ends when the link is of no more use, and its cause says why.
	alive    context.Context //nolint:containedctx // It is the lifetime of the stream, not of a call.
	drop     context.CancelCauseFunc
	watchers sync.WaitGroup
	// beating keeps a heartbeat from landing after the goodbye, which would list the client again.
	beating sync.Mutex
}

// register opens a link on the first proxy that answers.
func (b *Broker) register(ctx context.Context, clientID, group string, topics filters) (*link, error) {
	for tries := 1; ; tries++ {
		chosen, err := b.proxies.pick(ctx)
		if err != nil {
			return nil, err
		}
		l := &link{broker: b, proxy: chosen, clientID: clientID, group: b.resource(group)}
		l.alive, l.drop = context.WithCancelCause(context.WithoutCancel(ctx))
		if err = l.open(ctx, topics); err == nil {
			return l, nil
		}
		if faultOf(err) != proxyAway {
			l.close()
			return nil, err
		}
		l.drop(err)
		b.proxies.demote(chosen)
		if tries == len(b.proxies.proxies) {
			return nil, err
		}
	}
}

func (l *link) open(ctx context.Context, topics filters) error {
	// The stream outlives this call, so only the wait for the reply is bounded.
	wait, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	keep := context.AfterFunc(wait, func() { l.drop(wait.Err()) })
	stream, reply, err := l.exchangeSettings(topics)
	if !keep() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return &callError{fault: proxyAway, code: "Telemetry", text: "the proxy at " + l.proxy.address + " did not answer"}
	}
	if err != nil {
		return err
	}
	l.fifo.Store(reply.GetSubscription().GetFifo())
	l.maxAttempts = max(0, int(reply.GetBackoffPolicy().GetMaxAttempts()))
	l.watchers.Go(func() { l.drop(awaitEnd(stream)) })
	l.watchers.Go(func() {
		// A proxy that is stopping takes no new calls, but waits for this stream to end.
		l.proxy.conn.WaitForStateChange(l.alive, connectivity.Ready)
		l.drop(errors.New("the connection to " + l.proxy.address + " has ended"))
	})
	return nil
}

func (l *link) exchangeSettings(topics filters) (v2.MessagingService_TelemetryClient, *v2.Settings, error) {
	stream, err := l.proxy.Telemetry(l.broker.signer.sign(l.alive, l.clientID, time.Now()))
	if err != nil {
		return nil, nil, check(nil, err)
	}
	// If this fails, Recv has the reason.
	_ = stream.Send(&v2.TelemetryCommand{Command: &v2.TelemetryCommand_Settings{Settings: l.settings(topics)}})
	for {
		command, err := stream.Recv()
		if err != nil || command.GetStatus() != nil {
			if err := check(command.GetStatus(), err); err != nil {
				return nil, nil, err
			}
		}
		if reply := command.GetSettings(); reply != nil {
			return stream, reply, nil
		}
	}
}

func (l *link) settings(topics filters) *v2.Settings {
	subscription := &v2.Subscription{Group: l.group, LongPollingTimeout: durationpb.New(pollTime)}
	for topic, filter := range topics {
		subscription.Subscriptions = append(subscription.Subscriptions,
			&v2.SubscriptionEntry{Topic: l.broker.resource(topic), Expression: filter.expression()})
	}
	return &v2.Settings{
		ClientType:     v2.ClientType_SIMPLE_CONSUMER.Enum(),
		AccessPoint:    l.proxy.accessPoint,
		RequestTimeout: durationpb.New(callTimeout),
		PubSub:         &v2.Settings_Subscription{Subscription: subscription},
		UserAgent:      &v2.UA{Language: v2.Language_GOLANG, Version: sdkVersion, Platform: runtime.GOOS},
	}
}

// awaitEnd ignores requests for stack traces and test runs: those are not the server's to ask.
func awaitEnd(stream v2.MessagingService_TelemetryClient) error {
	for {
		command, err := stream.Recv()
		if err != nil {
			return check(nil, err)
		}
		if command.GetReconnectEndpointsCommand() != nil {
			return errors.New("the proxy asked for a new session")
		}
	}
}

func (l *link) heartbeat() error {
	l.beating.Lock()
	defer l.beating.Unlock()
	ctx, cancel := l.broker.prepare(l.alive, l.clientID, callTimeout)
	defer cancel()
	answer, err := l.proxy.Heartbeat(ctx, &v2.HeartbeatRequest{Group: l.group, ClientType: v2.ClientType_SIMPLE_CONSUMER})
	return check(answer.GetStatus(), err)
}

// close takes the client off the proxy's list, if the link still works.
func (l *link) close() {
	ctx, cancel := l.broker.prepare(l.alive, l.clientID, goodbyeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { l.drop(errClosed) })() // That ends a heartbeat that hangs.
	l.beating.Lock()
	defer l.beating.Unlock()
	if l.alive.Err() == nil {
		_, _ = l.proxy.NotifyClientTermination(ctx, &v2.NotifyClientTerminationRequest{Group: l.group})
	}
	l.drop(errClosed)
	l.watchers.Wait()
}
