package worker

import (
	"context"
	"net"
	"strings"
)

// Reroute gives the hosts that end in ".test" to fake, which returns nil for one that is down.
func Reroute(fake func(host string) net.Conn) {
	others := connect
	connect = func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(address)
		if !strings.HasSuffix(host, ".test") {
			return others(ctx, network, address)
		}
		if connection := fake(strings.ToLower(host)); connection != nil {
			return connection, nil
		}
		return nil, errConnectionRefused
	}
}
