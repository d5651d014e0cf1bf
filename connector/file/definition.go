package file

import (
	"context"
	"errors"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the file source and the file sink.
func Definitions() []connector.Definition {
	return []connector.Definition{{
		Type: "file", Doc: "Reads records from files.", Medium: topology.Files,
		Keys: sourceKeys(), Check: format.CheckSource, Complete: format.Complete, Locate: setPath, Inherit: format.Inherit,
		NewSource: sourceFor,
	}, {
		Type: "file", Doc: "Writes records to a file.", Medium: topology.Files,
		Keys: sinkKeys(), Check: checkSink, Complete: format.Complete, Locate: setPath, Abilities: format.SinkAbilities,
		NewSink: sinkFor,
	}}
}

func sourceFor(env connector.Env) (connector.Source, error) {
	at, err := Locate(env.Spec, env.Host.Deployer, env.Host.Folders)
	if err != nil {
		return nil, err
	}
	if env.Spec.Follow {
		return NewFollower(env.Spec, at, env.SkipErrors, env.Health), nil
	}
	return NewSource(env.Spec, at, env.SkipErrors)
}

// sinkFor waits for as long as another process has the file locked.
func sinkFor(ctx context.Context, env connector.Env) (connector.Sink, error) {
	at, err := Locate(env.Spec, env.Host.Deployer, env.Host.Folders)
	if err != nil {
		return nil, err
	}
	config := SinkConfig{
		Spec: env.Spec, At: at, Health: env.Health, Others: otherFiles(env.Host),
		// With a live source anywhere in the topology, no end may come at which to replace the file.
		SetAside: env.Spec.SetAside || env.Host.Live,
	}
	for { // NewSink has waited a while each time
		sink, err := NewSink(ctx, config)
		if !errors.Is(err, ErrLocked) || ctx.Err() != nil {
			return sink, err
		}
		env.Host.Waiting(err.Error())
	}
}

// otherFiles returns the file connectors of the other operators, with their paths on this machine.
func otherFiles(host connector.Host) (others []*topology.Connector) {
	for _, spec := range host.Others {
		if !spec.UsesFiles() {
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
