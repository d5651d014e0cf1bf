package api

import (
	"net/http"
	"reflect"

	"golang.org/x/sync/semaphore"
)

const (
	maxDrafts  = 8   // at once; each is unpacked and bundled
	maxStreams = 128 // of the token that only reads, which so cannot crowd an admin out
)

// quotas bound the requests that cost much for as long as they last.
type quotas struct{ drafts, streams *semaphore.Weighted }

func newQuotas() quotas {
	return quotas{semaphore.NewWeighted(maxDrafts), semaphore.NewWeighted(maxStreams)}
}

// limit returns h within the quota that suits it, if any does.
func (q quotas) limit(h handler) handler {
	serve := h.serve
	h.serve = func(w http.ResponseWriter, r *http.Request) error {
		switch {
		case h.body == reflect.TypeFor[Draft](), h.body == reflect.TypeFor[DraftTest]():
			if !q.drafts.TryAcquire(1) {
				return Errorf(http.StatusTooManyRequests, "this daemon is at work on %d drafts, which is the limit; try again in a moment", maxDrafts)
			}
			defer q.drafts.Release(1)
		case h.contentType == linesType && accessOf(r) == Read:
			if !q.streams.TryAcquire(1) {
				return Errorf(http.StatusTooManyRequests, "`read_token` has %d streams open on this daemon, which is the limit; close one, or ask another daemon", maxStreams)
			}
			defer q.streams.Release(1)
		}
		return serve(w, r)
	}
	return h
}
