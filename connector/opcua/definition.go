// Package opcua subscribes to the values of nodes on an OPC UA server.
package opcua

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const maxNodes = 10_000

// Definitions returns the OPC UA source.
func Definitions() []connector.Definition {
	url := topology.KeyURL("`opc.tcp://HOST`, with a port unless it is 4840, and the server's path if it has one")
	return []connector.Definition{{
		Type: "opcua", Doc: "Subscribes to the nodes of an OPC UA server.", WrongRole: "to write a set point, use `modbus`",
		Keys: []connector.Key{url, {
			Name: "nodes", Type: topology.Custom, Required: true, Parse: parseNodes,
			Schema: `{"type": "object", "minProperties": 1, "additionalProperties": {"type": "string"}}`,
			Doc:    "The nodes by the names of their fields: `ns=2;s=Level`, `ns=3;i=1001`, or with `nsu=URI` for the namespace",
		}, {
			Name: "every", Type: connector.Duration, Default: "250ms", Field: func(s *connector.Settings) any { return &s.Every },
			Doc: "How often the server samples the nodes, and sends what has changed",
		}, {
			Name: "security", Choices: []string{"none", "sign", "encrypt"}, Implied: "`encrypt` with `tls.cert`, and else `none`",
			Doc: "The message security mode",
		},
			topology.KeyTLS.Described("[`{ca, cert, key}`](connectors.md#common-keys): the server's certificate or its issuer's, and the source's own"), {
				Name: "thumbprint", Doc: "In place of `tls.ca`: the SHA-1 or SHA-256 hash of the server's certificate, in hex",
			}, topology.KeyUsername.Described("Without it, the session is anonymous"), topology.KeyPassword, topology.KeyTimeout,
		},
		Check: check, NewReceiver: NewSource,
	}}
}

// A node is a field of the source's records.
type node struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// resolve takes the server's namespaces.
func (n node) resolve(namespaces []string) (*ua.NodeID, error) {
	id := n.ID
	if rest, ok := strings.CutPrefix(id, "nsu="); ok {
		uri, name, _ := strings.Cut(rest, ";")
		i := slices.Index(namespaces, uri)
		if i < 0 {
			return nil, fmt.Errorf("the server has no namespace %s, but: %s", uri, strings.Join(namespaces, ", "))
		}
		id = fmt.Sprintf("ns=%d;%s", i, name)
	} else if !strings.HasPrefix(id, "ns=") {
		id = "ns=0;" + id
	}
	return ua.ParseNodeID(id)
}

var nodeSyntax = regexp.MustCompile(`^(ns=\d+;|nsu=[^;]+;)?(i=\d+|[sgb]=.+)$`)

func parseNodes(v topology.Value, s *connector.Settings) {
	var nodes []node
	for name, id := range v.Entries() {
		if nodes = append(nodes, node{name, id.Text()}); !nodeSyntax.MatchString(id.Text()) {
			id.Mismatch("a node id, such as ns=2;s=Level or ns=3;i=1001")
		}
	}
	if len(nodes) == 0 || len(nodes) > maxNodes {
		v.Mismatch(fmt.Sprintf("from 1 to %d nodes, such as {level: ns=2;s=Level}", maxNodes))
	}
	text, _ := json.Marshal(nodes) // which has only texts
	s.SetOption("nodes", strings.ReplaceAll(string(text), "$", `\u0024`))
}

func check(s *connector.Settings, complain connector.Complain) {
	if _, err := endpointURL(topology.WithoutReferences(s.URL)); err != nil && s.URL != "" && !strings.Contains(s.URL, "${") || strings.Contains(s.URL, "@") {
		complain("url", "%v", errURL)
	}
	if s.Every > time.Hour {
		complain("every", "`every:` may be an hour at most")
	}
	switch secure := modeOf(s) != ua.MessageSecurityModeNone; {
	case secure && s.TLS.Cert == "":
		complain("security", "the source needs a certificate of its own for that; add `tls: {cert, key}`")
	case !secure && s.Username == "" && (s.TLS.CA != "" || s.Option("thumbprint") != ""):
		complain("", "without security the server proves nothing; add `tls: {cert, key}`, or remove `tls.ca:` and `thumbprint:`")
	}
}

var errURL = errors.New("`url:` must be opc.tcp://HOST:PORT; a login goes in `username:` and `password:`")

func endpointURL(text string) (string, error) {
	u, err := connector.ParseURL(text, "opc.tcp")
	if err != nil || u.User != nil {
		return "", errURL
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "4840"))
	return u.String(), nil
}
