package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// firstSize bounds the text that a file is first known by, so that a write
// which a crash cuts short still leaves all of it.
const firstSize = 512

// storage is an *os.File, or in tests one that fills up and crashes.
type storage interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
}

// A SinkConfig is what a sink is made from.
type SinkConfig struct {
	Spec   *topology.Connector
	At     Location
	Health *connector.Health

	// Run is the topology's incarnation. A checkpoint of another comes from a backup. So does one of the
	// first release, which names none, if the topology is Restored.
	Run      string
	Restored bool
	// SetAside has what the file holds renamed when the sink starts anew.
	// Otherwise it is replaced at Finish.
	SetAside bool
	// Others are the topology's other file connectors, with their paths on this
	// machine. The sink neither makes nor changes a file that one of them names.
	Others []*topology.Connector
}

// A sink writes each record once, through faults and whatever others do to its file:
//
//  1. Its checkpoint has the file's length, and a restart cuts off what follows.
//  2. It cuts only a file that it knows by its text. So the checksum of a file's
//     first records is committed before they are written.
//  3. A file that is taken from it is made to end where the checkpoint does, and
//     the sink begins another.
type sink struct {
	SinkConfig
	ctx   context.Context
	file  storage // locked; nil if it has been let go
	draft *draft  // that file is, if it is one
	state sinkCheckpoint

	drafted fs.FileInfo // the last draft that it had, unless that was published

	text   []byte // reused between writes
	packer format.Packer
	ending []byte // what follows state.Length, to make the file whole
	recent backlog
	torn   bool // a failed write could not be undone
}

// NewSink creates the file and its folders, and locks it. What the file holds is
// left alone until Open. All waiting, as for room on the disk, ends with ctx.
func NewSink(ctx context.Context, config SinkConfig) (connector.Sink, error) {
	if config.Spec.Discards() {
		return discard{}, nil
	}
	s := &sink{SinkConfig: config, ctx: ctx}
	if err := s.persist(isFull, s.claim); err != nil {
		return nil, s.failure(err)
	}
	return s, nil
}

func (s *sink) claim() error {
	f, err := s.At.claim(s.ctx)
	if err == nil {
		s.file = f
	}
	return err
}

func (s *sink) Open(checkpoint []byte) ([]byte, error) {
	if err := s.persist(isFull, func() error { return s.open(checkpoint) }); err != nil {
		return nil, s.failure(err)
	}
	return json.Marshal(s.state)
}

func (s *sink) open(checkpoint []byte) error {
	s.closeDraft()
	if len(checkpoint) == 0 {
		return s.begin(format.Output{}, s.SetAside)
	}
	var saved sinkCheckpoint
	switch err := decodeCheckpoint(checkpoint, &saved); {
	case err != nil:
		return err
	case saved.Format != s.Spec.Format:
		return fmt.Errorf("it was begun as %s, and cannot go on as %s; %s", saved.Format, s.Spec.Format, startOver)
	}
	restored := saved.Run != s.Run && (saved.Run != "" || s.Restored)
	if s.load(saved); saved.Draft {
		return s.resumeDraft()
	}
	if ours, err := s.knows(s.file); err != nil {
		return err
	} else if !ours {
		return s.renew("was renamed, removed or changed while the sink was not running")
	}
	if restored {
		if err := s.keepLater(); err != nil {
			return err
		}
	}
	if saved.Empty { // it looks like a new file, which it may be
		if err := s.mendRotated(); err != nil {
			return err
		}
	}
	return s.settle()
}

func (s *sink) load(state sinkCheckpoint) {
	state.Run = s.Run
	s.state, s.ending, s.recent, s.torn = state, []byte(format.Ending(s.Spec)), backlog{}, false
	if state.Gzip { // even an empty one, since an empty file is not gzip
		s.ending = bytes.Clone(s.packer.Pack(s.ending))
	}
}

// knows reports whether f is the file of s.state, with or without later writes.
func (s *sink) knows(f storage) (bool, error) {
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	ours, err := s.state.isIn(f)
	if !ours || !s.state.Empty || info.Size() <= s.size() {
		return ours, err
	}
	return s.state.First.isIn(f)
}

// begin starts on the file anew. What it holds is appended to, set aside, or replaced at Finish.
func (s *sink) begin(output format.Output, setAside bool) error {
	s.load(sinkCheckpoint{Version: checkpointVersion, Format: s.Spec.Format, Output: output, Gzip: format.Gzipped(s.Spec) && !s.Spec.Append, Empty: true})
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	switch blank, err := s.isBlank(info.Size()); {
	case err != nil:
		return err
	case blank:
		s.At.removeDraft()
	case s.Spec.Append:
		if err := s.appendTo(info.Size()); err != nil {
			return err
		}
	default:
		if err := s.beginDraft(info); err != nil {
			return err
		}
	}
	if err := s.settle(); err != nil {
		return err
	}
	if info, err = s.file.Stat(); err != nil {
		return err
	}
	if s.state.Begun = info.ModTime().UnixNano(); s.state.Draft && setAside {
		return s.takeOver()
	}
	return nil
}

// isBlank reports whether the file holds no more than begin writes, as it does
// after a crash that came before the first commit.
func (s *sink) isBlank(size int64) (bool, error) {
	if size == 0 {
		return true, nil
	}
	text, _, _, err := s.encode(nil)
	if err != nil || size != int64(len(text)+len(s.ending)) {
		return false, err
	}
	return holds(s.file, 0, append(text, s.ending...))
}

func (s *sink) appendTo(size int64) (err error) {
	if s.state.Output, s.state.Length, err = format.Continue(s.Spec, io.NewSectionReader(s.file, 0, size)); err != nil {
		return fmt.Errorf("%w; correct that, write to another file, or remove `append: true`", err)
	}
	s.state.Tail, err = checksum(s.file, s.state.Length)
	return err
}

// settle makes the file whole, with nothing after what s.state has.
func (s *sink) settle() error {
	last := make([]byte, min(s.state.Length, checksumWindow))
	if _, err := s.file.ReadAt(last, s.state.Length-int64(len(last))); err != nil {
		return err
	}
	s.recent = backlog{text: last}
	text, output, _, err := s.encode(nil)
	if err == nil {
		err = s.endAt(s.file, s.state.Length, text)
	}
	if err == nil {
		s.advance(text, output)
	}
	return err
}

// endAt makes text and the ending the last of f. The ending is written before the
// rest is cut, so that a crash cannot leave an array that is appended to without one.
func (s *sink) endAt(f storage, offset int64, text []byte) error {
	text = append(text, s.ending...)
	if _, err := f.WriteAt(text, offset); err != nil {
		return err
	}
	if err := f.Truncate(offset + int64(len(text))); err != nil {
		return err
	}
	return f.Sync()
}

// size is what the file's should be between writes.
func (s *sink) size() int64 { return s.state.Length + int64(len(s.ending)) }

// Refusals returns the records that the file's format has no way to hold.
func (s *sink) Refusals(records []record.Record) []work.Refusal {
	return s.state.Output.Refusals(s.Spec, records)
}

func (s *sink) Write(records []record.Record) (checkpoint []byte, logs []work.Log, err error) {
	if len(records) > 0 {
		err = s.persist(isFull, func() (err error) {
			logs, err = s.write(records)
			return err
		})
	}
	if err != nil && !errors.Is(err, connector.ErrCommitFirst) {
		return nil, nil, s.failure(err)
	}
	checkpoint, _ = json.Marshal(s.state) // which has only texts, numbers and booleans
	return checkpoint, logs, err
}

func (s *sink) write(records []record.Record) ([]work.Log, error) {
	for {
		if err := s.checkFile(); err != nil {
			return nil, err
		}
		text, output, logs, err := s.encode(records)
		if err != nil {
			return nil, err
		}
		if first := s.state.First; !s.state.Draft && (first == nil || first.Length > s.state.Length) {
			if s.state.First = new(s.markAfter(text[:min(len(text), firstSize)])); first == nil || *first != *s.state.First {
				return nil, connector.ErrCommitFirst
			}
		}
		switch stored, err := s.store(text); {
		case err != nil:
			return nil, err
		case stored:
			s.advance(text, output)
			s.state.Empty = false
			return logs, nil
		}
	}
}

// encode returns what the file is to hold for records, without its ending.
func (s *sink) encode(records []record.Record) ([]byte, format.Output, []work.Log, error) {
	text, output, logs, err := s.state.Output.Append(s.text[:0], s.Spec, records)
	if s.state.Gzip && len(text) > 0 {
		text = append(text[:0], s.packer.Pack(text)...)
	}
	s.text = text
	return text, output, logs, err
}

// store puts text on the disk, over the ending. It reports false if the file was truncated meanwhile.
func (s *sink) store(text []byte) (bool, error) {
	_, err := s.file.WriteAt(append(text, s.ending...), s.state.Length)
	if err == nil {
		err = s.file.Sync()
	}
	ours, readErr := s.state.isIn(s.file)
	if err != nil && ours { // leave no half record behind, if the disk allows
		s.torn = s.endAt(s.file, s.state.Length, nil) != nil
	}
	if err != nil || readErr != nil {
		return false, errors.Join(cause(err), readErr)
	}
	s.torn = false
	return ours, nil
}

func (s *sink) advance(text []byte, output format.Output) {
	s.state.mark, s.state.Output = s.markAfter(text), output
	s.recent.add(text)
}

// markAfter returns the mark that the file has once text is added.
func (s *sink) markAfter(text []byte) mark {
	return mark{s.state.Length + int64(len(text)), checksumOf(s.recent.text, text)}
}

func (s *sink) persist(passes func(error) bool, try func() error) error {
	return persist(s.ctx, s.Health, passes, s.failure, try)
}

func (s *sink) failure(err error) error { return writeFailure(s.At, err) }

func (s *sink) Close() error {
	if s.closeDraft(); s.file == nil {
		return nil
	}
	// This is the last chance, since only this process has what a copy may lack.
	err := errors.Join(s.mendRotated(), s.file.Close())
	s.file = nil
	return err
}

// discard is the sink for the null device, which cannot be locked, cut or synced.
type discard struct{}

func (discard) Open([]byte) ([]byte, error)                       { return nil, nil }
func (discard) Write([]record.Record) ([]byte, []work.Log, error) { return nil, nil, nil }
func (discard) Close() error                                      { return nil }
