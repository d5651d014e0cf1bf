package airports

// What reaches the display, and when.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"
)

const readEvery = 2 * time.Millisecond

// A Delay is how long a record took from when it was due at its source until it was in the display's file.
type Delay struct {
	At float64 `json:"at"` // when it was due
	Ms int     `json:"ms"`
}

type record struct {
	Feed string
	N    int
	Due  float64 // Unix milliseconds
}

// shown returns how many of a feed's records are for the display.
func (t trial) shown(f feed) int {
	return (f.records(t.scale*length) + destinations - 1) / destinations
}

// watch follows the display's file until it has as many records as it should.
func (t trial) watch(ctx context.Context) (delays []Delay, err error) {
	file, err := os.OpenFile(t.output(t.name), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	want := 0
	for _, f := range feeds {
		want += t.shown(f)
	}
	for unread := []byte(nil); len(delays) < want; time.Sleep(readEvery) {
		more, err := io.ReadAll(file)
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return nil, fmt.Errorf("the display has %d records of %d: %w", len(delays), want, err)
		}
		unread = append(unread, more...)
		now, whole := time.Now(), bytes.LastIndexByte(unread, '\n')+1
		records, err := parse(unread[:whole])
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			due := time.UnixMilli(int64(math.Round(r.Due)))
			delays = append(delays, Delay{float64(due.Sub(t.began).Milliseconds()) / 1000, int(now.Sub(due).Milliseconds())})
		}
		unread = unread[whole:]
	}
	return delays, nil
}

func parse(text []byte) (records []record, err error) {
	for line := range bytes.Lines(text) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("the display has the line %q: %w", line, err)
		}
		records = append(records, r)
	}
	return records, nil
}

// check returns an error unless the display has each feed's records for it, once and in order.
func (t trial) check() error {
	text, err1 := os.ReadFile(t.output(t.name))
	records, err2 := parse(text)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	seen := map[string]int{}
	for _, r := range records {
		if want := seen[r.Feed] * destinations; r.N != want {
			return fmt.Errorf("the display has record %d of %s in place of %d", r.N, r.Feed, want)
		}
		seen[r.Feed]++
	}
	for _, f := range feeds {
		if seen[f.name] != t.shown(f) {
			return fmt.Errorf("the display has %d records of %s, and should have %d", seen[f.name], f.name, t.shown(f))
		}
	}
	return nil
}
