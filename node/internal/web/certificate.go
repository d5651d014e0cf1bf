package web

// The certificate of a daemon that was given none.

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/durable"
)

const (
	certificateFile = "https.pem"          // with its key
	certificateLife = 800 * 24 * time.Hour // Apple's systems refuse more than 825 days
	renewWithin     = 30 * 24 * time.Hour
)

// selfSigned returns the certificate in dir, and makes one if there is none that
// will last. Browsers remember that one was accepted, so each visitor is warned once.
func selfSigned(dir string, now time.Time) (*tls.Certificate, error) {
	path := filepath.Join(dir, certificateFile)
	certificate, err := tls.LoadX509KeyPair(path, path)
	if err == nil && now.Add(renewWithin).Before(certificate.Leaf.NotAfter) {
		return &certificate, nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be used (%w); delete it, and a new certificate is made", path, err)
	}
	text, err := newCertificate(now)
	if err != nil {
		return nil, err
	}
	if certificate, err = tls.X509KeyPair(text, text); err != nil {
		return nil, err
	}
	return &certificate, durable.WriteFile(path, text)
}

// newCertificate returns a certificate and its key, as PEM. It names only the
// addresses that links use, since anyone may read it.
func newCertificate(now time.Time) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "wlsp2p"},
		NotBefore: now.Add(-24 * time.Hour), NotAfter: now.Add(certificateLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{loopback.AsSlice(), lanAddress().AsSlice()},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), nil
}
