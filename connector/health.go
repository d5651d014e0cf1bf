package connector

import (
	"fmt"
	"sync"
	"time"
)

// maxParkedNotices is how many notices wait for a connector's next instance.
const maxParkedNotices = 16

// Health follows whether a connector reaches what it is for. It is safe for
// concurrent use, and a nil one keeps nothing.
type Health struct {
	mu      sync.Mutex
	report  func(detail string, err error)
	notify  func(text string)
	parked  []string // notices
	known   bool
	detail  string
	failing time.Time // since when; zero while all is well
	problem error
}

// NewHealth returns a Health that reports each change, in order, and passes notices on.
func NewHealth(report func(detail string, err error), notify func(text string)) *Health {
	return &Health{report: report, notify: notify}
}

// Notice tells the user of something that is no outage, such as a gap in a stream.
func (h *Health) Notice(format string, args ...any) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.notify != nil {
		h.notify(fmt.Sprintf(format, args...))
	}
}

// park keeps notices until resume.
func (h *Health) park() {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notify = func(text string) { h.parked = append(h.parked[:min(len(h.parked), maxParkedNotices-1)], text) }
}

// resume reports to where next does from now on, and starts with how things stand.
func (h *Health) resume(next *Health) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.report, h.notify = next.report, next.notify; h.known {
		h.report(h.detail, h.problem)
	}
	for _, text := range h.parked {
		next.Notice("%s", text)
	}
	h.parked = nil
}

// OK says that the connector works, and ends an outage. A detail, such as the
// address that it listens on, is shown in `status` until another replaces it.
func (h *Health) OK(detail string) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if detail == "" {
		detail = h.detail
	}
	if !h.known || !h.failing.IsZero() || detail != h.detail {
		h.known, h.detail, h.failing, h.problem = true, detail, time.Time{}, nil
		h.report(detail, nil)
	}
}

// Trouble says that the connector does not work just now, and will try again.
// It returns how long that has been so.
func (h *Health) Trouble(err error) time.Duration {
	if h == nil {
		return 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failing.IsZero() {
		h.failing = time.Now()
	}
	if h.problem == nil || err.Error() != h.problem.Error() {
		h.known, h.problem = true, err
		h.report(h.detail, err)
	}
	return time.Since(h.failing)
}
