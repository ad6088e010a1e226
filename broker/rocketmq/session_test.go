package rocketmq_test

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
)

func requireReceives(t *testing.T, consumer broker.Consumer, within time.Duration) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := consumer.Receive(ctx, "a", 1)
		require.NoError(c, err)
	}, within, 10*time.Millisecond)
}

func TestReconnectsWhenTheProxyReturns(t *testing.T) {
	t.Parallel()
	m := &mockProxy{}
	consumer := mockConsumer(t, m)
	m.server.Stop()
	// These take seconds, so the waits between dials reach their longest.
	for range 3 {
		_, err := consumer.Receive(t.Context(), "a", 1)
		requirePassing(t, err)
	}
	startMock(t, &mockProxy{address: m.address})
	requireReceives(t, consumer, 2*time.Second)
}

func TestRegistersAgainWhenForgotten(t *testing.T) {
	t.Parallel()
	m := &mockProxy{}
	consumer := mockConsumer(t, m)
	m.clients.Clear()
	requireReceives(t, consumer, 2*time.Second)
}

func TestFailsOverToTheNextProxy(t *testing.T) {
	t.Parallel()
	down, first, second := startMock(t, &mockProxy{}), startMock(t, &mockProxy{}), startMock(t, &mockProxy{})
	down.server.Stop()
	client := connect(t, endpoints(down.address, first.address, second.address))
	consumer := subscribe(t, client, jobs)
	if len(first.registered()) == 0 { // On a busy machine the second can win the race.
		first, second = second, first
	}

	// This returns only once the client has let go of its stream.
	first.server.GracefulStop()
	requireReceives(t, consumer, 2*time.Second)
	assert.Len(t, second.registered(), 1)
	_, err := client.Send(t.Context(), job)
	require.NoError(t, err)
}

func TestLeavesASilentProxy(t *testing.T) {
	t.Parallel()
	var silent atomic.Bool
	first, second := startMock(t, &mockProxy{}), startMock(t, &mockProxy{})
	consumer := subscribe(t, connect(t, endpoints(relay(t, first.address, &silent), second.address)), jobs)
	silent.Store(true)
	requireReceives(t, consumer, 15*time.Second)
	assert.Len(t, second.registered(), 1)
}

func TestHeartbeatsAndRouteRefresh(t *testing.T) {
	t.Parallel()
	var route atomic.Pointer[v2.QueryRouteResponse]
	route.Store(routeTo("a"))
	m := &mockProxy{route: func(string) *v2.QueryRouteResponse { return route.Load() }}
	consumer := mockConsumer(t, m)
	route.Store(routeTo("a", "b"))
	require.Eventually(t, func() bool { return len(consumer.Sources()) == 2 && m.heartbeats.Load() > 0 }, 15*time.Second, 20*time.Millisecond)
}

func TestCloseEndsAnOpenPoll(t *testing.T) {
	t.Parallel()
	polling := make(chan struct{})
	client := connect(t, startMock(t, &mockProxy{receive: func(_ *v2.ReceiveMessageRequest, stream receiveStream) error {
		close(polling)
		<-stream.Context().Done()
		return nil
	}}).settings())
	consumer := subscribe(t, client, jobs)
	go func() { <-polling; assert.NoError(t, client.Close()) }()
	_, err := consumer.Receive(t.Context(), "a", 1)
	require.ErrorContains(t, err, "closed")
}

// relay forwards to the target until silent is set. Then it drops every byte but hangs up on nobody.
func relay(t *testing.T, target string, silent *atomic.Bool) string {
	return serve(t, func(client net.Conn) {
		server, err := net.Dial("tcp", target)
		if !assert.NoError(t, err) {
			return
		}
		var back sync.WaitGroup
		back.Go(func() { _, _ = io.Copy(lossy{client, silent}, server) })
		_, _ = io.Copy(lossy{server, silent}, client)
		_ = server.Close()
		back.Wait()
	})
}

type lossy struct {
	to     io.Writer
	silent *atomic.Bool
}

func (l lossy) Write(data []byte) (int, error) {
	if l.silent.Load() {
		return len(data), nil
	}
	return l.to.Write(data)
}

// serve handles each connection to a new address, and then closes it.
func serve(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { handle(conn); _ = conn.Close() })
		}
	})
	return listener.Addr().String()
}
