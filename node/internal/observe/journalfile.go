package observe

// A journal is kept in a file of JSON lines, so that it outlasts its daemon. Events are appended as they
// come, and not synced. When the file has twice as many as the journal holds, it is written anew.

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"sync"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/durable"
)

// Keep reads the events in a file, and adds all further ones to it until stop is called. It must
// come before the first event. A file that cannot be read or written costs only its events.
func (j *Journal) Keep(path string) (stop func()) {
	f := &journalFile{Journal: j, path: path}
	f.load()
	stopping := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for {
			select {
			case <-f.save():
			case <-stopping:
				f.save()
				return
			}
		}
	})
	return func() { close(stopping); writer.Wait() }
}

type journalFile struct {
	*Journal
	path  string
	saved int64 // how many of the journal's events it has been given
	lines int
	torn  bool // it may end within a line, or lack some
}

func (f *journalFile) load() {
	data, _ := os.ReadFile(f.path)
	for line := range bytes.Lines(data) {
		var e connector.Event
		if f.lines++; json.Unmarshal(line, &e) == nil && e.Kind != "" {
			f.add(e)
		}
	}
	f.torn = len(data) > 0 && data[len(data)-1] != '\n'
	_, f.saved, _ = f.Since(0)
}

// save writes the events that are new, and returns a channel that the next one closes.
func (f *journalFile) save() (added <-chan struct{}) {
	events, total, added := f.Since(f.saved)
	if len(events) == 0 {
		return added
	}
	write := appendTo
	if f.torn || f.lines+len(events) > 2*journalSize {
		events, total, added = f.Since(0)
		write, f.lines = durable.WriteFile, 0
	}
	var text bytes.Buffer
	for _, e := range events {
		_ = json.NewEncoder(&text).Encode(e) // it fails only for a year beyond 9999
	}
	err := write(f.path, text.Bytes())
	if f.saved, f.lines, f.torn = total, f.lines+len(events), err != nil; f.torn {
		log.Debugw("cannot store events", "err", err)
	}
	return added
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
