// Package secrets manages the secrets of a mesh, and takes written-out secrets out of
// stored deploys.
package secrets

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// A Vault sets, lists and removes the secrets of the mesh.
type Vault struct {
	Mesh    *p2p.Mesh
	Control *control.Client
}

// Secrets implements api.Vault.
func (vt *Vault) Secrets(context.Context) ([]api.Secret, error) {
	secrets := []api.Secret{}
	for _, terms := range vt.Mesh.Secrets() {
		secrets = append(secrets, vt.describeSecret(terms))
	}
	return secrets, access.RefuseGuest(vt.Mesh)
}

// SetSecret implements api.Vault.
func (vt *Vault) SetSecret(ctx context.Context, name string, v api.SecretValue) (api.Secret, error) {
	if err := access.MustBeAdmin(vt.Mesh, "set a secret"); err != nil {
		return api.Secret{}, err
	}
	err := p2p.CheckSecret(name, []byte(v.Value))
	for _, entry := range v.Allow {
		err = cmp.Or(err, topology.CheckPeer(entry))
	}
	if err != nil {
		return api.Secret{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if err := vt.Mesh.SetSecret(ctx, name, []byte(v.Value), v.Allow); err != nil {
		return api.Secret{}, err
	}
	return vt.secret(name)
}

// RemoveSecret implements api.Vault.
func (vt *Vault) RemoveSecret(ctx context.Context, name string) error {
	if err := access.MustBeAdmin(vt.Mesh, "remove a secret"); err != nil {
		return err
	}
	if _, err := vt.secret(name); err != nil {
		return err
	}
	return vt.Mesh.RemoveSecret(ctx, name)
}

func (vt *Vault) secret(name string) (api.Secret, error) {
	all := vt.Mesh.Secrets()
	if i := slices.IndexFunc(all, func(t *wire.SecretTerms) bool { return t.Name == name }); i >= 0 {
		return vt.describeSecret(all[i]), nil
	}
	return api.Secret{}, api.Errorf(http.StatusNotFound, "no secret is named %q; `wlsp2p secret list` lists them", name)
}

func (vt *Vault) describeSecret(terms *wire.SecretTerms) api.Secret {
	peers := vt.Control.Peers()
	s := api.Secret{Name: terms.Name, Allow: append([]string{}, terms.Allow...), Peers: []string{}, Time: time.UnixMilli(terms.SetMs), By: peers.Name(terms.SetBy)}
	for _, p := range peers {
		if terms.Admits(p) {
			s.Peers = append(s.Peers, p.Name)
		}
	}
	return s
}
