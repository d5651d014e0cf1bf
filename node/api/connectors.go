package api

import (
	"context"
	"net/http"
)

// A Connector is what a topology file may say of one type of source or sink.
type Connector struct {
	Type  string `json:"type"`
	Role  string `json:"role"`  // source or sink
	Title string `json:"title"` // unique, where a type has several forms in one role
	Doc   string `json:"doc"`
	Keys  []Key  `json:"keys"`
}

// A Key is one setting of a connector.
type Key struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"` // text, secret, boolean, integer, duration, texts, integers or yaml
	Doc      string   `json:"doc"`  // in Markdown
	Required bool     `json:"required"`
	Default  string   `json:"default,omitempty"` // what holds if it is left out, in Markdown
	Choices  []string `json:"choices,omitempty"`
	Schemes  []string `json:"schemes,omitempty"` // of a URL
}

func connectorsRoute(c Console) route {
	return route{"connectors", "GET " + prefix + "/connectors", Read, "List the connectors that this daemon has, with their keys",
		answer(func(r *http.Request) ([]Connector, error) { return c.ListConnectors(r.Context()) })}
}

// ListConnectors implements Console.
func (c *Client) ListConnectors(ctx context.Context) ([]Connector, error) {
	return call[[]Connector](ctx, c, http.MethodGet, "/connectors", nil)
}
