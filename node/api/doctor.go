package api

import (
	"context"
	"net/http"
)

// A Doctor examines how a daemon reaches the members of its mesh.
type Doctor interface {
	// Examine dials each member that the daemon has no direct link to. That may take half a minute.
	Examine(ctx context.Context) ([]Checkup, error)
}

// A Checkup says whether and how the daemon that answers reaches one member.
type Checkup struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Reached is self, direct, punched (directly, by hole punching), relayed, carried (a tab, by another daemon) or no.
	Reached   string   `json:"reached"`
	Addresses []string `json:"addresses,omitempty"` // of a direct link; for self, those that it gives out
	Via       string   `json:"via,omitempty"`       // the relay or the carrier
	BehindNAT bool     `json:"behind_nat"`
	DelayMs   *float64 `json:"delay_ms"`
	ClockSkew *float64 `json:"clock_skew"`         // seconds that its clock is ahead of that of the daemon that answers
	Findings  []string `json:"findings,omitempty"` // what stands in the way
	Advice    []string `json:"advice,omitempty"`   // what to change
}

// Examine implements Daemon.
func (c *Client) Examine(ctx context.Context) ([]Checkup, error) {
	return call[[]Checkup](ctx, c, http.MethodGet, "/doctor", nil)
}
