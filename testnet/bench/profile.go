package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/pprof/profile"

	"github.com/wlsp2p/wlsp2p/examples/nexmark"
)

// guide is where the Go compiler looks for a profile, from the root of the checkout.
const guide = "cmd/wlsp2p/default.pgo"

// profile makes the guide anew, from the jobs of peers and formats, and from Nexmark.
func (s *session) profile(ctx context.Context) error {
	measured := s.binary
	defer func() { s.binary = measured }()
	if err := errors.Join(s.build(ctx, "wlsp2p-profiled", "-tags=profile", "-pgo=off"), duckDB.install(ctx, s)); err != nil {
		return err
	}
	for c, jobs := range map[*contender][]job{asQuery: {light, keyed, keyedCSV, keyedParquet}, onGoja: plainJobs} {
		for _, j := range jobs {
			records := s.records
			if c == asQuery { // so that they weigh about as much as the scripts
				records *= 3
			}
			if _, err := s.attempt(ctx, c, j, records); err != nil {
				return err
			}
		}
	}
	events := scale{s.path("nexmark"), s.records / 10}
	if err := s.generateEvents(ctx, events); err != nil {
		return err
	}
	for n := range nexmark.Queries {
		if _, err := costOf(s.command(ctx, s.binary, "run", filepath.Join(events.dir, fmt.Sprintf("q%d.yaml", n)))); err != nil {
			return err
		}
	}
	return mergeProfiles(s.path("*.pprof"), guide)
}

// mergeProfiles keeps of some profiles only what the compiler reads: calls, by function and line.
func mergeProfiles(pattern, to string) error {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	var all []*profile.Profile
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if p, err := profile.ParseData(data); err == nil { // the last of each process is cut short
			all = append(all, p)
		}
	}
	merged, err := profile.Merge(all)
	if err != nil {
		return err
	}
	for _, sample := range merged.Sample {
		sample.Location, sample.Label = sample.Location[:min(len(sample.Location), 2)], nil
	}
	for _, l := range merged.Location {
		l.Address, l.Mapping = 0, nil
	}
	for _, f := range merged.Function {
		f.Filename = ""
	}
	merged.Mapping = nil
	var data bytes.Buffer
	if err := merged.Compact().Write(&data); err != nil {
		return err
	}
	fmt.Printf("%s has %d kB.\n", to, data.Len()/1000)
	return os.WriteFile(to, data.Bytes(), 0o600)
}
