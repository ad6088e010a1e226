package rocketmq_test

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func TestBadSettings(t *testing.T) {
	t.Parallel()
	files, err := rocketmqtest.NewCertificate(t.TempDir())
	require.NoError(t, err)
	one := startMock(t, &mockProxy{}).settings().Endpoints
	for want, settings := range map[string]config.Broker{
		"endpoints is empty":      {},
		"not a host and a port":   endpoints(one[0], "http://"+one[0]),
		"max_body":                {Endpoints: one, MaxBody: -1},
		"secret_key go together":  {Endpoints: one, SecretKey: "s3cret"},
		"security_token holds":    {Endpoints: one, SecurityToken: "s3cret\n"},
		"tls.ca cannot be read":   {Endpoints: one, TLS: &config.TLS{CA: files.CA + ".missing"}},
		"holds no certificate":    {Endpoints: one, TLS: &config.TLS{CA: files.Key}},
		"tls.key go together":     {Endpoints: one, TLS: &config.TLS{Cert: files.Cert}},
		"tls.key cannot be read":  {Endpoints: one, TLS: &config.TLS{Cert: files.Cert, Key: "s3cret"}},
		"not a pair of PEM files": {Endpoints: one, TLS: &config.TLS{Cert: files.CA, Key: files.Key}},
	} {
		_, err := rocketmq.New(settings, nil)
		requireRefused(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	files, err := rocketmqtest.NewCertificate(t.TempDir())
	require.NoError(t, err)
	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	require.NoError(t, err)
	authority, err := os.ReadFile(files.CA)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM(authority))
	start := func(clients tls.ClientAuthType) string {
		secure := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, ClientAuth: clients, ClientCAs: trusted}
		return startMock(t, &mockProxy{options: []grpc.ServerOption{grpc.Creds(credentials.NewTLS(secure))}}).address
	}
	plain, secure, mutual := startMock(t, &mockProxy{}).address, start(tls.NoClientCert), start(tls.RequireAndVerifyClientCert)

	for name, c := range map[string]struct {
		address string
		tls     *config.TLS
		refusal string
	}{
		"verified":              {secure, &config.TLS{CA: files.CA}, ""},
		"verified by name":      {secure, &config.TLS{CA: files.CA, ServerName: "localhost"}, ""},
		"client certificate":    {mutual, &config.TLS{CA: files.CA, Cert: files.Cert, Key: files.Key}, ""},
		"no client certificate": {mutual, &config.TLS{CA: files.CA}, "broker.tls.cert"},
		"untrusted":             {secure, &config.TLS{}, "broker.tls.ca"},
		"wrong name":            {secure, &config.TLS{CA: files.CA, ServerName: "other.test"}, "broker.tls.server_name"},
		"plaintext to TLS":      {secure, nil, "takes only TLS"},
		"TLS to plaintext":      {plain, &config.TLS{CA: files.CA}, "does not speak TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := trySubscribe(t, config.Broker{Endpoints: []string{c.address}, TLS: c.tls}, jobs); c.refusal == "" {
				require.NoError(t, err)
			} else {
				requireRefused(t, err, c.address, c.refusal)
			}
		})
	}
}

func TestOtherServers(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(web.Close)
	webAddress := web.Listener.Addr().String()
	requireRefused(t, trySubscribe(t, endpoints(webAddress), jobs), "HTTP/1")

	// A port mapping does this while the proxy behind it starts.
	hangsUp := serve(t, func(net.Conn) {})
	requirePassing(t, trySubscribe(t, endpoints(hangsUp), jobs))
	requirePassing(t, trySubscribe(t, config.Broker{Endpoints: []string{hangsUp}, TLS: &config.TLS{}}, jobs))
	requirePassing(t, trySubscribe(t, endpoints(webAddress, hangsUp), jobs))
}
