package file

import (
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

var (
	errIdle  = errors.New("there is no more for now")
	errMoved = errors.New("the file is no longer what it was")
)

// A trail follows one content from file to file, as rotation moves it.
type trail struct {
	Path     string          `json:"path"` // the name that it was written under
	Name     string          `json:"name"` // of the file that has it now
	ID       fileID          `json:"id"`   // zero if no file is known to have it
	Size     int64           `json:"size"` // at the last scan; reading stops there until the next
	Modified int64           `json:"modified"`
	Seal     seal            `json:"seal"` // over all that was read, which is ahead of Position
	Position format.Position `json:"position"`
	Unread   bool            `json:"unread,omitempty"` // reading has not reached Size
	Ended    bool            `json:"ended,omitempty"`  // not even half a line is left
	// Recode says that Position was reached before the source named an encoding.
	Recode bool `json:"recode,omitempty"`

	matched bool // the pattern matches Name
	missed  int  // scans in a row that did not find its file
	quiet   int  // scans since it grew, was renamed or went missing
	watched bool // it has been found since the start, and since it was last truncated
	waiting bool // its reader has a deadline, so it is read again even if it does not grow

	file    *os.File // nil while it is closed
	content *content
	reader  *format.Reader
	raw     *io.SectionReader
}

// found notes where a scan found t.
func (t *trail) found(e entry) {
	if e.name != t.Name {
		t.quiet = 0
	}
	t.Name, t.ID, t.matched, t.missed, t.watched = e.name, e.id, e.matched, 0, true
	t.measured(e.size, e.modified)
}

func (t *trail) measured(size, modified int64) {
	if t.quiet++; size != t.Size || modified != t.Modified {
		t.Size, t.Modified, t.Unread, t.Ended, t.quiet = size, modified, true, false, 0
	}
}

// blank reports whether nothing would be lost or repeated if t were begun anew.
func (t *trail) blank() bool { return t.Position.Records == 0 && t.file == nil }

// rotated reports whether the writer is meant to have left t.
func (t *trail) rotated() bool { return t.Name != t.Path || t.missed > 0 }

// over reports whether the end of the file is the end of t's last line.
func (t *trail) over() bool {
	return (t.rotated() && t.Seal.Length > 0 || strings.HasSuffix(t.Name, ".gz")) && t.quiet >= patience
}

// begin makes the reader, once the file is open.
func (t *trail) begin(spec *topology.Connector, skipErrors bool) error {
	t.content = contentOf(t.file)
	if t.Seal.Length == 0 && spec.Encoding == "" { // UTF-16 may start with a NUL
		var err error
		if t.Seal.Start, err = t.content.hole(); err != nil {
			return err
		}
	}
	if err := t.verify(); err != nil {
		return err
	}
	if t.Recode {
		offset, err := format.DecodedOffset(whole(t), spec.Encoding, t.Position.Offset)
		if err != nil {
			return err
		}
		t.Position.Offset, t.Recode = offset, false
	}
	t.raw = whole(t)
	text, _, err := textAt(t.raw, spec.Encoding, t.Position.Offset)
	if err != nil {
		return err
	}
	t.reader = format.NewReader(spec, text, t.Position, skipErrors)
	t.reader.MoreSoon = t.hasMore
	t.reader.MoreBy = func(deadline time.Time) bool {
		t.waiting = time.Now().Before(deadline)
		return t.waiting || t.hasMore()
	}
	return nil
}

func (t *trail) hasMore() bool {
	at, _ := t.raw.Seek(0, io.SeekCurrent) // cannot fail
	return t.content.packed || t.Seal.Start+at < t.Size
}

func (t *trail) verify() error {
	fit, err := t.Seal.fit(t.content)
	if err == nil && fit != fitsWholly {
		return errMoved
	}
	return err
}

// ReadAt reads the content after any hole, and seals what is new. It may read less than p.
func (t *trail) ReadAt(p []byte, offset int64) (int, error) {
	if !t.content.packed {
		switch left := t.Size - t.Seal.Start - offset; {
		case left > 0:
			p = p[:min(int64(len(p)), left)]
		case t.over():
			return 0, io.EOF
		default:
			return 0, errIdle
		}
	}
	n, err := t.content.ReadAt(p, t.Seal.Start+offset)
	if !t.content.packed {
		if errors.Is(err, io.EOF) {
			return 0, errMoved
		}
		// If the old bytes are still there afterwards, no truncation came before the new ones.
		if err := errors.Join(err, t.verify()); err != nil {
			return 0, err
		}
	}
	if n == 0 {
		return 0, err
	}
	if known := t.Seal.Length - offset; 0 <= known && known < int64(n) {
		_, _ = t.Seal.Write(p[known:n]) // cannot fail
	}
	return n, nil // the next read meets the error again
}

func (t *trail) close() {
	if t.file != nil {
		_ = t.file.Close() // nothing was written
	}
	t.file, t.content, t.reader, t.raw = nil, nil, nil, nil
}
