package api

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
)

const (
	prefix = "/api/v1"

	// MaxCode bounds the bundles of one topology together, in bytes.
	MaxCode = 48 << 20
	maxBody = MaxCode*4/3 + 2<<20
)

// Handler serves d to those who hold the token, and only on this machine: over
// plain HTTP anyone on the way could read it.
func Handler(d Daemon, token string) http.Handler {
	mux := http.NewServeMux()
	route := func(method, path string, serve func(w http.ResponseWriter, r *http.Request) (any, error)) {
		mux.HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			result, err := serve(w, r)
			respond(w, result, err)
		})
	}
	flag := func(r *http.Request, name string) bool { return r.URL.Query().Get(name) == "true" }

	route("GET", "/peers", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return d.Peers(r.Context())
	})
	route("DELETE", "/peers/{peer}", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return struct{}{}, d.Revoke(r.Context(), r.PathValue("peer"))
	})
	route("POST", "/invites", withBody(func(r *http.Request, body InviteRequest) (any, error) {
		invite, err := d.Invite(r.Context(), body)
		return invited{invite}, err
	}))
	route("POST", "/leave", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return struct{}{}, d.Leave(r.Context(), flag(r, "force"))
	})
	route("GET", "/events", func(w http.ResponseWriter, r *http.Request) (any, error) {
		return stream(w, func(emit func(Event) error) error { return d.Events(r.Context(), flag(r, "follow"), emit) })
	})

	route("GET", "/topologies", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return d.Topologies(r.Context())
	})
	route("POST", "/topologies", withBody(func(r *http.Request, body Deployment) (any, error) {
		return d.Deploy(r.Context(), body)
	}))
	route("GET", "/topologies/{name}", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return d.Status(r.Context(), r.PathValue("name"))
	})
	route("GET", "/topologies/{name}/explanation", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return d.Explain(r.Context(), r.PathValue("name"))
	})
	route("POST", "/topologies/{name}/stop", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return d.Stop(r.Context(), r.PathValue("name"), flag(r, "force"))
	})
	route("POST", "/topologies/{name}/recover", func(_ http.ResponseWriter, r *http.Request) (any, error) {
		return d.Recover(r.Context(), r.PathValue("name"))
	})
	route("GET", "/topologies/{name}/logs", func(w http.ResponseWriter, r *http.Request) (any, error) {
		return stream(w, func(emit func(LogLine) error) error {
			return d.Logs(r.Context(), r.PathValue("name"), flag(r, "follow"), emit)
		})
	})
	route("PUT", "/topologies/{name}/operators/{op}/placement", withBody(func(r *http.Request, body Placement) (any, error) {
		return d.Place(r.Context(), r.PathValue("name"), r.PathValue("op"), body)
	}))
	route("GET", "/topologies/{name}/operators/{op}/records", func(w http.ResponseWriter, r *http.Request) (any, error) {
		return stream(w, func(emit func(Sample) error) error {
			return d.Tail(r.Context(), r.PathValue("name"), r.PathValue("op"), emit)
		})
	})
	route("POST", "/queries", func(w http.ResponseWriter, r *http.Request) (any, error) {
		return withBody(func(r *http.Request, body Deployment) (any, error) {
			_, _ = io.Copy(io.Discard, r.Body) // until its end, the server does not notice that the caller has gone
			return stream(w, func(emit func(Results) error) error { return d.Query(r.Context(), body, emit) })
		})(w, r)
	})
	return guard(token, mux)
}

type invited struct {
	Invite string `json:"invite"`
}

func guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		remote, _ := netip.ParseAddrPort(r.RemoteAddr)
		switch {
		case !remote.Addr().IsLoopback():
			respond(w, nil, Errorf(http.StatusForbidden, "the API answers plain HTTP only from its own machine"))
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			respond(w, nil, Errorf(http.StatusUnauthorized, "send `Authorization: Bearer TOKEN`, with the token from %s in the daemon's folder", endpointFile))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func withBody[T any](serve func(*http.Request, T) (any, error)) func(http.ResponseWriter, *http.Request) (any, error) {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		var body T
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return nil, Errorf(http.StatusBadRequest, "the request's body: %v", err)
		}
		return serve(r, body)
	}
}

// respond writes a result or an error. With neither, a stream has been written.
func respond(w http.ResponseWriter, result any, err error) {
	if result == nil && err == nil {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			failure = &Error{http.StatusInternalServerError, err.Error()}
		}
		w.WriteHeader(failure.Status)
		result = failure
	}
	_ = json.NewEncoder(w).Encode(result) // the client has gone, and cannot be told
}

// errorTrailer ends a stream that failed after it had begun.
const errorTrailer = "Wlsp2p-Error"

// stream writes JSON lines as they come.
func stream[T any](w http.ResponseWriter, follow func(emit func(T) error) error) (any, error) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	encoder, begun := json.NewEncoder(w), false
	encoder.SetEscapeHTML(false) // records pass through as they are
	err := follow(func(item T) error {
		begun = true
		return errors.Join(encoder.Encode(item), http.NewResponseController(w).Flush())
	})
	if err != nil && begun {
		w.Header().Set(http.TrailerPrefix+errorTrailer, err.Error())
		return nil, nil
	}
	return nil, err
}
