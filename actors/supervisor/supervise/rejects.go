package supervise

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
)

// rejectsEvery spaces the events about rejects, which every daemon logs.
const rejectsEvery = 10 * time.Second

// rejectNews is what the mesh has been told of a topology's rejects.
type rejectNews struct {
	told uint64    // how many there had ever been
	due  time.Time // the earliest for the next event
}

func (an *announcer) announceRejects() {
	if ever := an.view.Rejects.GetEver(); ever > an.rejects.told && !an.now.Before(an.rejects.due) {
		an.event("rejects", "", "set %s aside, the last at %s", english.Plural(int(ever-an.rejects.told), "record", ""), an.view.Rejects.Latest)
		an.rejects = rejectNews{ever, an.now.Add(rejectsEvery)}
	}
}

func (sw *statusWriter) rejectsRemedy() string {
	return fmt.Sprintf("see `wlsp2p rejects %s`, and then add --retry or --drop", sw.head().Name)
}

// rejectWarnings says that there are rejects, and how near their limit they are.
func (sw *statusWriter) rejectWarnings() []string {
	totals := sw.view.Rejects
	if totals.Total() == 0 {
		return nil
	}
	warning := fmt.Sprintf("%s has set %s aside", sw.head().Name, english.Plural(int(totals.Total()), "record", ""))
	if totals.Bytes >= ledger.MaxRejects/2 {
		warning += fmt.Sprintf(", which take %s, and it waits once they take %s", humanize.IBytes(uint64(totals.Bytes)), humanize.IBytes(ledger.MaxRejects))
	}
	return []string{warning + "; " + sw.rejectsRemedy()}
}
