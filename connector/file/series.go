package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const maxSeries = 100_000

// A series reads the files that a pattern matched when it was first opened, in
// the order of their names, and one at a time.
type series struct {
	reading
	spec  *topology.Connector
	files collection

	rest    []entry // from the current file on
	place   seriesPlace
	current *source
}

// A collection is the files that a path stands for, on a disk or in a bucket.
type collection interface {
	fmt.Stringer
	// members lists them in the order in which they are read.
	members() ([]entry, error)
	// member returns the source of one, which is not yet opened.
	member(spec *topology.Connector, name string) (*source, error)
	close()
}

func (p pattern) members() ([]entry, error) {
	l, err := p.list(maxSeries)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return l.entries, l.problem
}

func (p pattern) member(spec *topology.Connector, name string) (*source, error) {
	return openSource(p.specOf(spec, name), p.locate(name))
}

func (pattern) close() {}

func (e entry) checksum() uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d %d", e.name, e.size, e.modified))
}

func (s *series) Open(checkpoint []byte) ([]byte, error) {
	entries, err := s.files.members()
	if err != nil {
		return nil, err
	}
	if s.rest = entries; len(checkpoint) > 0 {
		err = s.resume(checkpoint)
	} else {
		err = s.begin()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", s.files, err)
	}
	if err := s.openFirst(checkpoint); err != nil {
		return nil, err
	}
	return json.Marshal(s.current.state)
}

func (s *series) begin() error {
	if len(s.rest) == 0 {
		return errors.New("no file matches; check `path:`, which is relative to the topology file, or wait for one with `follow: true`")
	}
	for _, e := range s.rest {
		s.place.Newest = max(s.place.Newest, e.modified)
		s.place.Rest += e.checksum()
		s.place.Total += e.size
	}
	return nil
}

// resume lets the files that have been read go, and new ones come.
func (s *series) resume(checkpoint []byte) error {
	saved := sourceCheckpoint{Series: &s.place}
	if err := decodeCheckpoint(checkpoint, &saved); err != nil {
		return err
	}
	s.rest = slices.DeleteFunc(s.rest, func(e entry) bool {
		return byName(e.name, string(s.place.Name)) < 0 || e.modified > s.place.Newest
	})
	var sum uint32
	for _, e := range s.rest {
		sum += e.checksum()
	}
	if len(s.rest) == 0 || sum != s.place.Rest {
		return errors.New("the files that were still to be read have changed; " + startOver)
	}
	return nil
}

func (s *series) openFirst(checkpoint []byte) (err error) {
	e := s.rest[0]
	if s.current, err = s.files.member(s.spec, e.name); err != nil {
		return err
	}
	s.current.reading = s.reading
	if _, err := s.current.Open(checkpoint); err != nil {
		return err
	}
	if found := s.current.state.File; found.Size != e.size || found.Modified != e.modified {
		return fmt.Errorf("%s changed before it was read; wait until it is complete, or read it with `follow: true`", s.current.name)
	}
	s.place.Name, s.current.state.Series = []byte(e.name), &s.place
	return nil
}

func (s *series) Narrow(fields []string) { s.fields = fields }

func (s *series) Read(ctx context.Context, limit int) (work.Chunk, error) {
	for {
		s.current.Narrow(s.fields)
		chunk, err := s.current.Read(ctx, limit)
		if err == nil {
			chunk.Done, chunk.Total = s.place.Done+chunk.Done, s.place.Total
		}
		if !errors.Is(err, io.EOF) || len(s.rest) == 1 {
			return chunk, err
		}
		s.place.Done += s.rest[0].size
		s.place.Rest -= s.rest[0].checksum()
		s.rest = s.rest[1:]
		if err := errors.Join(s.current.Close(), s.openFirst(nil)); err != nil {
			return work.Chunk{}, err
		}
	}
}

func (s *series) Close() error {
	if s.files.close(); s.current == nil {
		return nil
	}
	return s.current.Close()
}
