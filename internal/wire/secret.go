package wire

import (
	"cmp"
	"slices"
)

func (*Envelope) class() Class { return ClassLedger }
func (*Scrub) class() Class    { return ClassLedger }

// Admits reports whether p may hold the secret.
func (t *SecretTerms) Admits(p *Peer) bool {
	if t.Removed || p.GetRole() < Role_ROLE_HOST {
		return false
	}
	among := func(entries []string) bool { return len(entries) == 0 || p.Among(entries) }
	lacks := func(capability string) bool { return !slices.Contains(p.Capabilities, capability) }
	return p.Role == Role_ROLE_ADMIN || among(t.Allow) && among(t.Each) && !p.Among(t.Deny) && !slices.ContainsFunc(t.Requires, lacks)
}

// Signer returns the admin whose signature d must bear.
func (d *Deploy) Signer() string { return cmp.Or(d.ScrubbedBy, d.Deployer) }
