package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/gantry/gantry/config"
)

// guard keeps out callers without the token, and web pages that would use the
// browser of someone who can reach the API.
type guard struct {
	token config.Secret
	// onLoopback is false when the API is open to a network. It then goes by any
	// name, and the settings have a token.
	onLoopback bool
	origins    http.CrossOriginProtection
}

func newGuard(settings config.Config) *guard {
	return &guard{token: settings.Token, onLoopback: namesLoopback(settings.Listen)}
}

func (g *guard) protect(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		// A page can point its own name at 127.0.0.1, but cannot hide that name.
		case g.onLoopback && !namesLoopback(r.Host):
			writeProblem(w, http.StatusForbidden, "the Host header does not name this machine; use 127.0.0.1 or localhost, in a reverse proxy too")
		case g.isCrossSite(r):
			writeProblem(w, http.StatusForbidden, "requests from other sites' pages are refused")
		case r.URL.Path != healthPath && r.URL.Path != readyPath && !g.admits(r.Header.Get("Authorization")):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, `the token is missing or wrong; send it as "Authorization: Bearer TOKEN"`)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

func namesLoopback(hostAndPort string) bool {
	return config.IsLoopback((&url.URL{Host: hostAndPort}).Hostname())
}

// isCrossSite holds reads to the standard library's rule for writes, except
// that a person may follow a link.
func (g *guard) isCrossSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	asWrite := *r
	asWrite.Method = http.MethodPost
	return g.origins.Check(&asWrite) != nil
}

// admits compares digests, so that timing gives away not even the token's length.
func (g *guard) admits(authorization string) bool {
	if g.token == "" {
		return true
	}
	scheme, offered, _ := strings.Cut(authorization, " ")
	want, got := sha256.Sum256([]byte(g.token)), sha256.Sum256([]byte(strings.TrimSpace(offered)))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}
