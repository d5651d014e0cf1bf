package testnet_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

// password is how a topology refers to that of the test servers.
const password = "${TEST_SERVER_PASSWORD}"

func init() { os.Setenv(strings.Trim(password, "${}"), testserver.Password) }

// A webhook keeps one body for each idempotency key.
type webhook struct {
	*httptest.Server
	down atomic.Bool

	mu      sync.Mutex
	keys    map[string]string
	bodies  []string
	repeats int
}

func newWebhook(t *testing.T) *webhook {
	w := &webhook{keys: map[string]string{}}
	w.Server = httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || w.down.Load() {
			answer.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		key := r.Header.Get("Idempotency-Key")
		switch first, seen := w.keys[key]; {
		case !seen:
			w.keys[key], w.bodies = string(body), append(w.bodies, string(body))
		case first == string(body):
			w.repeats++
		default:
			t.Errorf("the key %q came with %s, and with %s", key, first, body)
		}
	}))
	t.Cleanup(w.Close)
	return w
}

func (w *webhook) received() (bodies []string, repeats int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.bodies), w.repeats
}

// A producer sends numbered records, each until it is acknowledged.
type producer struct {
	name         string
	acknowledged atomic.Int64
	doubtful     map[string]int // tries whose fate it did not learn, by record; for once it has stopped
}

func reading(by string, n int64) string { return fmt.Sprintf(`{"by":%q,"n":%d}`, by, n) }

// run goes on until it is told to stop, and its last record is acknowledged.
func (p *producer) run(ctx context.Context, stop *atomic.Bool, send func(data string) (sure bool, err error)) {
	p.doubtful = map[string]int{}
	for failed := false; ctx.Err() == nil && (failed || !stop.Load()); time.Sleep(20 * time.Millisecond) {
		data := reading(p.name, p.acknowledged.Load())
		sure, err := send(data)
		if failed = err != nil; !failed {
			p.acknowledged.Add(1)
		} else if !sure {
			p.doubtful[data]++
		}
	}
}

// through sends with one of our own sinks.
func through(ctx context.Context, sink connector.Sender) func(string) (bool, error) {
	connected := false
	return func(data string) (bool, error) {
		if !connected {
			if err := sink.Connect(ctx); err != nil {
				return true, err
			}
		}
		_, err := sink.Send(ctx, connectortest.Items(data))
		connected = err == nil
		return false, err
	}
}
