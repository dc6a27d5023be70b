package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificates are the PEM files of a private authority, a server on 127.0.0.1, and a client.
type Certificates struct{ CA, ServerCert, ServerKey, ClientCert, ClientKey string }

// NewCertificates makes an authority that lasts as long as the test. Servers that run as another user can read its files.
func NewCertificates(t T) Certificates {
	t.Helper()
	dir, err := os.MkdirTemp("", "replicant-certificates")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	Must(t, os.Chmod(dir, 0o755))
	save := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name+".pem")
		Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o644))
		return path
	}
	authority := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	var authorityKey *ecdsa.PrivateKey
	issue := func(name string, c *x509.Certificate) (certPath, keyPath string) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		Must(t, err)
		if c == authority {
			authorityKey = key
		}
		c.Subject, c.NotBefore, c.NotAfter = pkix.Name{CommonName: name}, time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		signed, err := x509.CreateCertificate(rand.Reader, c, authority, &key.PublicKey, authorityKey)
		Must(t, err)
		private, err := x509.MarshalPKCS8PrivateKey(key)
		Must(t, err)
		return save(name, "CERTIFICATE", signed), save(name+"-key", "PRIVATE KEY", private)
	}
	both := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	var c Certificates
	c.CA, _ = issue("authority", authority)
	c.ServerCert, c.ServerKey = issue("server", &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(Host)}, ExtKeyUsage: both})
	c.ClientCert, c.ClientKey = issue("client", &x509.Certificate{ExtKeyUsage: both})
	return c
}
