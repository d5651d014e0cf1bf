package connector

import (
	"errors"
	"strings"
	"testing"
)

func TestAPipelineRepeatsLittle(t *testing.T) {
	var p Pipeline
	var sends []string
	busy := 3
	send := func(items []Item) (verdicts []error) {
		var ids string
		for _, item := range items {
			var verdict error
			if ids += item.ID; item.ID == "b" {
				verdict = Rejected(errors.New("never"))
			} else if item.ID == "d" && busy > 0 {
				verdict, busy = errors.New("not now"), busy-1
			}
			verdicts = append(verdicts, verdict)
		}
		sends = append(sends, ids)
		return verdicts
	}
	var rejected string
	for items := []Item{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}, {ID: "e"}}; len(items) > 0; {
		n, err := p.Send(items, send)
		if items = items[n:]; IsRejected(err) {
			rejected, items = rejected+items[0].ID, items[1:]
		}
	}
	// What follows d goes once more after it, so that the last of a topic is the latest.
	if got := strings.Join(sends, " "); got != "abcde de d d e" || rejected != "b" {
		t.Errorf("it sends %s, and rejects %s", got, rejected)
	}
}
