package connectortest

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
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Certificate returns one that is its own CA, for the server at an address and
// for its clients, and the files that hold it and its key.
func Certificate(t *testing.T, addr string) (spec topology.TLS, certFile, keyFile string) {
	t.Helper()
	host, _, err := net.SplitHostPort(addr)
	Must(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, IPAddresses: []net.IP{net.ParseIP(host)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)

	save := func(kind string, der []byte) (text, path string) {
		data, path := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), filepath.Join(t.TempDir(), "pem")
		Must(t, os.WriteFile(path, data, 0o600))
		return string(data), path
	}
	spec.Cert, certFile = save("CERTIFICATE", certDER)
	spec.Key, keyFile = save("PRIVATE KEY", keyDER)
	spec.CA = spec.Cert
	return spec, certFile, keyFile
}
