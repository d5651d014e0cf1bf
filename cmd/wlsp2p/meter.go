package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	meterEvery = 250 * time.Millisecond
	logEvery   = 5 * time.Second // when standard error is no terminal
)

// A meter shows a topology's progress on standard error: on one line that it
// rewrites if that is a terminal, and otherwise now and then.
type meter struct {
	mu       sync.Mutex
	terminal bool
	silent   bool
	drawn    bool
	last     time.Time
	reason   string
}

// newMeter returns a meter, which stays out of the way if records go to a terminal.
func newMeter(prints bool) *meter {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	return &meter{terminal: isTerminal(os.Stderr), silent: prints && isTerminal(os.Stdout), last: time.Now()}
}

func (m *meter) show(s api.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch since := time.Since(m.last); {
	case s.Ended():
	case s.State == api.Pending && s.Reason != m.reason:
		m.erase()
		m.reason = s.Reason
		note("%s is pending: %s", s.Name, s.Reason)
	case m.silent:
	case m.terminal && since >= meterEvery:
		// With wrapping off, a long line stays one line, and can be erased.
		fmt.Fprintf(os.Stderr, "\x1b[?7l\r%s: %s\x1b[K\x1b[?7h", s.Name, progress(s))
		m.drawn, m.last = true, time.Now()
	case !m.terminal && since >= logEvery:
		note("%s: %s", s.Name, progress(s))
		m.last = time.Now()
	}
}

// interject writes a line above the meter.
func (m *meter) interject(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erase()
	note("%s", line)
}

func (m *meter) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erase()
}

func (m *meter) erase() {
	if m.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		m.drawn = false
	}
}

// progress says how far a topology has come.
func progress(s api.Status) string {
	if s.Draining {
		return "draining, with " + records(s.Owed) + " to deliver"
	}
	var parts []string
	if p := s.Progress; p.Total > 0 {
		parts = append(parts, fmt.Sprintf("%d%% of %s", 100*p.Done/p.Total, humanize.Bytes(uint64(p.Total))))
	}
	if len(s.Order) > 0 {
		parts = append(parts, fmt.Sprintf("%s from %q", records(s.Operators[s.Order[0]].In), s.Order[0]))
	}
	if eta := s.Progress.ETA; eta != nil && !s.Ended() {
		parts = append(parts, (time.Duration(*eta+1)*time.Second).String()+" left")
	}
	return strings.Join(parts, ", ")
}

// summarize tells what each operator of a finished topology did.
func summarize(t *topology.Topology, s api.Status) {
	note("%s finished.", s.Name)
	width := 0
	for _, name := range s.Order {
		width = max(width, len(name))
	}
	for _, name := range s.Order {
		op, written := s.Operators[name], t.Operator(name)
		counts := fmt.Sprintf("%s in, %s out", number(op.In), number(op.Out))
		switch {
		case written.Sink != nil && written.Sink.Trial:
			counts = "would get " + records(op.In)
		case op.Errors > 0 && written.KeepErrors:
			counts += ", " + number(op.Errors) + " set aside"
		case op.Errors > 0:
			counts += ", " + number(op.Errors) + " skipped"
		}
		note("  %-*s  %s", width, name, counts)
	}
}

func number(n uint64) string { return humanize.Comma(int64(n)) }

func records(n uint64) string { return plural(n, "record") }

func plural(n uint64, noun string) string {
	return number(n) + " " + english.PluralWord(int(n), noun, "")
}

// failure returns the error of a topology that ended any other way than by finishing.
func failure(s api.Status) error {
	switch s.State {
	case api.Failed:
		return fmt.Errorf("%s failed: %s", s.Name, s.Reason)
	case api.Stopped:
		return fmt.Errorf("%s was stopped", s.Name)
	}
	return nil
}
