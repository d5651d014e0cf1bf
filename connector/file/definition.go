package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
	"github.com/wlsp2p/wlsp2p/connector/file/bucket"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the file source and the file sink.
func Definitions() []connector.Definition {
	return []connector.Definition{{
		Type: "file", Doc: "Reads records from files, on a disk or in a bucket.", Medium: topology.Files,
		Keys: sourceKeys(), Schema: format.SourceSchema(bucketRule()),
		Check: checkSource, Complete: format.Complete, Locate: setPath, Inherit: inheritSource, Abilities: sourceAbilities,
		NewSource: sourceFor,
	}, {
		Type: "file", Doc: "Writes records to files, on a disk or in a bucket.", Medium: topology.Files,
		Keys: sinkKeys(), Schema: sinkSchema(),
		Check: checkSink, Complete: format.Complete, Locate: setPath, Abilities: sinkAbilities,
		NewSink: sinkFor,
	}}
}

// sourceFor applies a `start:` that is a time to each record if the source has `time:`, and else to whole files.
func sourceFor(env connector.Env) (connector.Source, error) {
	start, err := startOf(env.Spec, cmp.Or(env.Zone, time.UTC))
	if err != nil {
		return nil, fmt.Errorf("`start:` %w", err)
	}
	if start == 0 || env.Spec.Start == startEnd || env.Host.Time == nil {
		return sourceFrom(env, start)
	}
	rule, err := eventtime.NewRule(*env.Host.Time)
	if err != nil {
		return nil, err
	}
	source, err := sourceFrom(env, 0)
	if err != nil {
		return nil, err
	}
	return laterSource{source, rule, start}, nil
}

func sourceFrom(env connector.Env, start int64) (connector.Source, error) {
	how := reading{skipErrors: env.SkipErrors, start: start}
	if env.Spec.Abilities.Hosted {
		files, err := newObjects(env)
		return &series{spec: env.Spec, files: files, reading: how}, err
	}
	at, err := Locate(env.Spec, env.Host.Deployer, env.Host.Folders)
	if err != nil {
		return nil, err
	}
	if env.Spec.Follow {
		return newFollower(env.Spec, at, how, env.Health), nil
	}
	return newSource(env.Spec, at, how)
}

// sinkFor waits for as long as another process has the file locked.
func sinkFor(ctx context.Context, env connector.Env) (connector.Sink, error) {
	for { // trySink has waited a while each time
		sink, err := trySink(ctx, env)
		if !errors.Is(err, ErrLocked) || ctx.Err() != nil {
			return sink, err
		}
		env.Host.Waiting(err.Error())
	}
}

func trySink(ctx context.Context, env connector.Env) (connector.Sink, error) {
	if env.Spec.Abilities.Rolls {
		return newArchive(ctx, env)
	}
	at, err := Locate(env.Spec, env.Host.Deployer, env.Host.Folders)
	if err != nil {
		return nil, err
	}
	return NewSink(ctx, SinkConfig{
		Spec: env.Spec, At: at, Health: env.Health, Others: otherFiles(env.Host), Run: env.Incarnation, Restored: env.Host.Restored,
		// With a live source anywhere in the topology, no end may come at which to replace the file.
		SetAside: env.Spec.SetAside || env.Host.Live,
	})
}

// newArchive divides the path into the folder that is the same for all records, and the rest.
func newArchive(ctx context.Context, env connector.Env) (connector.Sink, error) {
	written := filepath.ToSlash(env.Spec.Written)
	names := strings.Split(written, "/")
	names = names[len(names)-archive.Depth(written):]
	policy := policyOf(env, strings.Join(names, "/"))
	if env.Spec.Abilities.Hosted {
		_, key := bucket.Split(written)
		store, err := bucket.NewStore(ctx, env, strings.TrimSuffix(key, policy.Path))
		if err != nil {
			return nil, err
		}
		return archive.New(env, policy, store), nil
	}
	folder := *env.Spec
	for range names {
		folder.Path, folder.Written = filepath.Dir(folder.Path), filepath.Dir(folder.Written)
	}
	at, err := Locate(&folder, env.Host.Deployer, env.Host.Folders)
	if err != nil {
		return nil, err
	}
	store, err := newFolderStore(ctx, env, at, policy.InPlace)
	if err != nil {
		return nil, err
	}
	return archive.New(env, policy, store), nil
}

// otherFiles returns the file connectors of the other operators, with their paths on this machine.
func otherFiles(host connector.Host) (others []*topology.Connector) {
	for _, spec := range host.Others {
		if !spec.UsesFiles() || !spec.Local() {
			continue
		}
		if at, err := Locate(spec, host.Deployer, host.Folders); err == nil {
			other := *spec
			other.Path = at.String()
			others = append(others, &other)
		}
	}
	return others
}
