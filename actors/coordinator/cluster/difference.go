package cluster

// Ids are most of what a coordinator sends, so it sends each member only those that are news to it.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// difference returns what turns the base into a list. Without a base, that is the list.
func difference(base, list *wire.MemberList) *wire.MemberList {
	if base == nil {
		return list
	}
	d := &wire.MemberList{Level: list.Level, Version: list.Version, Base: base.Version, Members: inOne(base.Members, list.Members), Homes: list.Homes}
	if !slices.Equal(base.Chain, list.Chain) {
		d.Chain = list.Chain
	}
	return d
}

// patched returns the list that a difference stands for, or nil if it is from another base.
func patched(base, d *wire.MemberList) *wire.MemberList {
	if d.Base == 0 {
		return d
	} else if d.Base != base.GetVersion() {
		return nil
	}
	list := &wire.MemberList{Level: d.Level, Version: d.Version, Members: inOne(base.Members, d.Members), Chain: d.Chain, Homes: d.Homes}
	if len(d.Chain) == 0 {
		list.Chain = base.Chain
	}
	return list
}

// inOne returns the ids that are in only one of two lists, sorted.
func inOne(a, b []string) []string {
	ids := slices.DeleteFunc(slices.Concat(a, b), func(id string) bool { return slices.Contains(a, id) && slices.Contains(b, id) })
	slices.Sort(ids)
	return ids
}
