package modbus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/simonvetter/modbus"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

type sink struct {
	*device
	points []point // in order of address
}

// NewSink returns a sink that has not yet connected.
func NewSink(env connector.Env) (connector.Sender, error) {
	points, err := pointsOf(env, "write")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(points, compare)
	device, err := newDevice(env)
	return &sink{device, points}, err
}

func (s *sink) Connect(context.Context) error { return s.connect() }

// Send writes one record, so that a slow device's progress is committed.
func (s *sink) Send(ctx context.Context, items []connector.Item) (int, error) {
	present, values, err := s.convert(items[0].Data)
	if err != nil {
		return 0, connector.Rejected(err)
	}
	for _, b := range blocks(present, 0, maxWritten) {
		var words []uint16
		for _, p := range b {
			words = append(words, values[p.Name]...)
		}
		if err = ctx.Err(); err == nil {
			err = s.write(b[0].Kind, b[0].Address, words)
		}
		if errors.Is(err, modbus.ErrIllegalDataValue) {
			return 0, connector.Rejected(fmt.Errorf("the device refuses the value for %v", b))
		} else if err != nil {
			return 0, fmt.Errorf("cannot write %v: %w", b, err)
		}
	}
	return 1, nil
}

// convert returns the points that a record has values for, and their registers. So none is written unless all fit.
func (s *sink) convert(data []byte) (present []point, values map[string][]uint16, err error) {
	values = map[string][]uint16{}
	for _, p := range s.points {
		value := record.Lookup(data, p.Name)
		if value == nil || value[0] == 'n' {
			continue
		}
		if values[p.Name], err = p.registers(value); err != nil {
			return nil, nil, fmt.Errorf("%s cannot be written to %v: %w", record.Excerpt(value), &p, err)
		}
		present = append(present, p)
	}
	if present == nil {
		err = errors.New("the record has a value for none of the points in `write:`")
	}
	return present, values, err
}
