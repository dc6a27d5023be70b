package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
)

// useEllipticKey issues the certificate that MySQL has made for itself again, with a key that makes
// each handshake far cheaper than RSA does. Its authority, names and dates stay.
func useEllipticKey(dataDir string) error {
	file := func(name string) string { return filepath.Join(dataDir, name+".pem") }
	authority, err := tls.LoadX509KeyPair(file("ca"), file("ca-key"))
	if err != nil {
		return err
	}
	server, err := tls.LoadX509KeyPair(file("server-cert"), file("server-key"))
	if err != nil {
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	signed, err := x509.CreateCertificate(rand.Reader, server.Leaf, authority.Leaf, &key.PublicKey, authority.PrivateKey)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(file("server-cert"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600),
		os.WriteFile(file("server-key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}
