package stdio

import (
	"context"
	"fmt"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the source of standard input and the sink of standard output.
func Definitions() []connector.Definition {
	return []connector.Definition{{
		Type: "stdin", Doc: "Reads standard input, under `wlsp2p run`.", Medium: topology.Stream,
		Keys: format.SourceKeys(), Schema: format.SourceSchema(), Check: format.CheckSource, Complete: format.Complete, Inherit: format.Inherit,
		NewSource: func(env connector.Env) (connector.Source, error) {
			if env.Host.Stdin == nil {
				return nil, noStream(env)
			}
			return NewSource(env.Spec, env.Host.Stdin, env.SkipErrors), nil
		},
	}, {
		Type: "stdout", Doc: "Writes to standard output, under `wlsp2p run`.", Medium: topology.Stream,
		Keys: format.SinkKeys(), Schema: format.SinkSchema(), Check: format.CheckSink, Complete: format.Complete, Abilities: format.SinkAbilities,
		NewSink: func(_ context.Context, env connector.Env) (connector.Sink, error) {
			if env.Host.Stdout == nil {
				return nil, noStream(env)
			}
			return NewSink(env.Spec, env.Host.Stdout), nil
		},
	}}
}

func noStream(env connector.Env) error {
	return fmt.Errorf("%s works only under `wlsp2p run`", env.Spec.Type)
}
