package testserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// InfluxDB starts a server of version 1, with no database, which keeps its data under dir. It admits anyone.
func InfluxDB(ctx context.Context, dir string) (*Server, error) {
	s, err := newServer("http", dir)
	if err != nil {
		return nil, err
	}
	s.command, s.ready = []string{"influxd", "-config", s.path("conf")}, "Listening for signals"
	if err := s.write("conf",
		"reporting-enabled = false", "reporting-disabled = true", `bind-address = "127.0.0.1:0"`, // Debian's spelling, and its makers'
		fmt.Sprintf("[meta]\ndir = %q\n[data]\ndir = %q\nwal-dir = %q", s.path("meta"), s.path("data"), s.path("wal")),
		fmt.Sprintf("[http]\nbind-address = %q\nlog-enabled = false", s.Addr), "[monitor]\nstore-enabled = false",
	); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}

// InfluxQL returns the rows of a query's first series as JSON, with times in nanoseconds.
func (s *Server) InfluxQL(ctx context.Context, database, query string) (string, error) {
	var answer struct {
		Results []struct {
			Error  string
			Series []struct{ Values json.RawMessage }
		}
	}
	switch err := s.ask(ctx, "/query", url.Values{"db": {database}, "q": {query}, "epoch": {"ns"}}, &answer); {
	case err != nil || len(answer.Results) == 0 || answer.Results[0].Error != "":
		return "", errors.Join(err, fmt.Errorf("%s gives %+v", query, answer))
	case len(answer.Results[0].Series) == 0:
		return "[]", nil
	}
	return string(answer.Results[0].Series[0].Values), nil
}

// PromQL returns the values of the series that a query gives.
func (s *Server) PromQL(ctx context.Context, query string) (values []string, err error) {
	var answer struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	err = s.ask(ctx, "/api/v1/query", url.Values{"query": {query}}, &answer)
	for _, series := range answer.Data.Result {
		values = append(values, fmt.Sprint(series.Value[1]))
	}
	return values, err
}

func (s *Server) ask(ctx context.Context, path string, form url.Values, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.Addr+path+"?"+form.Encode(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(answer)
}

// Prometheus starts a server that scrapes one address twice a second, with a bearer token unless that is empty.
func Prometheus(ctx context.Context, dir, target, token string) (*Server, error) {
	s, err := newServer("http", dir)
	if err != nil {
		return nil, err
	}
	s.command = []string{"prometheus", "--config.file", s.path("conf"), "--storage.tsdb.path", s.path("data"), "--web.listen-address", s.Addr}
	s.ready = "Server is ready to receive web requests"
	if err := s.write("conf", fmt.Sprintf(
		"scrape_configs: [{job_name: test, scrape_interval: 500ms, authorization: {credentials: %q}, static_configs: [{targets: [%q]}]}]", token, target,
	)); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}
