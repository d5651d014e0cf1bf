package mesh

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// AwaitClusters waits until the running daemons agree on one hierarchy of them all.
// It returns the members of each of the lowest clusters, by its coordinator.
func (m *Mesh) AwaitClusters(ctx context.Context) (clusters map[string][]string, err error) {
	running := m.Running()
	err = Await(ctx, func() error {
		var agreed map[string]string
		for _, d := range running {
			seen, err := d.clusters(ctx, Names(running...))
			if err != nil {
				return err
			}
			if agreed != nil && !maps.Equal(seen, agreed) {
				return fmt.Errorf("%s sees the clusters %v, and %s sees %v", running[0].Name, agreed, d.Name, seen)
			}
			agreed = seen
		}
		clusters = map[string][]string{}
		for _, name := range Names(running...) {
			clusters[agreed[name]] = append(clusters[agreed[name]], name)
		}
		return nil
	})
	return clusters, err
}

// clusters returns the coordinator that d sees for each of some daemons, which must be one of them.
func (d *Daemon) clusters(ctx context.Context, names []string) (map[string]string, error) {
	peers, err := d.Peers(ctx)
	if err != nil {
		return nil, err
	}
	seen := map[string]string{}
	for _, p := range peers {
		if slices.Contains(names, p.Name) {
			seen[p.Name] = p.Cluster
		}
	}
	for _, name := range names {
		if coordinator := seen[name]; coordinator == "" || seen[coordinator] != coordinator {
			return nil, fmt.Errorf("%s sees the clusters %v", d.Name, seen)
		}
	}
	return seen, nil
}
