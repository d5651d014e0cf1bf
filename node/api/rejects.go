package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// A Reject is a record that was set aside, or several with one payload and one cause.
type Reject struct {
	Operator string          `json:"operator"`
	Time     time.Time       `json:"time"` // when the first was refused
	Error    string          `json:"error"`
	Record   json.RawMessage `json:"record"` // as text if it could not be read, and null if a timer or `finish` failed
	Count    uint64          `json:"count"`

	Base64 []byte          `json:"base64,omitempty"` // the exact bytes, if they are not UTF-8
	Meta   json.RawMessage `json:"meta,omitempty"`   // such as its topic

	// Of a record that came too late for its window.
	EventTime time.Time `json:"event_time,omitzero"`
	Watermark time.Time `json:"watermark,omitzero"`
}

// Taken says what has become of the rejects that were to be retried or dropped.
type Taken struct {
	Taken     uint64   `json:"taken"`
	Left      uint64   `json:"left"`      // that are kept now, those that were refused again included
	Obstacles []string `json:"obstacles"` // why some could not be tried
	UnderWay  bool     `json:"under_way"` // the last are in a lane that does not move just now
}

func rejectRoutes(d Daemon) []route {
	const rejects = prefix + "/topologies/{name}/rejects"
	about := func(r *http.Request) (context.Context, string, string) {
		return r.Context(), r.PathValue("name"), r.URL.Query().Get("operator")
	}
	return []route{
		{"rejects", "GET " + rejects + "?operator=&late", Read, "Read the records that were set aside, or the latest that came too late",
			lines(func(r *http.Request, emit func(Reject) error) error {
				ctx, name, operator := about(r)
				return d.Rejects(ctx, name, operator, flag(r, "late"), emit)
			})},
		{"retryRejects", "POST " + rejects + "/retry?operator=", Admin, "Feed each reject once to the present version",
			answer(func(r *http.Request) (Taken, error) { return d.RetryRejects(about(r)) })},
		{"dropRejects", "DELETE " + rejects + "?operator=", Admin, "Discard the rejects",
			answer(func(r *http.Request) (Taken, error) { return d.DropRejects(about(r)) })},
	}
}

func rejectsPath(name, verb, operator string) string {
	return topologyPath(name) + "/rejects" + verb + "?operator=" + url.QueryEscape(operator)
}

// Rejects implements Daemon.
func (c *Client) Rejects(ctx context.Context, name, operator string, late bool, emit func(Reject) error) error {
	return follow(ctx, c, fmt.Sprint(rejectsPath(name, "", operator), "&late=", late), emit)
}

// RetryRejects implements Daemon.
func (c *Client) RetryRejects(ctx context.Context, name, operator string) (Taken, error) {
	return call[Taken](ctx, c, http.MethodPost, rejectsPath(name, "/retry", operator), nil)
}

// DropRejects implements Daemon.
func (c *Client) DropRejects(ctx context.Context, name, operator string) (Taken, error) {
	return call[Taken](ctx, c, http.MethodDelete, rejectsPath(name, "", operator), nil)
}
