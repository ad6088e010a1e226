package rocketmq

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/gantry/gantry/config"
)

// loadTLS reads the files that the settings name. Nil means plaintext.
func loadTLS(settings *config.TLS) (*tls.Config, error) {
	if settings == nil {
		return nil, nil
	}
	loaded := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: settings.ServerName, NextProtos: []string{"h2"}}
	if settings.CA != "" {
		authorities, err := os.ReadFile(settings.CA)
		if err != nil {
			return nil, refused("broker.tls.ca cannot be read: %w", err)
		}
		loaded.RootCAs = x509.NewCertPool()
		if !loaded.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, refused("broker.tls.ca: %s holds no certificate; give a PEM file", settings.CA)
		}
	}
	if (settings.Cert == "") != (settings.Key == "") {
		return nil, refused("broker.tls.cert and broker.tls.key go together; set both or neither")
	}
	if settings.Cert != "" {
		// The path stays out of the error, in case it is the key itself by mistake.
		key, err := os.ReadFile(settings.Key)
		if err != nil {
			return nil, refused("broker.tls.key cannot be read; give the path of a PEM file that this user may read")
		}
		certificate, err := os.ReadFile(settings.Cert)
		if err != nil {
			return nil, refused("broker.tls.cert cannot be read: %w", err)
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, refused("broker.tls.cert and broker.tls.key are not a pair of PEM files: %w", err)
		}
		loaded.Certificates = []tls.Certificate{pair}
	}
	return loaded, nil
}
