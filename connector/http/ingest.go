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
	"slices"
	"strings"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	maxConnections = 1024
	maxBodies      = 64 << 20 // bytes, of all the requests that are under way

	readLimit = record.MaxSize + 1 // which lets a body show that it is too large
)

var errBusy = errors.New("the topology is taking no more just now, and has kept nothing of this; send it again")

// An ingest source answers a request with 200 only once its records are committed, or else leaves the answer to a reply sink.
type ingest struct {
	connector.Env
	tls       *tls.Config // nil for plain HTTP
	timeout   time.Duration
	methods   []string
	signature signature
	bodies    *semaphore.Weighted

	replies  bool
	requests *openRequests
}

func (o *openRequests) newIngest(env connector.Env) (_ connector.Receiver, err error) {
	in := &ingest{
		Env: env, timeout: cmp.Or(env.Spec.Timeout, web.DefaultTimeout), methods: methodsOf(env.Spec), bodies: semaphore.NewWeighted(maxBodies),
		signature: signature{env.Option("hmac_secret"), cmp.Or(env.Option("hmac_header"), defaultSignatureHeader)},
		replies:   replies(env.Spec), requests: o,
	}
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
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { in.serve(r, queue).write(w) }),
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

func (r response) write(w http.ResponseWriter) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	for name, value := range r.headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // the sender may have gone
}

// receipt returns the source's own answer.
func receipt(status, accepted int, problem string) response {
	body, _ := json.Marshal(struct { // which cannot fail
		Accepted int    `json:"accepted"`
		Error    string `json:"error,omitempty"`
	}{accepted, problem})
	return response{status, map[string]string{"Content-Type": "application/json"}, append(body, '\n')}
}

// refusal returns an answer with an error, and with headers that are given as names and values in turn.
func refusal(status int, err error, headers ...string) response {
	r := receipt(status, 0, err.Error())
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		r.headers["Retry-After"] = "1"
	}
	for pair := range slices.Chunk(headers, 2) {
		r.headers[pair[0]] = pair[1]
	}
	return r
}

func (in *ingest) serve(r *http.Request, queue *connector.Queue) response {
	switch allowed := strings.Join(in.methods, ", "); {
	case crossOrigin(r):
		return refusal(http.StatusForbidden, errors.New("a web page of another origin may not send records"))
	case !in.admits(r):
		return refusal(http.StatusUnauthorized, errors.New("send the source's token as `Authorization: Bearer TOKEN`"), "WWW-Authenticate", "Bearer")
	case in.Spec.Route != "" && r.URL.Path != in.Spec.Route:
		return refusal(http.StatusNotFound, errors.New("no source has this path"))
	case !slices.Contains(in.methods, r.Method):
		return refusal(http.StatusMethodNotAllowed, errors.New("the source takes only "+allowed), "Allow", allowed)
	}

	held := &meter{room: in.bodies}
	defer func() { in.bodies.Release(held.bytes) }()
	body, err := in.read(r, held)
	switch {
	case errors.Is(err, errSignature):
		return refusal(http.StatusUnauthorized, err)
	case errors.Is(err, errBusy):
		return refusal(http.StatusTooManyRequests, err)
	case errors.Is(err, errCoding):
		return refusal(http.StatusUnsupportedMediaType, fmt.Errorf("the body cannot be read: %w", err), "Accept-Encoding", codings)
	case err != nil:
		return refusal(http.StatusBadRequest, fmt.Errorf("the body cannot be read: %w", err))
	}
	return in.deliver(r, body, held, queue)
}

// deliver hands a request's records to the topology, and waits for their commit or their reply.
func (in *ingest) deliver(r *http.Request, body []byte, held *meter, queue *connector.Queue) response {
	var id string
	var reply <-chan response
	if in.replies {
		id, reply = in.requests.open()
		defer in.requests.close(id)
	}
	meta := in.metaOf(r, id)
	records, err := in.decode(r, body, meta)
	status := http.StatusBadRequest
	if len(body) == readLimit {
		status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("it is larger than the limit of %d MB", record.MaxSize>>20)
	}
	if err != nil {
		err = fmt.Errorf("the body cannot be read: %w", err)
		// The sender is told in any case, so it does not matter if there is no room.
		if in.SkipErrors && (status == http.StatusBadRequest || in.signature.secret == "") {
			queue.Offer(r.Context(), connector.Returned(err, body, in.metaOf(r, "")))
		}
		return refusal(status, err)
	}

	committed := make(chan struct{})
	grown := max(record.Size(records)-len(body), 0) // short records take many times their text
	if !held.take(grown) || !queue.Offer(r.Context(), connector.Message{Records: records, Ack: func() { close(committed) }}) {
		return refusal(http.StatusTooManyRequests, errBusy)
	}
	late := refusal(http.StatusServiceUnavailable, errors.New("this is not known to be committed; send it again, which may repeat it"))
	ctx, cancel := context.WithTimeout(r.Context(), in.timeout)
	defer cancel()
	for waiting := committed; ; waiting = nil {
		select {
		case <-waiting:
			if !in.replies || len(records) == 0 {
				return receipt(http.StatusOK, len(records), "")
			}
			late = receipt(http.StatusGatewayTimeout, len(records), "the topology has taken this, and has not replied in time")
		case answer := <-reply:
			return answer
		case <-ctx.Done():
			return late
		}
	}
}

var origins = http.NewCrossOriginProtection()

// crossOrigin keeps any page that a user opens from sending records to a source on their machine.
// Here even a GET is a record, so every request is judged as a POST.
func crossOrigin(r *http.Request) bool {
	return origins.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil
}

// read returns a request's body, or as much as shows that it is too large.
func (in *ingest) read(r *http.Request, held *meter) ([]byte, error) {
	sent, err := in.signature.guard(r)
	if err != nil {
		return nil, err
	}
	unpacked, err := unpack(r.Header, sent)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.TeeReader(io.LimitReader(unpacked, readLimit), held))
	if err == nil && len(body) < readLimit { // a coding may end before the body does, and only that end checks the signature
		_, err = io.Copy(io.Discard, sent)
	}
	return body, err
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
