package rocketmq

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

const connectTimeout = 5 * time.Second

// proxy is the connection to one configured endpoint. The addresses in routes
// are never dialled: behind a port mapping they are wrong.
type proxy struct {
	v2.MessagingServiceClient
	address     string
	accessPoint *v2.Endpoints
	tls         *tls.Config
	conn        *grpc.ClientConn
	// dialError is the outcome of the last dial, which gRPC gives only as text.
	dialError atomic.Pointer[error]
	diagnosis atomic.Pointer[diagnosis]
	// priorityTopics holds the names of the topics that it has called PRIORITY topics.
	priorityTopics sync.Map
}

type diagnosis struct {
	err error
	at  time.Time
}

func newProxy(address string, secure *tls.Config) (*proxy, error) {
	host, portText, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || host == "" || port == 0 {
		return nil, refused("endpoint %q is not a host and a port; write it with no scheme, such as 127.0.0.1:8081", address)
	}
	p := &proxy{
		address:     address,
		accessPoint: &v2.Endpoints{Scheme: schemeOf(host), Addresses: []*v2.Address{{Host: host, Port: int32(port)}}},
	}
	transport := insecure.NewCredentials()
	if secure != nil {
		p.tls = secure.Clone()
		p.tls.ServerName = cmp.Or(secure.ServerName, host)
		transport = credentials.NewTLS(secure)
	}
	// With passthrough the name is looked up at each dial, so a proxy that moves is found at once.
	target := url.URL{Scheme: "passthrough", Path: "/" + address}
	conn, err := grpc.NewClient(target.String(),
		grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(p.dial),
		grpc.WithIdleTimeout(0),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: connectTimeout,
		}),
		// The proxy hangs up on frequent pings. Heartbeats come more often than
		// this, so only a connection that has gone silent is pinged.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: callTimeout}),
		// Fixed windows take the largest body in one flight, and spare the pings that would size them.
		grpc.WithStaticStreamWindowSize(8<<20),
		grpc.WithStaticConnWindowSize(32<<20),
		grpc.WithReadBufferSize(256<<10),
		// A limit here would fail a whole batch for one message, and do so at each redelivery.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	if err != nil {
		return nil, refused("endpoint %q: %w", address, err)
	}
	p.conn, p.MessagingServiceClient = conn, v2.NewMessagingServiceClient(conn)
	return p, nil
}

func schemeOf(host string) v2.AddressScheme {
	switch ip, err := netip.ParseAddr(host); {
	case err != nil:
		return v2.AddressScheme_DOMAIN_NAME
	case ip.Is4():
		return v2.AddressScheme_IPv4
	default:
		return v2.AddressScheme_IPv6
	}
}

func (p *proxy) dial(ctx context.Context, _ string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.address)
	p.dialError.Store(&err)
	return conn, err
}

func (p *proxy) ready() bool { return p.conn.GetState() == connectivity.Ready }

// connect waits until the connection is up, or says why it failed. After a
// failure it answers at once, while gRPC keeps dialling in the background.
func (p *proxy) connect(ctx context.Context) error {
	for {
		state := p.conn.GetState()
		switch state {
		case connectivity.Ready:
			return nil
		case connectivity.Shutdown:
			return errClosed
		case connectivity.TransientFailure:
			return p.whyDown(ctx)
		case connectivity.Idle:
			p.conn.Connect()
		case connectivity.Connecting:
		}
		if !p.conn.WaitForStateChange(ctx, state) {
			return ctx.Err()
		}
	}
}

func (p *proxy) whyDown(ctx context.Context) error {
	if err := p.dialError.Load(); err != nil && *err != nil {
		// Not wrapped: a dial's time-out must not pass for the end of the caller's context.
		return fmt.Errorf("the proxy at %s cannot be reached: %s", p.address, (*err).Error())
	}
	if last := p.diagnosis.Load(); last != nil && time.Since(last.at) < time.Second {
		return last.err
	}
	err := diagnose(ctx, p.address, p.tls)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = errors.New("the proxy at " + p.address + " takes connections but is not ready")
	}
	p.diagnosis.Store(&diagnosis{err, time.Now()})
	return err
}
