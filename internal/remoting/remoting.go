// Package remoting makes calls in RocketMQ's classic protocol, one at a time.
package remoting

import (
	"context"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // RocketMQ signs with HMAC-SHA1.
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"
)

// Fields are the named values of a request or an answer.
type Fields map[string]string

// Client says how to call. Without an AccessKey it does not sign.
type Client struct {
	AccessKey, SecretKey, SecurityToken string
	// Timeout limits a dial, and each call.
	Timeout time.Duration
}

// Conn is a connection for one goroutine. After an error that is not an
// [*Error], it is closed.
type Conn struct {
	client Client
	socket net.Conn
	calls  int
}

// Error is a server's answer of anything but success.
type Error struct {
	Status Status
	Remark string
	Fields Fields
}

func (e *Error) Error() string { return fmt.Sprintf("code %d: %.300s", e.Status, e.Remark) }

// Is makes errors.Is(err, status) work.
func (e *Error) Is(target error) bool { return target == e.Status }

// Dial connects to a name server or a broker.
func (c Client) Dial(ctx context.Context, address string) (*Conn, error) {
	socket, err := (&net.Dialer{Timeout: c.Timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &Conn{client: c, socket: socket}, nil
}

// Call makes one call on a connection of its own.
func (c Client) Call(ctx context.Context, address string, request Request) (Answer, error) {
	conn, err := c.Dial(ctx, address)
	if err != nil {
		return Answer{}, err
	}
	defer conn.Close()
	return conn.Call(ctx, request)
}

// Close hangs up. Every call has had its answer, so nothing can be lost.
func (c *Conn) Close() { _ = c.socket.Close() }

// Call sends the request and waits for its answer.
func (c *Conn) Call(ctx context.Context, request Request) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, c.client.Timeout)
	defer cancel()
	defer context.AfterFunc(ctx, c.Close)()

	head, body, err := c.exchange(request)
	switch {
	case err != nil && ctx.Err() != nil:
		return Answer{}, fmt.Errorf("no answer: %w", ctx.Err())
	case err != nil:
		c.Close()
		return Answer{}, err
	case head.Code != 0:
		return Answer{}, &Error{Status(head.Code), c.client.hide(head.Remark), head.Fields}
	}
	return Answer{head.Fields, body}, nil
}

func (c *Conn) exchange(request Request) (header, []byte, error) {
	c.calls++
	// Older versions get answers in older forms; 453 is 5.3.0 or later.
	sent := header{Code: int(request.Code), Language: "GO", Version: 453, Opaque: c.calls, Fields: c.client.sign(request)}
	if err := writeFrame(c.socket, sent, request.Body); err != nil {
		return header{}, nil, err
	}
	for {
		// A broker may also send requests of its own.
		if head, body, err := readFrame(c.socket); err != nil || head.Flag&flagAnswer != 0 && head.Opaque == sent.Opaque {
			return head, body, err
		}
	}
}

func (c Client) sign(request Request) Fields {
	if c.AccessKey == "" {
		return request.Fields
	}
	all := Fields{"AccessKey": c.AccessKey}
	if c.SecurityToken != "" {
		all["SecurityToken"] = c.SecurityToken
	}
	maps.Copy(all, request.Fields)
	mac := hmac.New(sha1.New, []byte(c.SecretKey))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		mac.Write([]byte(all[name]))
	}
	mac.Write(request.Body)
	all["Signature"] = base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return all
}

// hide takes the secrets out of a server's text, in case it quotes them.
func (c Client) hide(text string) string {
	for _, secret := range []string{c.SecretKey, c.SecurityToken} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}
