package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
)

// A stalled daemon answers only once its caller has gone.
type stalled struct{ Daemon }

func (stalled) Events(ctx context.Context, _ bool, _ func(Event) error) error {
	<-ctx.Done()
	return nil
}

func (stalled) CheckDraft(ctx context.Context, _ Draft) (Verdict, error) {
	<-ctx.Done()
	return Verdict{}, nil
}

func TestCostlyRequestsHaveQuotas(t *testing.T) {
	for _, c := range []struct {
		method, path, token string
		open, want          int
	}{
		{"POST", "/drafts/check", "admin", maxDrafts, http.StatusTooManyRequests},
		{"GET", "/events", "read", maxStreams, http.StatusTooManyRequests},
		{"GET", "/events", "admin", maxStreams, http.StatusOK},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := Handler(stalled{}, guard)
			status := func(ctx context.Context) int {
				r, w := httptest.NewRequestWithContext(ctx, c.method, "http://localhost"+prefix+c.path, strings.NewReader("{}")), httptest.NewRecorder()
				r.RemoteAddr = here
				r.Header.Set("Authorization", "Bearer "+c.token)
				h.ServeHTTP(w, r)
				return w.Code
			}
			gone, hangUp := context.WithCancel(t.Context())
			hangUp()
			first, hangUp := context.WithCancel(t.Context())
			go status(first)
			for range c.open - 1 {
				go status(t.Context())
			}
			synctest.Wait()
			if got := status(gone); got != c.want {
				t.Errorf("%+v: one more gets %d", c, got)
			}
			hangUp()
			synctest.Wait()
			if got := status(gone); got != http.StatusOK {
				t.Errorf("%+v: after one has ended, the next gets %d", c, got)
			}
		})
	}
}
