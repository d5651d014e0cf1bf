package modbus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/simonvetter/modbus"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxGap is how many unused registers are read rather than another request made, which on a serial line behind a gateway costs about as much.
const maxGap = 10

type source struct {
	connector.Env
	device *device
	points []point // as the topology lists them
	blocks []block
}

// NewSource returns a source that has not yet connected.
func NewSource(env connector.Env) (_ connector.Receiver, err error) {
	s := &source{Env: env}
	if s.points, err = pointsOf(env, "read"); err != nil {
		return nil, err
	}
	s.device, err = newDevice(env)
	return s, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	if err := s.device.connect(); err != nil {
		return err
	}
	defer s.device.Close()
	s.blocks = blocks(slices.SortedFunc(slices.Values(s.points), compare), maxGap, maxRead)
	ticker := time.NewTicker(s.Spec.Every)
	defer ticker.Stop()
	for {
		data, err := s.poll(ctx)
		if err != nil {
			return err
		}
		s.Health.OK("")
		if err := queue.Put(ctx, connector.Message{Records: []record.Record{{Data: data, Time: time.Now().UnixMilli()}}}); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
}

// poll returns a record of all the points. It halves a block that the device refuses, as many do for
// an unused address or a long request, and keeps the halves.
func (s *source) poll(ctx context.Context) ([]byte, error) {
	values := make(map[string][]uint16, len(s.points))
	for i := 0; i < len(s.blocks) && ctx.Err() == nil; {
		b := s.blocks[i]
		words, err := s.device.read(b[0].Kind, b[0].Address, b.end()-b[0].Address)
		if len(b) > 1 && (errors.Is(err, modbus.ErrIllegalDataAddress) || errors.Is(err, modbus.ErrIllegalDataValue)) {
			s.blocks = slices.Replace(s.blocks, i, i+1, b[:len(b)/2], b[len(b)/2:])
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot read %v: %w", b, err)
		}
		for _, p := range b {
			values[p.Name] = words[p.Address-b[0].Address:][:p.size()]
		}
		i++
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var data []byte
	for _, p := range s.points {
		data = p.appendValue(append(record.AppendQuoted(append(data, ','), []byte(p.Name)), ':'), values[p.Name])
	}
	data[0] = '{'
	return append(data, '}'), nil
}
