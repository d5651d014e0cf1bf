package node

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// Secrets implements api.Vault.
func (n *Node) Secrets(context.Context) ([]api.Secret, error) {
	secrets := []api.Secret{}
	for _, terms := range n.mesh.Secrets() {
		secrets = append(secrets, n.describeSecret(terms))
	}
	return secrets, n.refuseGuest()
}

// SetSecret implements api.Vault.
func (n *Node) SetSecret(ctx context.Context, name string, v api.SecretValue) (api.Secret, error) {
	if err := n.mustBeAdmin("set a secret"); err != nil {
		return api.Secret{}, err
	}
	err := p2p.CheckSecret(name, []byte(v.Value))
	for _, entry := range v.Allow {
		err = cmp.Or(err, topology.CheckPeer(entry))
	}
	if err != nil {
		return api.Secret{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if err := n.mesh.SetSecret(ctx, name, []byte(v.Value), v.Allow); err != nil {
		return api.Secret{}, err
	}
	return n.secret(name)
}

// RemoveSecret implements api.Vault.
func (n *Node) RemoveSecret(ctx context.Context, name string) error {
	if err := n.mustBeAdmin("remove a secret"); err != nil {
		return err
	}
	if _, err := n.secret(name); err != nil {
		return err
	}
	return n.mesh.RemoveSecret(ctx, name)
}

func (n *Node) secret(name string) (api.Secret, error) {
	all := n.mesh.Secrets()
	if i := slices.IndexFunc(all, func(t *wire.SecretTerms) bool { return t.Name == name }); i >= 0 {
		return n.describeSecret(all[i]), nil
	}
	return api.Secret{}, api.Errorf(http.StatusNotFound, "no secret is named %q; `wlsp2p secret list` lists them", name)
}

func (n *Node) describeSecret(terms *wire.SecretTerms) api.Secret {
	peers := n.peers()
	s := api.Secret{Name: terms.Name, Allow: append([]string{}, terms.Allow...), Peers: []string{}, Time: time.UnixMilli(terms.SetMs), By: peers.Name(terms.SetBy)}
	for _, p := range peers {
		if terms.Admits(p) {
			s.Peers = append(s.Peers, p.Name)
		}
	}
	return s
}
