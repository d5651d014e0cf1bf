package instance

import (
	"cmp"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// health is what an instance has heard of its connector or lookup.
type health struct {
	state     wire.Health_State
	detail    string
	lastError string
	errorAt   time.Time
	since     time.Time // the start of the outage
	logged    bool      // the outage was, so its end will be
	lacks     []string
	notices   []string // the latest
	noticed   uint64
}

const maxNotices = 4

func (i *Instance) notice(what string) {
	h := &i.health
	h.notices, h.noticed = append(slices.Clone(h.notices[max(len(h.notices)+1-maxNotices, 0):]), text(what)), h.noticed+1
	i.log([]work.Log{{Level: "warn", Text: what}})
}

// heed logs an error once, however often it comes and goes.
func (i *Instance) heed(m Health) {
	h := &i.health
	h.detail = text(m.Detail)
	if m.Problem == "" {
		if h.logged {
			i.log([]work.Log{{Level: "info", Text: "it works again"}})
		}
		h.state, h.logged = wire.Health_STATE_OK, false
		return
	}
	if h.state != wire.Health_STATE_RETRYING {
		h.state, h.since = wire.Health_STATE_RETRYING, i.now
	}
	if !h.logged && (text(m.Problem) != h.lastError || i.now.Sub(h.errorAt) > time.Minute) {
		h.logged = true
		i.log([]work.Log{{Level: "warn", Text: "trying again: " + m.Problem}})
	}
	h.lastError, h.errorAt = text(m.Problem), i.now
}

// works notes that a file or a stream has proved usable. A network connector says so itself.
func (i *Instance) works() {
	if !i.stage.Connector().Networked() && i.health.state == wire.Health_STATE_CONNECTING {
		i.health.state = wire.Health_STATE_OK
	}
}

// readHealth returns nil for an instance that has neither a connector nor a lookup.
func (i *Instance) readHealth() *wire.Health {
	if i.stage.Connector() == nil && i.stage.Remote() == nil {
		return nil
	}
	h := &i.health
	r := &wire.Health{State: h.state, Detail: h.detail, LastError: cmp.Or(i.failure, h.lastError), Lacks: h.lacks, Notices: h.notices, Noticed: h.noticed}
	if r.LastError != "" {
		r.LastErrorMs = h.errorAt.UnixMilli()
	}
	if i.failure != "" {
		r.State = wire.Health_STATE_FAILED
	} else if h.state == wire.Health_STATE_RETRYING {
		r.OutageMs = i.now.Sub(h.since).Milliseconds()
	}
	return r
}
