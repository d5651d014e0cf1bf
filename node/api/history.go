package api

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// History is what a daemon says and does about the versions of a topology.
type History interface {
	// Versions lists the versions that are kept, oldest first.
	Versions(ctx context.Context, name string) ([]Version, error)
	VersionSources(ctx context.Context, name string, version uint64) (Sources, error)
	// Rollback deploys an earlier version again, and returns as Deploy does.
	Rollback(ctx context.Context, name string, r Rollback) (Status, error)

	// These say what Deploy and Rollback would do, and change nothing.
	DryRun(ctx context.Context, d Deployment) (DryRun, error)
	DryRunRollback(ctx context.Context, name string, r Rollback) (DryRun, error)
}

// A Version is a deploy of a topology that has taken effect.
type Version struct {
	Version    uint64    `json:"version"`       // from 1
	Time       time.Time `json:"time,omitzero"` // absent if an older release or another program deployed it
	By         string    `json:"by"`            // the daemon that was asked to
	RollbackOf uint64    `json:"rollback_of,omitempty"`
	Current    bool      `json:"current"`
}

// A Rollback names the version to go back to.
type Rollback struct {
	Version uint64   `json:"version,omitempty"` // by default, the one before the current
	Reset   []string `json:"reset,omitempty"`   // operators whose state to discard
}

// A DryRun is what a deploy would do.
type DryRun struct {
	Name      string   `json:"name"`
	Action    string   `json:"action"`   // create, update, start over or none
	Settings  []string `json:"settings"` // the topology's own keys that would change
	Operators []Change `json:"operators"`

	Refusal string   `json:"refusal,omitempty"` // why it would be refused
	Reset   []string `json:"reset,omitempty"`   // the operators to reset so that it is not
}

// The actions of a DryRun.
const (
	ActionCreate    = "create"
	ActionUpdate    = "update"
	ActionStartOver = "start over"
	ActionNone      = "none"
)

// A Change is what a deploy would do to one operator.
type Change struct {
	Name   string   `json:"name"`
	Change string   `json:"change"` // added, removed, changed or same
	Keys   []string `json:"keys"`   // those that would change
	State  string   `json:"state"`  // of its keys or its position: kept, discarded, in the way, or none
}

func historyRoutes(h History) []route {
	const topology = prefix + "/topologies/{name}"
	return []route{
		{"versions", "GET " + topology + "/versions", Read, "List a topology's latest versions, oldest first",
			answer(func(r *http.Request) ([]Version, error) { return h.Versions(r.Context(), r.PathValue("name")) })},
		{"versionSources", "GET " + topology + "/versions/{version}/sources", Admin, "Read the text of one version",
			answer(func(r *http.Request) (Sources, error) {
				version, err := strconv.ParseUint(r.PathValue("version"), 10, 64)
				if err != nil || version == 0 {
					return Sources{}, Errorf(http.StatusBadRequest, "%q is not the number of a version", r.PathValue("version"))
				}
				return h.VersionSources(r.Context(), r.PathValue("name"), version)
			})},
		{"rollback", "POST " + topology + "/rollback", Admin, "Deploy an earlier version again, keeping state",
			exchange(func(r *http.Request, body Rollback) (Status, error) {
				return h.Rollback(r.Context(), r.PathValue("name"), body)
			})},
		{"dryRunRollback", "POST " + topology + "/rollback/dry-run", Admin, "Say what a rollback would change, and which state it would keep",
			exchange(func(r *http.Request, body Rollback) (DryRun, error) {
				return h.DryRunRollback(r.Context(), r.PathValue("name"), body)
			})},
		{"dryRun", "POST " + prefix + "/dry-runs", Admin, "Say what a deploy would change, and which state it would keep",
			exchange(func(r *http.Request, body Deployment) (DryRun, error) { return h.DryRun(r.Context(), body) })},
	}
}

// Versions implements History.
func (c *Client) Versions(ctx context.Context, name string) ([]Version, error) {
	return call[[]Version](ctx, c, http.MethodGet, topologyPath(name)+"/versions", nil)
}

// VersionSources implements History.
func (c *Client) VersionSources(ctx context.Context, name string, version uint64) (Sources, error) {
	return call[Sources](ctx, c, http.MethodGet, topologyPath(name)+"/versions/"+strconv.FormatUint(version, 10)+"/sources", nil)
}

// Rollback implements History.
func (c *Client) Rollback(ctx context.Context, name string, r Rollback) (Status, error) {
	return call[Status](ctx, c, http.MethodPost, topologyPath(name)+"/rollback", r)
}

// DryRun implements History.
func (c *Client) DryRun(ctx context.Context, d Deployment) (DryRun, error) {
	return call[DryRun](ctx, c, http.MethodPost, "/dry-runs", d)
}

// DryRunRollback implements History.
func (c *Client) DryRunRollback(ctx context.Context, name string, r Rollback) (DryRun, error) {
	return call[DryRun](ctx, c, http.MethodPost, topologyPath(name)+"/rollback/dry-run", r)
}
