package rocketmq

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

const (
	probeTimeout = time.Second
	// http2Greeting is the client's preface and an empty SETTINGS frame.
	http2Greeting = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	// classicQuestion asks for the list of brokers. Any answer will do, even "not supported".
	classicQuestion = `{"code":106,"language":"GO"}`
	// answerSize covers an HTTP/2 frame header, and the start of a classic one.
	answerSize = 9
)

// diagnose finds out why an address takes connections but no gRPC calls. It
// returns a refusal, or nil if it sees no mistake in the settings. It sends no
// credentials.
func diagnose(ctx context.Context, address string, secure *tls.Config) error {
	answer, err := exchange(ctx, address, secure, []byte(http2Greeting))
	if isHTTP2(answer) {
		return nil
	}
	// This comes before TLS, because those ports take TLS too.
	if speaksClassic(ctx, address) {
		return refused("%s speaks RocketMQ's classic protocol, so it is a name server or a broker; "+
			"put the proxy's gRPC address (port 8081 by default) in broker.endpoints", address)
	}
	if bytes.HasPrefix(answer, []byte("HTTP/1.")) {
		return refused("%s is an HTTP/1 server; put the proxy's gRPC address (port 8081 by default) in broker.endpoints", address)
	}
	if secure != nil {
		if mistake := explainHandshake(address, err); mistake != nil {
			return mistake
		}
	}
	return checkOtherTransport(ctx, address, secure)
}

func explainHandshake(address string, err error) error {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return refused("the TLS certificate of %s is for another name (%w); set broker.tls.server_name to a name in it", address, err)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return refused("the TLS certificate of %s is not trusted (%w); set broker.tls.ca to the authority that signed it", address, err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return refused("the TLS certificate of %s is not valid (%w); give the proxy a valid one, or correct broker.tls", address, err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return plaintextOnly(address)
	}
	if isAlert(err) {
		return refused("%s rejected the TLS handshake (%w); if it wants a client certificate, set broker.tls.cert and broker.tls.key", address, err)
	}
	return nil
}

// checkOtherTransport tries TLS in place of plaintext, or the reverse.
func checkOtherTransport(ctx context.Context, address string, secure *tls.Config) error {
	var other *tls.Config
	mistake := plaintextOnly(address)
	if secure == nil {
		host, _, _ := net.SplitHostPort(address)
		other = &tls.Config{MinVersion: tls.VersionTLS12, ServerName: host, NextProtos: []string{"h2"}}
		mistake = refused("%s takes only TLS; set broker.tls", address)
	}
	answer, err := exchange(ctx, address, other, []byte(http2Greeting))
	_, showedCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if !isHTTP2(answer) && !showedCertificate && !isAlert(err) {
		return nil
	}
	// A proxy takes both by default, and may have come up since the first try.
	if answer, _ = exchange(ctx, address, secure, []byte(http2Greeting)); isHTTP2(answer) {
		return nil
	}
	return mistake
}

func plaintextOnly(address string) error {
	return refused("%s does not speak TLS; turn TLS on at the proxy, or remove broker.tls", address)
}

func speaksClassic(ctx context.Context, address string) bool {
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(classicQuestion)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(classicQuestion)))
	answer, err := exchange(ctx, address, nil, append(frame, classicQuestion...))
	// The lengths of the frame and of its header, and then the header in JSON.
	return err == nil && binary.BigEndian.Uint32(answer) > binary.BigEndian.Uint32(answer[4:]) && answer[8] == '{'
}

// isHTTP2 recognises the SETTINGS frame with which every HTTP/2 server begins.
func isHTTP2(answer []byte) bool {
	return len(answer) == answerSize && string(answer[3:]) == "\x04\x00\x00\x00\x00\x00"
}

// isAlert recognises a TLS peer's objection, which has no exported type.
func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

// exchange sends the request on a new connection and reads the answer's start.
func exchange(ctx context.Context, address string, secure *tls.Config, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	conn := socket
	if secure != nil {
		client := tls.Client(socket, secure)
		if err := client.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		conn = client
	}
	// If the peer has hung up, the read says why.
	_, _ = conn.Write(request)
	answer := make([]byte, answerSize)
	size, err := io.ReadFull(conn, answer)
	return answer[:size], err
}
