package api

import (
	"net/http"
	"slices"
)

// A route is a row of the table from which requests are served and docs/openapi.json is written.
type route struct {
	id      string // OpenAPI's operationId
	pattern string // as for http.ServeMux, and then perhaps ?FLAG&TEXT=: its parameters, true-or-false or text
	need    Access
	summary string
	handler handler
}

func routes(d Daemon) []route {
	const topology, operator = prefix + "/topologies/{name}", prefix + "/topologies/{name}/operators/{op}"
	name := func(r *http.Request) string { return r.PathValue("name") }
	return append([]route{
		{"health", "GET " + prefix + "/health", Anyone, "Tell that the daemon is up",
			answer(func(*http.Request) (liveness, error) { return liveness{"ok"}, nil })},
		{"about", "GET " + prefix + "/daemon", Read, "Describe the daemon that answers, and the caller's token",
			answer(func(r *http.Request) (About, error) {
				about, err := d.About(r.Context())
				about.Access = accessOf(r)
				return about, err
			})},
		{"metrics", "GET /metrics", Read, "Give Prometheus the figures of the mesh and of this process", metrics(d)},
		{"leave", "POST " + prefix + "/leave?force", Admin, "Hand the daemon's work over, and end it and its membership",
			answer(func(r *http.Request) (struct{}, error) { return struct{}{}, d.Leave(r.Context(), flag(r, "force")) })},

		{"listPeers", "GET " + prefix + "/peers", Read, "List the members of the mesh",
			answer(func(r *http.Request) ([]Peer, error) { return d.Peers(r.Context()) })},
		{"examine", "GET " + prefix + "/doctor", Read, "Say how each member is reached, and what to change",
			answer(func(r *http.Request) ([]Checkup, error) { return d.Examine(r.Context()) })},
		{"revoke", "DELETE " + prefix + "/peers/{peer}", Admin, "End a membership",
			answer(func(r *http.Request) (struct{}, error) { return struct{}{}, d.Revoke(r.Context(), r.PathValue("peer")) })},
		{"invite", "POST " + prefix + "/invites", Admin, "Make an invite, or a browser link",
			exchange(func(r *http.Request, body InviteRequest) (invited, error) {
				invite, err := d.Invite(r.Context(), body)
				return invited{invite}, err
			})},
		{"events", "GET " + prefix + "/events?follow", Read, "Read the latest changes in the mesh",
			lines(func(r *http.Request, emit func(Event) error) error {
				return d.Events(r.Context(), flag(r, "follow"), emit)
			})},

		{"listTopologies", "GET " + prefix + "/topologies", Read, "List the topologies",
			answer(func(r *http.Request) ([]Status, error) { return d.Topologies(r.Context()) })},
		{"deploy", "POST " + prefix + "/topologies", Admin, "Start or update a topology, and wait until it runs or cannot",
			exchange(func(r *http.Request, body Deployment) (Status, error) { return d.Deploy(r.Context(), body) })},
		{"status", "GET " + topology, Read, "Describe a topology",
			answer(func(r *http.Request) (Status, error) { return d.Status(r.Context(), name(r)) })},
		{"explain", "GET " + topology + "/explanation", Read, "Say why each operator is where it is",
			answer(func(r *http.Request) (Explanation, error) { return d.Explain(r.Context(), name(r)) })},
		{"stop", "POST " + topology + "/stop?now", Admin, "Deliver what is under way, and pause a topology with its state",
			answer(func(r *http.Request) (Status, error) { return d.Stop(r.Context(), name(r), flag(r, "now")) })},
		{"start", "POST " + topology + "/start", Admin, "Let a topology go on from where it stopped",
			answer(func(r *http.Request) (Status, error) { return d.Start(r.Context(), name(r)) })},
		{"remove", "DELETE " + topology + "?now&force&keep_sessions", Admin, "Deliver what is under way, and end a topology and discard its state",
			answer(func(r *http.Request) (Status, error) {
				return d.Remove(r.Context(), name(r), Removal{flag(r, "now"), flag(r, "force"), flag(r, "keep_sessions")})
			})},
		{"recover", "POST " + topology + "/recover", Admin, "Put a surviving copy of a topology's ledger into service",
			answer(func(r *http.Request) (Status, error) { return d.Recover(r.Context(), name(r)) })},
		{"logs", "GET " + topology + "/logs?follow", Read, "Read scripts' latest logs and errors",
			lines(func(r *http.Request, emit func(LogLine) error) error {
				return d.Logs(r.Context(), name(r), flag(r, "follow"), emit)
			})},
		{"place", "PUT " + operator + "/placement", Admin, "Move or scale an operator, or give it back to the controller",
			exchange(func(r *http.Request, body Placement) (Status, error) {
				return d.Place(r.Context(), name(r), r.PathValue("op"), body)
			})},
		{"tail", "GET " + operator + "/records", Read, "Follow an operator's output, without slowing it",
			lines(func(r *http.Request, emit func(Sample) error) error {
				return d.Tail(r.Context(), name(r), r.PathValue("op"), emit)
			})},
		{"query", "POST " + prefix + "/queries", Admin, "Run a topology that has a stdout sink, until it finishes or the caller hangs up",
			linesFor(func(r *http.Request, body Deployment, emit func(Results) error) error {
				return d.Query(r.Context(), body, emit)
			})},
	}, slices.Concat(historyRoutes(d), storeRoutes(d), rejectRoutes(d), secretRoutes(d), consoleRoutes(d), testRoutes(d))...)
}

func flag(r *http.Request, name string) bool { return r.URL.Query().Get(name) == "true" }

type liveness struct {
	Status string `json:"status"` // always ok
}

type invited struct {
	Invite string `json:"invite"` // a browser link, if one was asked for
}

// About describes the daemon that answers.
type About struct {
	Name       string `json:"name"`
	ID         string `json:"id"`
	Role       string `json:"role"` // in the mesh: admin, host or guest
	Version    string `json:"version"`
	URL        string `json:"url"`         // where other machines reach its web server
	HTTPS      string `json:"https_url"`   // likewise over HTTPS, or empty
	CommandURL string `json:"command_url"` // the best of these for --url, with the fingerprint of a certificate that it has made
	Access     Access `json:"access"`      // of the caller's token: read or admin
}
