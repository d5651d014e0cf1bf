package conformance

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

type journal struct {
	mu     sync.Mutex
	events []connector.Event
	added  chan struct{}
}

func (j *journal) Since(seen int64) ([]connector.Event, int64, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.added = make(chan struct{})
	return j.events[seen:], int64(len(j.events)), j.added
}

func (j *journal) add(events ...connector.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, events...)
	close(j.added)
}

// happenings starts with the next event, and goes on from the last on another daemon, whose journal is in another order.
func happenings(*testing.T) fixture {
	return fixture{source: "{type: events, kinds: [failed, away]}", own: func(b *bench) {
		at := func(year int, kind string) connector.Event {
			return connector.Event{Time: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), Kind: kind, Peer: "pi", Text: "so"}
		}
		record := func(year int, kind string) string {
			return `{"time":"` + strconv.Itoa(year) + `-01-01T00:00:00.000Z","kind":"` + kind + `","topology":"","peer":"pi","text":"so"}`
		}
		d, env := b.deploy(topology.RoleSource, b.source)
		first := &journal{events: []connector.Event{at(2000, "failed")}}
		env.Host.Journal = first
		source := ct.Open(b.t, d.NewReceiver, env, nil)
		source.Await("listening")
		first.add(at(2100, "placed"), at(2101, "failed"))
		source.Expect(record(2101, "failed"))
		ct.Must(b.t, source.Close())

		env.Host.Journal = &journal{events: []connector.Event{at(2000, "failed"), at(2102, "away"), at(2101, "failed"), at(2001, "away")}}
		ct.Open(b.t, d.NewReceiver, env, source.Commit()).Expect(record(2102, "away"), record(2001, "away"))
	}}
}
