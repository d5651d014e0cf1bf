package wire

import (
	"net/netip"
	"slices"
	"strings"
)

// idPrefix starts the id of every peer with an Ed25519 key.
const idPrefix = "12D3KooW"

// Among reports whether an entry of an allow or deny list names p: by its name, its id,
// an IP address or range, or a label as key=value.
func (p *Peer) Among(entries []string) bool { return slices.ContainsFunc(entries, p.Matches) }

// Matches is Among for one entry.
func (p *Peer) Matches(entry string) bool {
	if key, value, labelled := strings.Cut(entry, "="); labelled {
		have, ok := p.Labels[key]
		return ok && have == value
	}
	if strings.Contains(entry, "/") { // since a parse that fails is dear, and this is asked of every peer
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			return slices.ContainsFunc(p.Ips, func(ip string) bool {
				addr, err := netip.ParseAddr(ip)
				return err == nil && prefix.Contains(addr)
			})
		}
	}
	if strings.HasPrefix(entry, idPrefix) { // which no peer may claim by taking it for a name
		return entry == p.Id
	}
	return entry == p.Name || entry == p.Id || slices.Contains(p.Ips, entry)
}
