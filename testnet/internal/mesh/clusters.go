package mesh

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// AwaitClusters waits until the running daemons agree on one hierarchy of them all, or just the witnesses, if any are given.
// It returns the members of each of the lowest clusters, by its coordinator.
func (m *Mesh) AwaitClusters(ctx context.Context, witnesses ...*Daemon) (clusters map[string][]string, err error) {
	running := m.Running()
	if len(witnesses) == 0 {
		witnesses = running
	}
	err = Await(ctx, func() error {
		var agreed map[string][]string
		for _, d := range witnesses {
			seen, err := d.chains(ctx, Names(running...))
			if err != nil {
				return err
			}
			if agreed != nil && !maps.EqualFunc(seen, agreed, slices.Equal) {
				return fmt.Errorf("%s sees the chains %v, and %s sees %v", witnesses[0].Name, agreed, d.Name, seen)
			}
			agreed = seen
		}
		clusters = map[string][]string{}
		for _, name := range Names(running...) {
			coordinator := agreed[name][0]
			clusters[coordinator] = append(clusters[coordinator], name)
		}
		return nil
	})
	return clusters, err
}

// chains returns the coordinators that d sees above each of some daemons. They must
// be among those daemons, and lead to one root.
func (d *Daemon) chains(ctx context.Context, names []string) (map[string][]string, error) {
	peers, err := d.Peers(ctx)
	if err != nil {
		return nil, err
	}
	seen, roots := map[string][]string{}, map[string]bool{}
	stranger := func(name string) bool { return !slices.Contains(names, name) }
	for _, p := range peers {
		if !stranger(p.Name) && len(p.Chain) > 0 && !slices.ContainsFunc(p.Chain, stranger) {
			seen[p.Name], roots[p.Chain[len(p.Chain)-1]] = p.Chain, true
		}
	}
	if len(seen) < len(names) || len(roots) != 1 {
		return nil, fmt.Errorf("%s sees no hierarchy of all of %v, but the chains %v", d.Name, names, seen)
	}
	return seen, nil
}
