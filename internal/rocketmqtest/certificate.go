package rocketmqtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificate names the PEM files of an authority, and of a certificate for
// 127.0.0.1 and localhost that it signed. Servers and clients can both use it.
type Certificate struct {
	CA, Cert, Key string
}

// NewCertificate makes a new authority and certificate in dir.
func NewCertificate(dir string) (Certificate, error) {
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "rocketmqtest authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, NotBefore: from, NotAfter: until,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	authorityKey, authorityErr := rsa.GenerateKey(rand.Reader, 2048)
	leafKey, leafErr := rsa.GenerateKey(rand.Reader, 2048)
	if err := errors.Join(authorityErr, leafErr); err != nil {
		return Certificate{}, err
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, authority, leafKey.Public(), authorityKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(leafKey)
	if err := errors.Join(authorityErr, leafErr, keyErr); err != nil {
		return Certificate{}, err
	}
	files := Certificate{CA: filepath.Join(dir, "ca.pem"), Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	return files, errors.Join(
		writePEM(files.CA, "CERTIFICATE", authorityDER),
		writePEM(files.Cert, "CERTIFICATE", leafDER),
		writePEM(files.Key, "PRIVATE KEY", keyDER),
	)
}

func writePEM(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}
