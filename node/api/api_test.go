package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// fake is a Daemon with the few methods that these tests call.
type fake struct {
	Daemon
	samples []Sample
	err     error
}

func (f fake) Peers(context.Context) ([]Peer, error) { return []Peer{{Name: "a"}}, f.err }

func (f fake) Place(_ context.Context, name, operator string, p Placement) (Status, error) {
	return Status{Name: name, Operators: map[string]Operator{operator: {Manual: &p}}}, f.err
}

func (f fake) Tail(_ context.Context, _, _ string, emit func(Sample) error) error {
	for _, s := range f.samples {
		if err := emit(s); err != nil {
			return err
		}
	}
	return f.err
}

func serve(t *testing.T, d Daemon) (*Client, *httptest.Server) {
	t.Helper()
	dir, server := t.TempDir(), httptest.NewUnstartedServer(nil)
	endpoint, err := WriteEndpoint(dir, "http://"+server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server.Config.Handler = Handler(d, Guard{Endpoint: endpoint})
	server.Start()
	t.Cleanup(server.Close)
	client, err := NewClient(dir)
	if err != nil {
		t.Fatal(err)
	}
	return client, server
}

func TestRequestsAreVetted(t *testing.T) {
	const local, token, placement = "127.0.0.1:1", "Bearer secret", "/topologies/t/operators/o/placement"
	for _, c := range []struct {
		name, from, authorization, method, path, body string
		want                                          int
	}{
		{"the token", local, token, "GET", "/peers", "", 200},
		{"over IPv6", "[::1]:1", token, "GET", "/peers", "", 200},
		{"no token", local, "", "GET", "/peers", "", 401},
		{"a part of the token", local, "Bearer secre", "GET", "/peers", "", 401},
		{"another machine", "192.0.2.1:1", token, "GET", "/peers", "", 403},
		{"a body", local, token, "PUT", placement, `{"peers":2}`, 200},
		{"a misspelt field", local, token, "PUT", placement, `{"pears":2}`, 400},
		{"half a body", local, token, "PUT", placement, `{"peers"`, 400},
		{"an unknown path", local, token, "GET", "/pears", "", 404},
		{"a wrong method", local, token, "PUT", "/peers", "", 405},
	} {
		request := httptest.NewRequest(c.method, "http://localhost"+prefix+c.path, strings.NewReader(c.body))
		request.RemoteAddr = c.from
		request.Header.Set("Authorization", c.authorization)
		response := httptest.NewRecorder()
		Handler(fake{}, Guard{Endpoint: Endpoint{Token: "secret"}}).ServeHTTP(response, request)
		if response.Code != c.want {
			t.Errorf("%s: got %d %s, want %d", c.name, response.Code, response.Body, c.want)
		}
	}
}

func TestArgumentsArriveWhole(t *testing.T) {
	client, _ := serve(t, fake{})
	got, err := client.Place(t.Context(), "a/b?c", "d e#", Placement{Peer: "pi"})
	want := Status{Name: "a/b?c", Operators: map[string]Operator{"d e#": {Manual: &Placement{Peer: "pi"}}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestErrorsKeepTheirStatus(t *testing.T) {
	for sent, want := range map[error]Error{
		Errorf(http.StatusConflict, "taken"): {http.StatusConflict, "taken"},
		errors.New("broken"):                 {http.StatusInternalServerError, "broken"},
	} {
		client, _ := serve(t, fake{err: sent})
		_, called := client.Peers(t.Context())
		followed := client.Tail(t.Context(), "t", "o", nil)
		for _, err := range []error{called, followed} {
			if got, ok := errors.AsType[*Error](err); !ok || *got != want {
				t.Errorf("got %#v, want %#v", err, want)
			}
		}
	}
}

func TestStreamTabAndItsLateError(t *testing.T) {
	want := []Sample{{}, {Records: []json.RawMessage{[]byte(`{"n":18446744073709551617,"a":"<&>"}`)}, Skipped: 2}}
	client, _ := serve(t, fake{samples: want, err: errors.New("stopping")})
	var got []Sample
	err := client.Tail(t.Context(), "t", "o", func(s Sample) error {
		got = append(got, s)
		return nil
	})
	if !reflect.DeepEqual(got, want) || err == nil || err.Error() != "stopping" {
		t.Errorf("got %+v, %v; want %+v, stopping", got, err, want)
	}
}

func TestStoppedDaemonIsNamed(t *testing.T) {
	client, server := serve(t, fake{})
	server.Close()
	if _, err := client.Peers(t.Context()); err == nil || !strings.Contains(err.Error(), "no daemon is running in "+client.dir) {
		t.Errorf("got %v", err)
	}
}

func TestTokenOutlivesARestart(t *testing.T) {
	dir := t.TempDir()
	first, errFirst := WriteEndpoint(dir, "http://127.0.0.1:1")
	_, errSecond := WriteEndpoint(dir, "http://127.0.0.1:2")
	got, errRead := ReadEndpoint(dir)
	if err := errors.Join(errFirst, errSecond, errRead); err != nil {
		t.Fatal(err)
	}
	if got.Token == "" || got.Token != first.Token || got.URL != "http://127.0.0.1:2" {
		t.Errorf("got %+v after %+v", got, first)
	}
}

func TestUnreadableEndpointIsLeftAlone(t *testing.T) {
	for content, want := range map[string]string{`{"version":`: "damaged", `{"version":2}`: "newer wlsp2p"} {
		dir := t.TempDir()
		path := filepath.Join(dir, endpointFile)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := WriteEndpoint(dir, "http://127.0.0.1:1")
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || string(after) != content {
			t.Errorf("%s: got %v, and the file holds %s", content, err, after)
		}
	}
}
