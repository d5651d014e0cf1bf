package livequery

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// Callers holds the names of the running queries, each with the writer of its results
// once it has one. The zero value is ready for use.
type Callers struct {
	mu     sync.Mutex
	byName map[string]io.Writer
}

// claim takes the first free name among names, and returns it. It returns "" if all are taken.
func (c *Callers) claim(names ...string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]io.Writer{}
	}
	for _, name := range names {
		if _, taken := c.byName[name]; !taken {
			c.byName[name] = nil
			return name
		}
	}
	return ""
}

func (c *Callers) connect(name string, w io.Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byName[name] = w
}

func (c *Callers) release(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
}

// Writer returns where the stdout sink of a topology writes, or nil if it is no query.
func (c *Callers) Writer(name string) io.Writer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

// A caller hands results to the one goroutine that emits them.
type caller struct {
	results chan api.Results
	gone    <-chan struct{}
}

func (c caller) send(r api.Results) {
	select {
	case c.results <- r:
	case <-c.gone:
	}
}

// Write takes whole lines. Once the caller has gone it drops them, since the topology is being stopped.
func (c caller) Write(lines []byte) (int, error) {
	var r api.Results
	for line := range bytes.Lines(bytes.Clone(lines)) {
		r.Records = append(r.Records, json.RawMessage(bytes.TrimSpace(line)))
	}
	c.send(r)
	return len(lines), nil
}
