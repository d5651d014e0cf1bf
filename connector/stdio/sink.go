package stdio

import (
	"fmt"
	"io"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

type sink struct {
	spec   *topology.Connector
	w      io.Writer
	open   bool
	output format.Output
	text   []byte // reused between writes
}

// NewSink returns a sink that writes to w, and does not close it. Each call to w
// carries whole records, so sinks can share a w that is safe for concurrent
// use, as an *os.File is. Closing the sink ends a JSON array.
func NewSink(spec *topology.Connector, w io.Writer) connector.Sink {
	return &sink{spec: spec, w: w}
}

func (s *sink) Open([]byte) ([]byte, error) {
	s.open = true
	return nil, nil
}

func (s *sink) Write(records []record.Record) ([]byte, []work.Log, error) {
	logs, err := s.write(records, "")
	return nil, logs, err
}

// Refusals returns the records that the format has no way to hold.
func (s *sink) Refusals(records []record.Record) []work.Refusal {
	return s.output.Refusals(s.spec, records)
}

func (s *sink) Close() error {
	if !s.open {
		return nil
	}
	s.open = false
	_, err := s.write(nil, format.Ending(s.spec))
	return err
}

func (s *sink) write(records []record.Record, ending string) ([]work.Log, error) {
	text, output, logs, err := s.output.Append(s.text[:0], s.spec, records)
	text = append(text, ending...)
	s.text = text
	if err == nil && len(text) > 0 {
		_, err = s.w.Write(text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to standard output: %w", err)
	}
	s.output = output
	return logs, nil
}
