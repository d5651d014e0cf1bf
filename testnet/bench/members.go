package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	memberCount = 50
	agreeWithin = 3 * time.Minute
)

// members measures how soon many daemons agree on who is there and on their clusters, and what an idle one costs.
func members(ctx context.Context, binary, _ string) (err error) {
	if err := needProc(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, agreeWithin, fmt.Errorf("%d daemons have not agreed in %s", memberCount, agreeWithin))
	defer cancel()
	m, err := mesh.Start(ctx, mesh.Config{Binary: binary}, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Crashes(), m.Close()) }()

	began := time.Now()
	for range memberCount {
		if _, err := m.Add(ctx); err != nil {
			return err
		}
	}
	fmt.Printf("%d daemons started, one after another, in %.1f s.\n", memberCount, time.Since(began).Seconds())
	if err := timeAgreement(ctx, m, "the last had started"); err != nil {
		return err
	}
	fmt.Println()
	if _, err := printIdle(ctx, m); err != nil {
		return err
	}
	fmt.Println()
	m.Daemons[0].Kill()
	return timeAgreement(ctx, m, "the founder was killed")
}

func timeAgreement(ctx context.Context, m *mesh.Mesh, event string) error {
	began := time.Now()
	if err := m.AwaitLinks(ctx); err != nil {
		return err
	}
	membership := time.Since(began)
	clusters, err := m.AwaitClusters(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("After %s, all agreed on membership in %.1f s, and on one hierarchy of %d clusters in %.1f s.\n",
		event, membership.Seconds(), len(clusters), time.Since(began).Seconds())
	return nil
}
