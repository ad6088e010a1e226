package config

import (
	"net/netip"
	"strings"
)

func (p *problems) checkAccess(c Config) {
	host, _, ok := splitAddress(c.Listen)
	switch {
	case !ok:
		p.add("listen", "this is not a host and a port", "write an address such as "+DefaultListen)
	case c.Token == "" && !IsLoopback(host):
		p.add("listen", "other machines can reach this address, and there is no token", "set token, or listen on 127.0.0.1")
	}
	p.checkToken("token", c.Token)
	p.checkToken("read_token", c.ReadToken)
	if c.Token == "" {
		for _, key := range setKeys(choice{"read_token", c.ReadToken != ""}, choice{"hosts", len(c.Hosts) > 0}) {
			p.add(key, "there is no token, so every caller may change everything", "set token too")
		}
	} else if c.ReadToken == c.Token {
		p.add("read_token", "this is the same as token, which may change everything", "give it a value of its own")
	}
	for i, name := range c.Hosts {
		if _, err := netip.ParseAddr(name); err != nil && (name == "" || strings.ContainsAny(name, " \t\r\n/@,;:*")) {
			p.add(itemPath("hosts", i), "this is not a host's name", "write one with no scheme or port, such as ops.example.com")
		}
	}
}

func (p *problems) checkToken(path string, token Secret) {
	if strings.ContainsFunc(string(token), func(r rune) bool { return r <= ' ' || r > '~' }) {
		p.add(path, "a token cannot hold spaces, line breaks or non-ASCII text", "remove them")
	}
}

// IsLoopback reports whether a host name or IP address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
