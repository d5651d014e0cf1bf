package connector

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// A Start is where a source that has a past begins, the first time. The zero one is the beginning.
type Start struct {
	End  bool
	Time time.Time
}

// KeyStart returns the key `start`, whose text in the manual opens with some words.
func KeyStart(opening string) Key {
	return Key{
		Name: "start", Implied: "`beginning`",
		Doc: opening + ": where it begins the first time. `beginning`, `end`, or a time such as `2026-03-01T08:00:00Z`",
	}
}

// CheckStart finds a mistake in `start`.
func CheckStart(s *Settings, complain Complain) {
	if _, err := (Env{Spec: s}).Start(); err != nil && !strings.Contains(s.Option("start"), "${") {
		complain("start", "%v", err)
	}
}

// Start returns what the key `start` says. A time without a zone is in the topology's.
func (e Env) Start() (Start, error) {
	text := e.Option("start")
	if text == "" || text == "beginning" || text == "end" {
		return Start{End: text == "end"}, nil
	}
	ms, err := timestamp.Default(cmp.Or(e.Zone, time.UTC)).Text(text, timestamp.Unknown, timestamp.Unknown)
	if err != nil || !timestamp.Dated(text) {
		return Start{}, fmt.Errorf("`start:` cannot be %s; write beginning, end, or a time such as 2026-03-01T08:00:00Z", Quote(text))
	}
	return Start{Time: time.UnixMilli(ms)}, nil
}
