package config

import (
	"cmp"
	"net/url"
	"strings"
)

// HostMatches reports whether an entry of [Input.AllowHosts] covers a URL. An
// entry with no scheme or no port covers them all.
func HostMatches(entry string, address *url.URL) bool {
	allowed, ok := parseHostEntry(entry)
	if !ok || (allowed.Scheme != "" && allowed.Scheme != address.Scheme) || (allowed.Port() != "" && allowed.Port() != PortOf(address)) {
		return false
	}
	pattern, host := strings.ToLower(allowed.Hostname()), strings.ToLower(address.Hostname())
	// The zone of an IPv6 address is free text, which could end like a domain.
	if domain, wild := strings.CutPrefix(pattern, "*"); wild && !strings.ContainsAny(host, ":%") {
		return strings.HasSuffix(host, domain)
	}
	return pattern == host
}

// PortOf returns a URL's port, or that of its scheme.
func PortOf(address *url.URL) string {
	if address.Scheme == "https" {
		return cmp.Or(address.Port(), "443")
	}
	return cmp.Or(address.Port(), "80")
}

func parseHostEntry(entry string) (*url.URL, bool) {
	if !strings.Contains(entry, "://") {
		entry = "//" + entry
	}
	allowed, err := url.Parse(strings.TrimSuffix(entry, "/"))
	if err != nil {
		return nil, false
	}
	host := strings.TrimPrefix(allowed.Hostname(), "*.")
	bare := allowed.User == nil && allowed.Path == "" && allowed.RawQuery == "" && allowed.Fragment == ""
	return allowed, bare && host != "" && !strings.ContainsAny(host, "*,;") && (allowed.Scheme == "" || allowed.Scheme == "http" || allowed.Scheme == "https")
}
