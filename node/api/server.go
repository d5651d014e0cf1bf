package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"
)

const (
	prefix = "/api/v1"

	// MaxCode bounds the bundles of one topology together, in bytes.
	MaxCode = 48 << 20
	maxBody = MaxCode*4/3 + 2<<20

	jsonType  = "application/json"
	linesType = "application/x-ndjson"

	// errorTrailer ends a stream that failed after it had begun.
	errorTrailer = "Wlsp2p-Error"
)

// Handler serves d to those whom the guard lets in.
func Handler(d Daemon, g Guard) http.Handler {
	outer, inner := http.NewServeMux(), http.NewServeMux()
	outer.Handle("/", g.identify(inner)) // so that even a 404 takes a token
	quotas := newQuotas()
	for _, route := range routes(d) {
		route.handler = quotas.limit(route.handler)
		pattern, _, _ := strings.Cut(route.pattern, "?")
		mux := inner
		if route.need == Anyone {
			mux = outer
		}
		mux.HandleFunc(pattern, route.serve)
	}
	return outer
}

func (route route) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if route.handler.upload && accessOf(r) == Admin {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // it fails only if the client has gone
	} else {
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	}
	if route.need == Admin && accessOf(r) != Admin {
		fail(w, Errorf(http.StatusForbidden, "this token only reads; a change takes `token` from %s in the daemon's folder", endpointFile))
	} else if err := route.handler.serve(w, r); err != nil {
		fail(w, err)
	}
}

// A handler serves a route, and knows the types of what it takes and gives.
type handler struct {
	body, result reflect.Type // nil where there is no JSON
	contentType  string
	serve        func(http.ResponseWriter, *http.Request) error // which has written nothing if it fails
	upload       bool                                           // it takes a form with a file, of any size
}

// answer gives one JSON document.
func answer[R any](f func(*http.Request) (R, error)) handler {
	return handler{result: reflect.TypeFor[R](), contentType: jsonType, serve: func(w http.ResponseWriter, r *http.Request) error {
		result, err := f(r)
		if err == nil {
			respond(w, http.StatusOK, result)
		}
		return err
	}}
}

// exchange takes one JSON document, and gives one.
func exchange[B, R any](f func(*http.Request, B) (R, error)) handler {
	h := answer(func(r *http.Request) (result R, _ error) {
		body, err := decode[B](r)
		if err != nil {
			return result, err
		}
		return f(r, body)
	})
	h.body = reflect.TypeFor[B]()
	return h
}

// lines gives JSON lines as they come.
func lines[R any](f func(r *http.Request, emit func(R) error) error) handler {
	return handler{result: reflect.TypeFor[R](), contentType: linesType, serve: func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", linesType)
		w.Header().Set("X-Accel-Buffering", "no") // or nginx holds lines back
		encoder, begun := json.NewEncoder(w), false
		encoder.SetEscapeHTML(false) // records pass through as they are
		err := f(r, func(item R) error {
			begun = true
			return errors.Join(encoder.Encode(item), http.NewResponseController(w).Flush())
		})
		if err != nil && begun {
			w.Header().Set(http.TrailerPrefix+errorTrailer, err.Error())
			return nil
		}
		return err
	}}
}

// linesFor takes one JSON document, and gives JSON lines.
func linesFor[B, R any](f func(r *http.Request, body B, emit func(R) error) error) handler {
	h := lines(func(r *http.Request, emit func(R) error) error {
		body, err := decode[B](r)
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, r.Body) // until its end, the server does not notice that the caller has gone
		return f(r, body, emit)
	})
	h.body = reflect.TypeFor[B]()
	return h
}

func decode[B any](r *http.Request) (body B, _ error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, Errorf(http.StatusBadRequest, "the request's body: %v", err)
	}
	return body, nil
}

func fail(w http.ResponseWriter, err error) {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		failure = &Error{http.StatusInternalServerError, err.Error()}
	}
	if failure.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	respond(w, failure.Status, failure)
}

func respond(w http.ResponseWriter, status int, result any) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // the client has gone, and cannot be told
}
