package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestRetryAfter(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	c, err := NewClient(&topology.Connector{}, server.URL)
	if err != nil {
		t.Fatal(err)
	}
	before := time.Now()
	if err := c.Send(t.Context(), http.MethodPost, server.URL, nil, nil); err == nil || c.notBefore.Sub(before) < maxRetryAfter || time.Until(c.notBefore) > maxRetryAfter {
		t.Errorf("got %v, and the next try is at %v", err, c.notBefore)
	}

	for value, want := range map[string]time.Duration{"": 0, "7": 7 * time.Second, "soon": 0, "-1": 0} {
		if got := retryAfter(value); got != want {
			t.Errorf("%q gives %v", value, got)
		}
	}
	if date := time.Now().Add(48 * time.Hour).UTC().Format(http.TimeFormat); retryAfter(date) < 24*time.Hour {
		t.Errorf("%q gives %v", date, retryAfter(date))
	}
}
