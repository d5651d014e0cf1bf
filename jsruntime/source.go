package jsruntime

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// A checkpoint is checkpointVersion, a byte that is 1 if the source has ended,
// and the JSON of ctx.state, if it has any.
const checkpointVersion = 1

// A ScriptSource runs a script that has no inputs, in one worker. Its methods
// are for one goroutine.
//
// The script runs only a little ahead of Read, and waits there without using
// up its timeout. A worker that is killed from outside, or by a neighbour, is replaced,
// and start is called again with the state that followed the last record read.
type ScriptSource struct {
	config Config
	origin *child.Script
	worker *child.Copy // nil between one that was killed and the next
	state  []byte      // as of the last chunk read
	kills  int         // of workers, since that chunk
	err    error       // for every further Read: io.EOF, or a failure
}

var errNotOpen = errors.New("the script's source is not open")

// NewSource loads a script that has no inputs, and evaluates its top level.
func (p *Pool) NewSource(ctx context.Context, config Config) (*ScriptSource, error) {
	load := config.load()
	load.Source = true
	s := &ScriptSource{config: config, origin: p.workers.Script(load), err: errNotOpen}
	var err error
	if s.worker, err = s.origin.Start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Open calls the script's start, with the ctx.state that the checkpoint holds.
// It does not wait for start to return: a failure there is Read's to report.
func (s *ScriptSource) Open(checkpoint []byte) ([]byte, error) {
	if !errors.Is(s.err, errNotOpen) {
		return nil, errors.New("a script's source can be opened only once")
	}
	s.err = nil
	if len(checkpoint) > 0 {
		if len(checkpoint) < 2 || checkpoint[0] != checkpointVersion {
			s.err = fmt.Errorf("operator %s: its stored position is not one that this version of a script source wrote; deploy with --reset %[1]s", s.config.Operator)
			return nil, s.err
		}
		if s.state = checkpoint[2:]; checkpoint[1] == 1 {
			s.err = io.EOF
			return checkpoint, nil
		}
	}
	s.worker.Send(&frame.Open{State: s.state})
	return s.checkpoint(), nil
}

func (s *ScriptSource) checkpoint() []byte {
	var ended byte
	if errors.Is(s.err, io.EOF) {
		ended = 1
	}
	return append([]byte{checkpointVersion, ended}, s.state...)
}

// Read waits for records or logs, and returns them with those that are ready
// behind them. It may exceed limit, since a chunk can end only where the state
// is known. After the last record it returns io.EOF.
func (s *ScriptSource) Read(ctx context.Context, limit int) (work.Chunk, error) {
	var chunk work.Chunk
	empty := func() bool { return len(chunk.Records) == 0 && len(chunk.Logs) == 0 }
	for s.err == nil && (empty() || hasRoom(chunk, limit) && s.worker != nil && s.worker.Ready()) {
		err := s.receive(ctx, &chunk)
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			if empty() {
				return work.Chunk{}, err
			}
			break
		}
		s.err = err
	}
	if empty() {
		return work.Chunk{}, s.err
	}
	chunk.Checkpoint = s.checkpoint()
	return chunk, nil
}

func hasRoom(chunk work.Chunk, limit int) bool {
	const enough = 1 << 20 // bytes
	return len(chunk.Records)+len(chunk.Logs) < limit && record.Size(chunk.Records) < enough
}

// receive adds the worker's next message to chunk.
func (s *ScriptSource) receive(ctx context.Context, chunk *work.Chunk) error {
	if s.worker == nil {
		var err error
		if s.worker, err = s.origin.Start(ctx); err != nil {
			return err
		}
		s.worker.Send(&frame.Open{State: s.state})
	}
	m, err := s.worker.Receive(ctx)
	if death, died := errors.AsType[*child.Death](err); died {
		if !death.Doubtful {
			if s.kills++; !death.Killed || s.kills == maxKills {
				return errors.New(death.Explain(s.config.Operator, frame.InSource))
			}
		}
		s.worker = nil
		return nil
	}
	if err != nil {
		return err
	}
	next, ok := m.(*frame.Chunk)
	if !ok {
		return fmt.Errorf("a source's worker sent %T", m)
	}
	chunk.Records, chunk.Logs = append(chunk.Records, next.Records...), append(chunk.Logs, next.Logs...)
	s.state, s.kills = next.State, 0
	if next.Ended {
		s.worker.Close()
		return io.EOF
	}
	return nil
}

// Close unloads the script.
func (s *ScriptSource) Close() error {
	if s.worker != nil {
		s.worker.Close()
	}
	s.err = errClosed
	return nil
}
