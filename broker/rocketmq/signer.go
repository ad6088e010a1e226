package rocketmq

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // RocketMQ signs with HMAC-SHA1.
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc/metadata"

	"github.com/gantry/gantry/config"
)

// sdkVersion is the SDK release whose protocol this package speaks. The proxy
// picks some error codes by it.
const sdkVersion = "5.1.4"

// signer writes the headers that every call carries.
type signer struct {
	namespace, accessKey string
	secretKey, token     config.Secret
}

func newSigner(settings config.Broker) (signer, error) {
	s := signer{settings.Namespace, settings.AccessKey, settings.SecretKey, settings.SecurityToken}
	if (s.accessKey == "") != (s.secretKey == "") {
		return signer{}, refused("broker.access_key and broker.secret_key go together; set both or neither")
	}
	for name, value := range map[string]string{"namespace": s.namespace, "access_key": s.accessKey, "security_token": string(s.token)} {
		if strings.ContainsFunc(value, unfitForHeader) {
			return signer{}, refused("broker.%s holds a character that is not printable ASCII, such as a final newline; remove it", name)
		}
	}
	return s, nil
}

func (s signer) sign(ctx context.Context, clientID string, now time.Time) context.Context {
	stamp := now.UTC().Format("20060102T150405Z")
	pairs := append(make([]string, 0, 18),
		"x-mq-language", "GO",
		"x-mq-protocol", "v2",
		"x-mq-client-version", sdkVersion,
		"x-mq-client-id", clientID,
		"x-mq-request-id", uuid.NewString(),
		"x-mq-date-time", stamp,
	)
	if s.namespace != "" {
		pairs = append(pairs, "x-mq-namespace", s.namespace)
	}
	if s.token != "" {
		pairs = append(pairs, "x-mq-session-token", string(s.token))
	}
	if s.accessKey != "" {
		mac := hmac.New(sha1.New, []byte(s.secretKey))
		mac.Write([]byte(stamp))
		pairs = append(pairs, "authorization", fmt.Sprintf(
			"MQv2-HMAC-SHA1 Credential=%s, SignedHeaders=x-mq-date-time, Signature=%X", s.accessKey, mac.Sum(nil)))
	}
	// This replaces the caller's own gRPC headers, which are not meant for RocketMQ.
	return metadata.NewOutgoingContext(ctx, metadata.Pairs(pairs...))
}

// hide takes the secrets out of a server's text, in case it quotes them.
func (s signer) hide(text string) string {
	for _, secret := range []config.Secret{s.secretKey, s.token} {
		if secret != "" {
			text = strings.ReplaceAll(text, string(secret), secret.String())
		}
	}
	return text
}

// newClientID tells an operator which process a connection belongs to.
func newClientID() string {
	host, _ := os.Hostname()
	if strings.ContainsFunc(host, unfitForHeader) {
		host = ""
	}
	return fmt.Sprintf("%s@%d@gantry@%s", host, os.Getpid(), rand.Text()[:12])
}

func unfitForHeader(r rune) bool { return r < ' ' || r > '~' }
