// Package influx writes each record to InfluxDB as a point.
//
// A point is the same whenever its record is sent again, and InfluxDB keeps one point for
// a series and a time. So a repeat changes nothing.
package influx

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the InfluxDB sink.
func Definitions() []connector.Definition {
	return []connector.Definition{{
		Type: "influx", Doc: "Writes points to InfluxDB.",
		Keys: []connector.Key{
			topology.KeyURL("The server, such as `http://localhost:8086`", "http", "https"),
			{Name: "bucket", Required: true, Doc: "In version 1, `DATABASE` or `DATABASE/RETENTION_POLICY`. The sink waits until it exists"},
			{Name: "measurement", Required: true, Template: true, Doc: "It may have `{field}`s"},
			topology.KeyFields("tags", "The fields that become tags, such as `[room]`"),
			topology.KeyFields("fields", "The fields to write as values; by default, all the others"),
			{Name: "org", Doc: "The organisation, in version 2"},
			topology.KeyToken.Described("An API token. With this or `org` the sink uses the API of version 2, and else that of version 1"),
			topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyTimeout,
		},
		NewSender: NewSink,
	}}
}

type sink struct {
	*web.Client
	address string
	headers map[string]string
	points  points
	most    int // points in a request; it closes in on one that is refused
}

// NewSink returns a sink that writes the records that are waiting in one request.
func NewSink(env connector.Env) (connector.Sender, error) {
	c, err := web.NewClient(env.Spec, env.Spec.URL)
	if err != nil {
		return nil, err
	}
	s := &sink{Client: c, points: newPoints(env), most: connector.MaxItems, headers: map[string]string{"Content-Type": "text/plain; charset=utf-8"}}
	if env.Spec.Token != "" {
		s.headers["Authorization"] = "Token " + env.Spec.Token
	}
	s.address = writeURL(c.URL, env)
	return s, nil
}

// writeURL leaves out the precision, which is nanoseconds in both versions.
func writeURL(server *url.URL, env connector.Env) string {
	query, path := server.Query(), "write"
	set := func(name, value string) {
		if value != "" {
			query.Set(name, value)
		}
	}
	if env.Spec.Token != "" || env.Option("org") != "" {
		path = "api/v2/write"
		set("bucket", env.Option("bucket"))
		set("org", env.Option("org"))
	} else {
		database, policy, _ := strings.Cut(env.Option("bucket"), "/")
		set("db", database)
		set("rp", policy)
	}
	to := server.JoinPath(path)
	to.RawQuery = query.Encode()
	return to.String()
}

func (s *sink) Connect(context.Context) error { return nil }

func (s *sink) Send(ctx context.Context, items []connector.Item) (int, error) {
	var lines []byte
	var ends []int // of each line
	for _, item := range items[:min(len(items), s.most)] {
		longer, err := s.points.append(lines, item)
		if err != nil && len(ends) == 0 {
			return 0, connector.Rejected(err)
		} else if err != nil {
			break
		}
		lines, ends = longer, append(ends, len(longer))
	}
	for n := len(ends); ; n = s.most {
		switch err := s.write(ctx, lines[:ends[n-1]]); {
		case err == nil:
			s.most = min(2*s.most, connector.MaxItems)
			return n, nil
		case !connector.IsRejected(err) || n == 1:
			return 0, err
		}
		s.most = n / 2
	}
}

func (s *sink) write(ctx context.Context, lines []byte) error {
	err := s.Client.Send(ctx, http.MethodPost, s.address, s.headers, lines)
	refusal, refused := errors.AsType[web.Refusal](err)
	if !refused {
		return err
	}
	var said struct{ Error, Message string } // by version 1, and by the later ones
	if json.Unmarshal(refusal.Body, &said) == nil && said.Error+said.Message != "" {
		const most = 300
		text := cmp.Or(said.Message, said.Error)
		err = fmt.Errorf("%w: %.*s", err, most, strings.Join(strings.Fields(text), " "))
	}
	switch refusal.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return connector.Rejected(err)
	}
	return err
}
