package rocketmqtest

import (
	"errors"
	"io"
	"net"
)

// The ranges lie below the ephemeral ports, so that no outgoing connection
// takes a port while its server restarts.
const (
	firstPort = 21000
	lastPort  = 31000
	rangeSize = 50
)

// claimPorts finds a free range. A server takes seconds to bind its ports, so
// a listener on the range's last port keeps other test processes off it.
func claimPorts() (first int, claim io.Closer, err error) {
	for first = firstPort; first < lastPort; first += rangeSize {
		last := first + rangeSize - 1
		claim, err := net.Listen("tcp", loopback(last))
		if err != nil {
			continue
		}
		if allFree(first, last) {
			return first, claim, nil
		}
		_ = claim.Close()
	}
	return 0, nil, errors.New("no free range of ports")
}

func allFree(from, until int) bool {
	for port := from; port < until; port++ {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}
