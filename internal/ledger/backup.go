package ledger

// A ledger is consistent after every entry, since nothing is committed before what it derives from.
// So a backup is its keys as of one entry. A restore founds a topology that stays stopped until
// entries have brought all those keys.

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Unrestored is the reason why a topology is stopped while it lacks pages of its backup.
const Unrestored = "it is being restored; if that has been cut off, remove it and restore it again"

// notBackedUp has the tags of what belongs to one incarnation, or is on a backup's first page. No page may have them.
const notBackedUp = headTag + codeTag + parcelTag + historyTag + notesTag + chunkTag

// A Backup reads a store that does not change, page by page.
type Backup struct {
	Store  Reader
	Page   *wire.BackupPage // the last that was read
	cursor []byte
}

// Next reads the next page. The first has the head and the code, and each other about size bytes of keys.
func (b *Backup) Next(size int) error {
	b.Page = &wire.BackupPage{Number: b.Page.GetNumber() + 1}
	if b.Page.Number == 1 {
		return b.readHead()
	}
	b.Page.Last = true
	b.Store.Scan(b.cursor, []byte{0xff}, func(key, value []byte) bool {
		if size <= 0 {
			b.cursor, b.Page.Last = bytes.Clone(key), false
		} else if strings.IndexByte(notBackedUp, key[0]) < 0 {
			b.Page.Keys, b.Page.Values = append(b.Page.Keys, bytes.Clone(key)), append(b.Page.Values, bytes.Clone(value))
			size -= len(key) + len(value)
		}
		return b.Page.Last
	})
	return nil
}

func (b *Backup) readHead() error {
	head, notes := &wire.Head{}, &wire.Notes{}
	if err := errors.Join(proto.Unmarshal(b.Store.Get([]byte(headTag)), head), proto.Unmarshal(b.Store.Get([]byte(notesTag)), notes)); err != nil {
		return err
	}
	g, err := plan.Read(head.Deploy)
	if err != nil {
		return err
	}
	// Positions hold for the version in force, whether or not an update waits.
	head.Update, head.Plan.Instances = nil, nil
	head.Plan.Retired = Retired(head.Plan, notes)
	b.Page.Head, b.Page.Code = head, map[string][]byte{}
	for _, hash := range g.Hashes() {
		b.Page.Code[hash] = b.Store.Get(codeKey(hash))
	}
	return nil
}

// CheckPage returns an error unless a ledger could read all that is on a page. A keeper
// takes what it cannot read for a damaged disk.
func CheckPage(page *wire.BackupPage) error {
	if len(page.Keys) != len(page.Values) {
		return errors.New("its keys and values do not pair up")
	}
	for i, key := range page.Keys {
		if len(key) == 0 || strings.IndexByte(notBackedUp, key[0]) >= 0 || !readable(key, page.Values[i]) {
			return fmt.Errorf("the entry %.40q makes no sense", key)
		}
	}
	return nil
}

func readable(key, value []byte) bool {
	parses := func(m proto.Message) bool { return proto.Unmarshal(value, m) == nil }
	switch string(key[:1]) {
	case unitTag:
		u := &wire.Unit{}
		return parses(u) && u.Name == string(key[1:])
	case keysTag:
		return parses(&wire.KeyState{})
	case patchTag:
		return len(key) > patchSuffix && parses(&wire.KeyState{})
	case outputsTag, timerTag:
		return len(key) > bytes.IndexByte(key, 0)+8 && (string(key[:1]) == timerTag || parses(&wire.Records{}))
	case totalsTag:
		return parses(&wire.RejectTotals{})
	case rejectTag, lateTag:
		return parses(&wire.KeptReject{})
	case alikeTag:
		return len(value) == 8
	}
	return true
}

// Fits returns an error unless g can go on from the state that was backed up under another graph.
func Fits(backedUp, g *plan.Graph) error {
	for _, s := range backedUp.Stages {
		if !carries(s, g) || strings.Join(inputs(s), " ") != strings.Join(inputs(g.Stage(s.Name)), " ") {
			return fmt.Errorf("it lacks %s, or gives it other inputs, another key or another kind", writtenAs(s))
		}
	}
	for _, s := range g.Stages {
		if backedUp.Stage(s.Name) == nil {
			return fmt.Errorf("it adds %s, or a step to that", writtenAs(s))
		}
	}
	return nil
}

// restore stores a page, which has been checked, and starts the topology after the last. A repeat changes nothing.
func (l *Ledger) restore(page *wire.BackupPage) proto.Message {
	if l.Head().Restoring {
		for i, key := range page.Keys {
			l.store.Set(key, page.Values[i])
		}
		if page.Last {
			l.start(page.Head)
		}
	}
	return &wire.Restored{Number: page.Number}
}

// start reads what the pages have brought, and goes on as the topology whose head was backed up.
func (l *Ledger) start(was *wire.Head) {
	g, err := plan.Read(l.Head().Deploy, was.Published...)
	if err != nil {
		return // Found has read it
	}
	head := proto.CloneOf(l.Head())
	head.State, head.Reason, head.Restoring = wire.State_STATE_RUNNING, "", false
	head.Revision = max(head.Revision, was.Revision) + 1 // births are revisions, and must not recur
	head.Published, head.Births = g.Published, was.Births
	head.Plan = &wire.Plan{Choices: was.Plan.GetChoices(), Pins: was.Plan.GetPins(), Retired: was.Plan.GetRetired()}
	l.putHead(g, head)

	l.units, l.rejects = map[string]*wire.Unit{}, &wire.RejectTotals{}
	_ = proto.Unmarshal(l.store.Get([]byte(totalsTag)), l.rejects) // see CheckPage
	for _, s := range g.Stages {
		for _, name := range s.Units() {
			u := &wire.Unit{}
			_ = proto.Unmarshal(l.store.Get(unitKey(name)), u)
			u.Name, l.units[name] = name, u
		}
	}
	l.findChains()
	l.fence()
}

// abandonRestore removes a topology that has only some pages of its backup.
func (l *Ledger) abandonRestore() {
	l.edit(func(h *wire.Head) { h.State, h.Reason, h.Restoring = wire.State_STATE_REMOVED, "", false })
	l.release()
	for _, tag := range []string{rejectTag, alikeTag, countedTag, lateTag, lateTotalsTag, totalsTag} {
		l.store.DeleteRange(Range([]byte(tag)))
	}
}
