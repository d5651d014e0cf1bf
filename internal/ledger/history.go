package ledger

// The versions that updates have replaced. Each is kept as it was signed, with its code, so that
// it can be read and deployed again.

import (
	"bytes"
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A ledger keeps so many past versions, and fewer if their code together is larger than this.
// It always keeps the last.
const (
	maxPastVersions = 20
	maxPastBytes    = 64 << 20
)

// History returns the past versions, followed by the one in force.
func (l *Ledger) History() *wire.History {
	return &wire.History{Versions: append(slices.Clip(l.history.Versions), l.inForce()), Replaced: l.history.Replaced}
}

func (l *Ledger) inForce() *wire.PastVersion {
	d := l.place.Deploy
	return &wire.PastVersion{
		Number: l.history.Replaced + 1, Id: d.Id, TimeMs: d.TimeMs, By: cmp.Or(d.By, d.Deployer), RollbackOf: d.RollbackOf,
		Sealed: slices.ContainsFunc(l.place.Topology.Operators, func(op *topology.Operator) bool { return len(op.Remote().Placeholders()) > 0 }),
		Hashes: append([]string{wire.BundleHash(wire.Encode(l.Head().Deploy))}, l.place.Hashes()...),
	}
}

// Version returns a version with its code, or for 0 the one in force. It is empty if that version is not kept.
func (l *Ledger) Version(number uint64) *wire.Install {
	number = cmp.Or(number, l.history.Replaced+1)
	install := &wire.Install{Code: map[string][]byte{}}
	for _, v := range l.History().Versions {
		if v.Number != number {
			continue
		}
		if install.Deploy = l.Head().Deploy; number <= l.history.Replaced {
			install.Deploy = &wire.Signed{}
			_ = proto.Unmarshal(l.store.Get(codeKey(v.Hashes[0])), install.Deploy) // its reader checks the signature
		}
		for _, hash := range v.Hashes[1:] {
			install.Code[hash] = l.store.Get(codeKey(hash))
		}
	}
	return install
}

// PastSecrets returns the ids under which admins hold the secrets of past versions.
func (l *Ledger) PastSecrets() (ids []string) {
	versions := l.history.Versions
	if l.Head().Update != nil { // which may wait for longer than an unused secret is kept
		versions = append(slices.Clip(versions), l.inForce())
	}
	for _, v := range versions {
		if v.Sealed {
			ids = append(ids, wire.PastDeploy(v.Id))
		}
	}
	return ids
}

// retire adds the version in force to the history, as next takes its place. A deploy that changes
// nothing makes no version. One with secrets always does, since the ledger cannot compare those.
func (l *Ledger) retire(next *plan.Graph) {
	v, d := l.inForce(), l.place.Deploy
	if l.firstRules || !v.Sealed && d.Deployer == next.Deploy.Deployer && bytes.Equal(d.Description, next.Deploy.Description) {
		return
	}
	versions := slices.Clip(l.history.Versions)
	if !l.place.Topology.Exposed() {
		l.store.Set(codeKey(v.Hashes[0]), wire.Encode(l.Head().Deploy))
		versions = append(versions, v)
	}
	l.putHistory(&wire.History{Versions: l.latestThatFit(versions), Replaced: v.Number})
}

func (l *Ledger) latestThatFit(versions []*wire.PastVersion) []*wire.PastVersion {
	counted, size := map[string]bool{}, 0
	for i, v := range slices.Backward(versions) {
		for _, hash := range v.Hashes {
			if !counted[hash] {
				counted[hash], size = true, size+len(l.store.Get(codeKey(hash)))
			}
		}
		if count := len(versions) - i; count > maxPastVersions || count > 1 && size > maxPastBytes {
			return versions[i+1:]
		}
	}
	return versions
}

func (l *Ledger) putHistory(h *wire.History) {
	l.history = h
	l.store.Set([]byte(historyTag), wire.Encode(h))
}

// dropUnusedCode deletes the code that neither next nor a past version has.
func (l *Ledger) dropUnusedCode(next *plan.Graph) {
	used := next.Hashes()
	for _, v := range l.history.Versions {
		used = append(used, v.Hashes...)
	}
	from, to := Range([]byte(codeTag))
	for _, key := range keysIn(l.store, from, to, 0) {
		if !slices.Contains(used, string(key[len(codeTag):])) {
			l.store.Delete(key)
		}
	}
}
