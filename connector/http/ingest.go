package http

import (
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	maxConnections = 1024
	maxBodies      = 64 << 20 // bytes, of all the requests that are under way
)

var errBusy = errors.New("the topology is taking no more just now, and has kept nothing of this; send it again")

// An ingest source answers a request with 200 only once its records are committed.
type ingest struct {
	connector.Env
	tls     *tls.Config // nil for plain HTTP
	timeout time.Duration
	bodies  *semaphore.Weighted
}

func newIngest(env connector.Env) (_ *ingest, err error) {
	in := &ingest{Env: env, timeout: cmp.Or(env.Spec.Timeout, defaultTimeout), bodies: semaphore.NewWeighted(maxBodies)}
	if spec := env.Spec.TLS; spec.Cert != "" {
		if in.tls, err = connector.TLS(spec); err == nil && spec.CA != "" {
			in.tls.ClientCAs, in.tls.ClientAuth = in.tls.RootCAs, tls.RequireAndVerifyClientCert
		}
	} else if spec.CA != "" {
		err = errors.New("a source that listens needs `tls.cert:` and `tls.key:` beside `tls.ca:`")
	}
	return in, err
}

func (in *ingest) Receive(ctx context.Context, queue *connector.Queue) error {
	listener, err := net.Listen("tcp", in.Spec.Listen)
	if err != nil {
		return fmt.Errorf("%w; free that address, or change `listen:`", err)
	}
	scheme := "http"
	if listener = netutil.LimitListener(listener, maxConnections); in.tls != nil {
		scheme, listener = "https", tls.NewListener(listener, in.tls)
	}
	server := &http.Server{
		// Or any page that a user opens could post to a source on their machine.
		Handler: http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, answer := in.serve(w.Header(), r, queue)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(answer) // the sender may have gone
		})),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: in.timeout, WriteTimeout: 3 * in.timeout, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(io.Discard, "", 0),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	in.Health.OK(fmt.Sprintf("listening on %s://%s%s", scheme, listener.Addr(), cmp.Or(in.Spec.Route, "/")))
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.Background(), time.Second) // for the last answers
		defer cancel()
		return server.Shutdown(grace)
	}
}

type answer struct {
	Accepted int    `json:"accepted"`
	Error    string `json:"error,omitempty"`
}

func (in *ingest) serve(header http.Header, r *http.Request, queue *connector.Queue) (int, answer) {
	refuse := func(status int, err error) (int, answer) {
		if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			header.Set("Retry-After", "1")
		}
		return status, answer{Error: err.Error()}
	}
	switch {
	case !in.admits(r):
		header.Set("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized, errors.New("send the source's token as `Authorization: Bearer TOKEN`"))
	case in.Spec.Route != "" && r.URL.Path != in.Spec.Route:
		return refuse(http.StatusNotFound, errors.New("no source has this path"))
	case r.Method != http.MethodPost && r.Method != http.MethodPut:
		header.Set("Allow", "POST, PUT")
		return refuse(http.StatusMethodNotAllowed, errors.New("send records with POST"))
	}

	held := &meter{room: in.bodies}
	defer func() { in.bodies.Release(held.bytes) }()
	body, err := held.read(r)
	switch {
	case errors.Is(err, errBusy):
		return refuse(http.StatusTooManyRequests, err)
	case errors.Is(err, errCoding):
		header.Set("Accept-Encoding", codings)
		return refuse(http.StatusUnsupportedMediaType, fmt.Errorf("the body cannot be read: %w", err))
	case err != nil:
		return refuse(http.StatusBadRequest, fmt.Errorf("the body cannot be read: %w", err))
	}

	meta := connector.Meta("path", r.URL.Path[:min(len(r.URL.Path), 1024)])
	records, err := connector.Decode(in.Spec.Format, body, meta)
	status := http.StatusBadRequest
	if len(body) == readLimit {
		status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("it is larger than the limit of %d MB", record.MaxSize>>20)
	}
	if err != nil {
		err = fmt.Errorf("the body cannot be read: %w", err)
		if in.SkipErrors { // the sender is told in any case, so it does not matter if there is no room
			queue.Offer(r.Context(), connector.Returned(err, body, meta))
		}
		return refuse(status, err)
	}

	committed := make(chan struct{})
	grown := max(record.Size(records)-len(body), 0) // short records take many times their text
	if !held.take(grown) || !queue.Offer(r.Context(), connector.Message{Records: records, Ack: func() { close(committed) }}) {
		return refuse(http.StatusTooManyRequests, errBusy)
	}
	select {
	case <-committed:
		return http.StatusOK, answer{Accepted: len(records)}
	case <-r.Context().Done():
	case <-time.After(in.timeout):
	}
	return refuse(http.StatusServiceUnavailable, errors.New("this is not known to be committed; send it again, which may repeat it"))
}

// admits takes the token as a bearer's, or as the password of any user, since
// some devices can be given nothing but a URL.
func (in *ingest) admits(r *http.Request) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		_, given, _ = r.BasicAuth()
	}
	return in.Spec.Token == "" || subtle.ConstantTimeCompare([]byte(given), []byte(in.Spec.Token)) == 1
}

// A meter takes room for a body as it comes, whatever length it claims.
type meter struct {
	room  *semaphore.Weighted
	bytes int64
}

func (m *meter) read(r *http.Request) ([]byte, error) {
	body, err := unpack(r.Header, r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.TeeReader(io.LimitReader(body, readLimit), m))
}

func (m *meter) Write(p []byte) (int, error) {
	if !m.take(len(p)) {
		return 0, errBusy
	}
	return len(p), nil
}

func (m *meter) take(bytes int) bool {
	ok := m.room.TryAcquire(int64(bytes))
	if ok {
		m.bytes += int64(bytes)
	}
	return ok
}
