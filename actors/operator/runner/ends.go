package runner

import (
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// maxChunk is the most records that a source is asked for at once.
const maxChunk = 4096

// prepareConnector makes the runner's source or sink, from its definition in the registry.
func (r *Runner) prepareConnector(spec *topology.Connector) (err error) {
	if spec.Rate > 0 {
		// The bucket holds enough to make up for a hiccup.
		r.pace = rate.NewLimiter(rate.Limit(spec.Rate), int(min(spec.Rate/10, 1e9))+1)
	}
	if r.definition, err = r.daemon.Connectors.For(r.stage.Op); err != nil {
		return err
	}
	switch d, env := r.definition, r.env(); {
	case d.NewReceiver != nil:
		r.receiver, err = d.NewReceiver(env)
	case d.NewSource != nil:
		r.source, err = d.NewSource(env)
	case d.NewSink != nil:
		r.sink, err = d.NewSink(r.ctx, env)
		r.abandonAtExit()
	default:
		var sender connector.Sender
		if sender, err = d.NewSender(env); err == nil {
			r.batcher = connector.NewBatcher(env, sender)
		}
	}
	return err
}

func (r *Runner) open(t instance.Open) ([]byte, error) {
	switch {
	case r.receiver != nil:
		return r.connect(t)
	case r.batcher != nil:
		return t.Checkpoint, r.batcher.Open(r.ctx, t.Checkpoint)
	case r.source != nil:
		return r.source.Open(t.Checkpoint)
	}
	if roller, ok := r.sink.(connector.Roller); ok {
		roller.Restore(t.State)
	}
	return r.sink.Open(t.Checkpoint)
}

func (r *Runner) read() (any, error) {
	limit := maxChunk
	if r.pace != nil {
		limit = int(min(float64(r.pace.Limit())/200, maxChunk-1)) + 1 // five milliseconds' worth
	}
	var chunk work.Chunk
	var err error
	if r.connection != nil {
		chunk, err = r.connection.Read(r.ctx, limit)
	} else {
		chunk, err = r.source.Read(r.ctx, limit)
	}
	if errors.Is(err, connector.ErrEnded) || r.connection == nil && errors.Is(err, io.EOF) {
		return instance.Exhausted{}, nil
	}
	if err == nil && r.pace != nil {
		for n := len(chunk.Records); n > 0 && err == nil; n -= r.pace.Burst() { // a message is not split
			err = r.pace.WaitN(r.ctx, min(n, r.pace.Burst()))
		}
		now := time.Now().UnixMilli()
		for i := range chunk.Records {
			chunk.Records[i].Time = now
		}
	}
	if r.stage.Each() {
		addToMeta(chunk.Records, connector.Meta("host", r.daemon.Mesh.Self().Name))
	}
	r.addModified(chunk)
	r.redact(chunk.Logs)
	return chunk, err
}

func narrow(source connector.Source, fields []string) {
	if s, ok := source.(connector.Narrower); ok {
		s.Narrow(fields)
	}
}

// addToMeta adds the members of a JSON object to each record's meta.
func addToMeta(records []record.Record, object string) {
	plain, marked := "", object
	for i := range records {
		if meta := records[i].Meta; meta != plain {
			if plain, marked = meta, object; len(meta) > len("{}") {
				marked = strings.TrimSuffix(meta, "}") + "," + object[1:]
			}
		}
		records[i].Meta = marked
	}
}
