package vault

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	maxSecrets = 4096 // removed ones included
	maxBytes   = 16 << 20

	// grace is how long an operator's secret is kept while no listing names its deploy.
	// It covers a deploy under way, and one that takes over the secrets of the last.
	grace = 10 * time.Minute
	// removedGrace is that for a topology that was removed. Ending its sessions may have to be tried again.
	removedGrace = 24 * time.Hour
)

// ErrFull says that a secret does not fit.
var ErrFull = fmt.Errorf("a daemon holds %d secrets and %d MB of them at most; those of replaced deploys are dropped after %.0f minutes",
	maxSecrets, maxBytes>>20, grace.Minutes())

// A vault is what one daemon holds, and what it has passed on.
type vault struct {
	self     string
	peers    wire.Peers
	listings map[string]*wire.Listing

	entries  map[Key]*entry
	bytes    int
	revision uint64 // rises with each change to the entries

	recipients map[string]*recipient // by peer id
	fed        map[*entry][]string   // whom feeds has chosen, since the directory last changed
	tickets    uint64
}

type entry struct {
	Secret
	revision uint64    // at which it was last worth sending
	unused   time.Time // since when; zero while it is in use, or may be
	withheld bool      // from some recipient, for being unused
}

// newVault returns an empty vault. Its tickets must not be those of an earlier run.
func newVault(self string, tickets uint64) *vault {
	return &vault{self: self, tickets: tickets, listings: map[string]*wire.Listing{}, entries: map[Key]*entry{}, recipients: map[string]*recipient{}}
}

// add stores as much of a secret as this daemon may hold, unless it has that already.
func (v *vault) add(s Secret) error {
	s, ok := s.shareOf(v.peers.Find(v.self))
	old, count, size := v.entries[keyOf(s.Terms)], len(v.entries)+1, v.bytes+proto.Size(s.signed)
	if !ok || old != nil && !s.supersedes(old.Secret) {
		return nil
	}
	if old != nil {
		count, size = count-1, size-proto.Size(old.signed)
	}
	if count > maxSecrets || size > maxBytes {
		return ErrFull
	}
	v.revision++
	v.entries[keyOf(s.Terms)], v.bytes = &entry{Secret: s, revision: v.revision}, size
	return nil
}

func (v *vault) drop(e *entry) {
	delete(v.entries, keyOf(e.Terms))
	v.bytes -= proto.Size(e.signed)
	v.revision++
}

// used reports whether a secret is one of the mesh's, or belongs to a version of a topology that may run.
func (v *vault) used(t *wire.SecretTerms) bool {
	l := v.listings[t.Topology]
	return t.Name != "" || slices.Contains(l.GetDeploys(), t.Deploy) && l.State != wire.State_STATE_REMOVED
}

// sweep drops what has been unused for long enough, and what we may no longer hold. It
// returns when to sweep again, or zero.
func (v *vault) sweep(now time.Time) (next time.Time) {
	self := v.peers.Find(v.self)
	for _, e := range slices.Collect(maps.Values(v.entries)) {
		l, patience := v.listings[e.Terms.Topology], grace
		if slices.Contains(l.GetDeploys(), e.Terms.Deploy) {
			patience = removedGrace
		}
		switch {
		case self == nil:
			v.drop(e)
		case e.Texts != nil && !e.Terms.Admits(self):
			v.drop(e)
			_ = v.add(e.Secret) // its terms alone, which take less room
		case v.used(e.Terms):
			if e.unused = (time.Time{}); e.withheld {
				v.revision++
				e.withheld, e.revision = false, v.revision
			}
		case l != nil && !v.peers.Quorum(l.Keepers): // we may not have heard of its latest deploy
			e.unused = time.Time{}
		case e.unused.IsZero():
			e.unused = now
			fallthrough
		case now.Sub(e.unused) < patience:
			next = wire.Earliest(next, e.unused.Add(patience))
		default:
			v.drop(e)
		}
	}
	return next
}

// latest returns the texts of all the operators in a topology's latest version, as far as we hold them.
func (v *vault) latest(topology string) map[string][]byte {
	texts, deploys := map[string][]byte{}, v.listings[topology].GetDeploys()
	for key, e := range v.entries {
		if len(deploys) > 0 && key.Deploy == deploys[len(deploys)-1] {
			maps.Copy(texts, e.Texts)
		}
	}
	return texts
}
