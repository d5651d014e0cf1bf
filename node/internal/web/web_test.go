package web

import (
	"bytes"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/browser"
)

func TestTheLikeliestAddress(t *testing.T) {
	on := func(name, ip string, flags net.Flags, routed bool) candidate {
		return candidate{netip.MustParseAddr(ip), net.Interface{Name: name, Flags: flags}, routed}
	}
	const up = net.FlagRunning
	lo, wifi := on("lo", "127.0.0.1", up, false), on("wlan0", "192.168.1.7", up, false)
	for name, c := range map[string]struct {
		candidates []candidate
		want       string
	}{
		"offline":         {[]candidate{lo, on("eth0", "10.0.0.2", 0, false), on("eth1", "169.254.3.3", up, false)}, "127.0.0.1"},
		"with containers": {[]candidate{lo, on("docker0", "172.17.0.1", up, false), wifi}, "192.168.1.7"},
		"behind a VPN":    {[]candidate{on("tun0", "10.8.0.2", up|net.FlagPointToPoint, true), wifi}, "192.168.1.7"},
		"on two networks": {[]candidate{wifi, on("eth0", "198.51.100.4", up, true)}, "198.51.100.4"},
		"with IPv6":       {[]candidate{on("wlan0", "fd00::7", up, false), wifi}, "192.168.1.7"},
		"with IPv6 alone": {[]candidate{on("wlan0", "fe80::7", up, false), on("wlan0", "fd00::7", up, false)}, "fd00::7"},
	} {
		if got := likeliest(c.candidates).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// listenerAt is a listener in name only.
type listenerAt struct {
	net.Listener
	address string
}

func (l listenerAt) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(l.address))
}

func TestWhereLinksLead(t *testing.T) {
	for _, c := range []struct{ http, https, public, origin, offered, secured string }{
		{"10.0.0.2:80", "", "", "http://10.0.0.2:80", "", "http://10.0.0.2:80"},
		{"10.0.0.2:80", "[::]:443", "", "http://10.0.0.2:80", ":443", "https://10.0.0.2:443"},
		{"[fd00::2]:80", "[::]:443", "", "http://[fd00::2]:80", ":443", "https://[fd00::2]:443"},
		{"10.0.0.2:80", "127.0.0.1:443", "", "http://10.0.0.2:80", "", "http://10.0.0.2:80"},
		{"127.0.0.1:80", "10.0.0.2:443", "", "https://10.0.0.2:443", "https://10.0.0.2:443", "https://10.0.0.2:443"},
		{"10.0.0.2:80", "[::]:443", "http://m.test", "http://m.test", ":443", "https://m.test:443"},
		{"10.0.0.2:80", "", "https://m.test", "https://m.test", "https://m.test", "https://m.test"},
	} {
		n := &Server{http: listenerAt{address: c.http}}
		if n.config.PublicURL = c.public; c.https != "" {
			n.https = listenerAt{address: c.https}
		}
		secured, _ := n.Secured(n.Origin() + "/#x")
		if want := (browser.Site{HTTPS: c.offered, SelfSigned: c.https != ""}); n.Origin() != c.origin || n.site() != want || secured != c.secured+"/#x" {
			t.Errorf("%v: got %s, %+v and %s", c, n.Origin(), n.site(), secured)
		}
	}
}

func TestTheCertificateIsKeptUntilNearItsEnd(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	at := func(when time.Time) []byte {
		certificate, err := selfSigned(dir, when)
		if err != nil {
			t.Fatal(err)
		}
		return certificate.Certificate[0]
	}
	first := at(now)
	if !bytes.Equal(first, at(now.Add(certificateLife/2))) {
		t.Error("a good certificate was replaced")
	}
	if bytes.Equal(first, at(now.Add(certificateLife-time.Hour))) {
		t.Error("a certificate was kept to its last hour")
	}
	if err := os.WriteFile(filepath.Join(dir, certificateFile), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := selfSigned(dir, now); err == nil || !strings.Contains(err.Error(), "delete it") {
		t.Errorf("with a damaged file: got %v", err)
	}
}

func TestATakenPortGivesWayToAnother(t *testing.T) {
	var last uint16
	first, err := listenAt("127.0.0.1:0", &last)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	second, err := listenAt("127.0.0.1:0", &last)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	if last == addressOf(first).Port() || last != addressOf(second).Port() {
		t.Errorf("after %s, port %d is remembered", first.Addr(), last)
	}
}
