package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSetupSaysWhatItLacks(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ReadHeaderTimeout = 1 // It hangs up at once.
	server.Start()
	defer server.Close()
	for _, c := range []struct {
		settings, want string
		status         int
	}{
		{`slots: 1`, `nothing to set up`, exitSuccess},
		{`broker: {endpoints: ["HERE"]}`, `broker.nameservers: .*list them`, exitUsage},
		{`broker: {endpoints: ["HERE"], nameservers: ["HERE"]}`, `no name server answers .*broker.nameservers`, exitFailure},
		{`broker: {endpoints: ["HERE"], nameservers: ["HERE"], tls: {}, access_key: a, secret_key: b, security_token: c}`, `security_token in plaintext`, exitUsage},
	} {
		ended := invoke("", "setup", "-c", writeFile(t, "a.yaml", strings.ReplaceAll(c.settings, "HERE", server.Listener.Addr().String())))
		assert.Equal(t, c.status, ended.status, c.settings)
		assert.Regexp(t, c.want, ended.stdout+ended.stderr)
	}
}
