package p2p

// Taking the secrets out of a deploy.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/vault"
)

// sealSigned returns a deploy of ours as it may be published. Any other payload stays as it is.
func (m *Mesh) sealSigned(ctx context.Context, signed *wire.Signed) (*wire.Signed, error) {
	d := new(wire.Deploy)
	author, role, _ := m.Verify(signed) // gossip refuses all but an admin's own
	if author == m.net.Host.ID().String() && role == wire.Role_ROLE_ADMIN && proto.Unmarshal(signed.Payload, d) == nil && d.Description != nil {
		if err := m.Seal(ctx, d); err != nil {
			return nil, err
		}
		return m.Sign(wire.Encode(d)), nil
	}
	return signed, nil
}

// Seal replaces the secrets that are written out in a deploy's description by placeholders,
// and gives each to the admins and to the daemons that may run its operator. A placeholder
// that is there already keeps what it stands for in the topology's latest version.
// Publish does this by itself. Doing it again does no harm.
func (m *Mesh) Seal(ctx context.Context, d *Deploy) error {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return err
	}
	known := m.vault.Latest(d.Name)
	written := t.Hide()
	var keys []vault.Key
	for _, op := range t.Operators {
		key := vault.Key{Deploy: d.Id, Operator: op.Name}
		held, texts := m.vault.Get(key).Texts, map[string][]byte{}
		for _, name := range op.Remote().Placeholders() {
			if texts[name] = []byte(cmp.Or(written[name], string(held[name]), string(known[name]))); len(texts[name]) == 0 {
				return lostSecret(t, op, name)
			}
		}
		if len(texts) == 0 {
			continue
		}
		if keys = append(keys, key); !maps.EqualFunc(texts, held, bytes.Equal) {
			if err := m.vault.Put(termsOf(d, op), texts); err != nil {
				return fmt.Errorf("the secrets of %s: %w", op.Name, err)
			}
		}
	}
	if !m.vault.Spread(ctx, keys...) && m.cfg.Visitor {
		return errors.New("the topology's secrets would be lost, since no admin is alive, nor any daemon that may run their operators; start one, and deploy again")
	}
	if len(written) > 0 {
		d.Description, err = t.Encode()
	}
	return err
}

// CheckPlaceholders returns the error that Seal would give for a placeholder in t.
func (m *Mesh) CheckPlaceholders(t *topology.Topology) error {
	known := m.vault.Latest(t.Name)
	for _, op := range t.Operators {
		for _, name := range op.Remote().Placeholders() {
			if known[name] == nil {
				return lostSecret(t, op, name)
			}
		}
	}
	return nil
}

func lostSecret(t *topology.Topology, op *topology.Operator, name string) error {
	return t.Errorf(op, "${%s} stands for no secret that this daemon holds of the latest version of %s; write the secret in its place", name, t.Name)
}

// termsOf admits the daemons that may run an operator.
func termsOf(d *Deploy, op *topology.Operator) *wire.SecretTerms {
	place := op.Place
	if c := cmp.Or(op.Source, op.Sink); c.Tied() && len(place.Allow)+len(place.Each) == 0 {
		place.Allow = []string{d.Deployer}
	}
	return &wire.SecretTerms{
		Topology: d.Name, Deploy: d.Id, Operator: op.Name,
		Allow: place.Allow, Deny: place.Deny, Each: place.Each, Requires: place.Requires,
	}
}
