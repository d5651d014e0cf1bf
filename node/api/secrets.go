package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// A Vault has the mesh's secrets. It never gives a value back.
type Vault interface {
	// Secrets lists them by name.
	Secrets(ctx context.Context) ([]Secret, error)
	// SetSecret returns once the live daemons that may hold it do.
	SetSecret(ctx context.Context, name string, v SecretValue) (Secret, error)
	RemoveSecret(ctx context.Context, name string) error
}

// A Secret is what ${NAME} stands for on a daemon that has no such variable.
type Secret struct {
	Name  string    `json:"name"`
	Allow []string  `json:"allow"` // as place.allow; empty for every daemon
	Peers []string  `json:"peers"` // the daemons that may hold it, which admins always may
	Time  time.Time `json:"time"`  // when it was last set
	By    string    `json:"by"`    // the daemon on which
}

// A SecretValue sets a secret.
type SecretValue struct {
	Value string   `json:"value"`
	Allow []string `json:"allow,omitempty"` // as place.allow; empty for every daemon
}

func secretRoutes(v Vault) []route {
	const secret = prefix + "/secrets/{secret}"
	return []route{
		{"listSecrets", "GET " + prefix + "/secrets", Read, "List the mesh's secrets, without their values",
			answer(func(r *http.Request) ([]Secret, error) { return v.Secrets(r.Context()) })},
		{"setSecret", "PUT " + secret, Admin, "Set a secret of the mesh",
			exchange(func(r *http.Request, body SecretValue) (Secret, error) {
				return v.SetSecret(r.Context(), r.PathValue("secret"), body)
			})},
		{"removeSecret", "DELETE " + secret, Admin, "Have every daemon drop a secret",
			answer(func(r *http.Request) (struct{}, error) {
				return struct{}{}, v.RemoveSecret(r.Context(), r.PathValue("secret"))
			})},
	}
}

// Secrets implements Vault.
func (c *Client) Secrets(ctx context.Context) ([]Secret, error) {
	return call[[]Secret](ctx, c, http.MethodGet, "/secrets", nil)
}

// SetSecret implements Vault.
func (c *Client) SetSecret(ctx context.Context, name string, v SecretValue) (Secret, error) {
	return call[Secret](ctx, c, http.MethodPut, "/secrets/"+url.PathEscape(name), v)
}

// RemoveSecret implements Vault.
func (c *Client) RemoveSecret(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/secrets/"+url.PathEscape(name), nil)
	return err
}
