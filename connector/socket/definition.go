// Package socket reads and writes records over plain UDP, TCP and TLS, as syslog does.
//
// A datagram is one message. A stream is divided at line breaks, or for syslog also by counts. Neither
// protocol says that a message was stored, so what is under way at a fault may be lost.
package socket

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const formatSyslog = "syslog"

// Definitions returns the source that listens, the source that dials, and the sink.
func Definitions() []connector.Definition {
	format := topology.KeyFormat.Described("`jsonl`, `syslog`, or another [format of a message](connectors.md#messages)")
	format.Choices, format.Implied = append(slices.Clone(format.Choices), formatSyslog), "`jsonl`"
	complete := func(s *connector.Settings) {
		if s.Multiline != "" {
			s.Format = cmp.Or(s.Format, topology.FormatLines)
		}
		s.Format = cmp.Or(s.Format, topology.FormatJSONL)
	}
	return []connector.Definition{{
		Type: "socket", Title: "socket source that listens", When: "listen", Doc: "Takes the messages that are sent to a port.",
		Keys: []connector.Key{{
			Name: "listen", Required: true, Schema: `{"pattern": "^(udp|tcp|tls)://|\\$\\{"}`, Field: func(s *connector.Settings) any { return &s.Listen },
			Doc: "`udp://`, `tcp://` or `tls://`, an address and a port. `udp://:5514` is every interface. Port 0 is any, and `status` shows which",
		}, format, topology.KeyTLS.Described("`cert` and `key` serve `tls://`. With `ca`, clients need a certificate from it")},
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{Pinned: true} },
		Complete:  complete, Check: checkListener, NewReceiver: newSource,
	}, {
		Type: "socket", Doc: "Connects to a port, and reads what it sends.",
		Keys:     []connector.Key{topology.KeyURL("The `tcp://` or `tls://` address to read from", "tcp", "tls"), format, topology.KeyTLS},
		Complete: complete, Check: checkURL, NewReceiver: newSource,
	}, {
		Type: "socket", Doc: "Sends records to a port.",
		Keys: []connector.Key{
			topology.KeyURL("The `udp://`, `tcp://` or `tls://` address to send to", "udp", "tcp", "tls"),
			format, topology.KeyPayload, topology.KeyBody, topology.KeyTLS, topology.KeyTimeout,
		},
		Complete: complete, Check: checkURL, NewSender: newSink,
	}}
}

// An address is a scheme, and a host with its port.
type address struct{ scheme, host string }

var errAddress = errors.New("must be udp://, tcp:// or tls://, an address and a port, such as udp://0.0.0.0:5514")

func parseAddress(text string) (address, error) {
	u, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"udp", "tcp", "tls"}, u.Scheme) || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
		return address{}, errAddress
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil {
		return address{}, errAddress
	}
	return address{u.Scheme, net.JoinHostPort(u.Hostname(), u.Port())}, nil
}

func checkURL(s *connector.Settings, complain connector.Complain) {
	if s.URL != "" {
		checkAddress(s, "url", s.URL, complain)
	}
}

func checkListener(s *connector.Settings, complain connector.Complain) {
	checkAddress(s, "listen", s.Listen, complain)
	if strings.HasPrefix(s.Listen, "tls://") && s.TLS.Cert == "" {
		complain("listen", "tls:// needs a certificate; add `tls:` with `cert:` and `key:`")
	}
}

func checkAddress(s *connector.Settings, key, text string, complain connector.Complain) {
	if strings.Contains(text, "${") {
		return
	}
	if at, err := parseAddress(text); err != nil {
		complain(key, "`%s:` %v", key, err)
	} else if at.scheme != "tls" && s.TLS != (topology.TLS{}) {
		complain("tls", "`tls:` has no effect on %s://; write tls://, or remove it", at.scheme)
	}
}
