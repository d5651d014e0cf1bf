package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/wlsp2p/wlsp2p/connector/format"
)

// Checkpoints are JSON, and are stored in ledgers: a field keeps its name and
// meaning until checkpointVersion is raised.
const checkpointVersion = 1

type sourceCheckpoint struct {
	Version  int             `json:"version"`
	Format   string          `json:"format"`
	Encoding string          `json:"encoding,omitempty"`
	File     fingerprint     `json:"file"`
	Position format.Position `json:"position"`
	Series   *seriesPlace    `json:"series,omitempty"` // if the file is one that a pattern matched
}

// A seriesPlace pins down the files that a pattern matched, without listing them.
type seriesPlace struct {
	Name   []byte `json:"name"`   // of the file being read; it need not be UTF-8
	Newest int64  `json:"newest"` // a file that was modified after this came too late
	Rest   uint32 `json:"rest"`   // the sum of the checksums of this entry and those after it
	Done   int64  `json:"done"`   // bytes in the files before this one
	Total  int64  `json:"total"`
}

type followCheckpoint struct {
	Version  int      `json:"version"`
	Format   string   `json:"format"`
	Encoding string   `json:"encoding,omitempty"`
	History  int64    `json:"history"` // a rotated file that was last modified by then is not wanted
	Trails   []*trail `json:"trails"`
}

type fingerprint struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // Unix nanoseconds
	Head     uint32 `json:"head"`     // checksums of its ends
	Tail     uint32 `json:"tail"`
}

type sinkCheckpoint struct {
	Version int           `json:"version"`
	Format  string        `json:"format"`
	mark                  // without the format's ending
	Output  format.Output `json:"output"`
	Gzip    bool          `json:"gzip,omitempty"` // each write is a member, and so is the ending

	Run string `json:"run,omitempty"` // see SinkConfig

	Draft bool  `json:"draft,omitempty"` // the text is in the draft, unless that has been published since
	Empty bool  `json:"empty,omitempty"` // it has no record of this sink's yet, so the mark would fit other files
	First *mark `json:"first,omitempty"` // within the first records, which may be yet to come
	Begun int64 `json:"begun,omitempty"` // Unix nanoseconds; a file that was last modified earlier is no copy of it
}

// A mark is a point in a sink's file, with the checksum of what precedes it, so that no other file is cut.
type mark struct {
	Length int64  `json:"length"`
	Tail   uint32 `json:"tail"`
}

// isIn reports whether f has the text that m was made of. A nil mark is in no file.
func (m *mark) isIn(f io.ReaderAt) (bool, error) {
	if m == nil || m.Length < 0 {
		return false, nil
	}
	tail, err := checksum(f, m.Length)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil && tail == m.Tail, err
}

// holds reports whether f has text at an offset.
func holds(f io.ReaderAt, offset int64, text []byte) (bool, error) {
	found := make([]byte, len(text))
	_, err := f.ReadAt(found, offset)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil && bytes.Equal(found, text), err
}

const startOver = "deploy with --fresh to start over"

var errOtherFormat = errors.New("part of it was read with another format or encoding; " + startOver)

func decodeCheckpoint(data []byte, into any) error {
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > checkpointVersion {
		return fmt.Errorf("the checkpoint is in format %d, and this wlsp2p reads up to format %d; upgrade wlsp2p on this peer", head.Version, checkpointVersion)
	}
	if err := json.Unmarshal(data, into); err != nil || head.Version < 1 {
		return errors.New("the checkpoint is damaged; " + startOver)
	}
	return nil
}

const checksumWindow = 4 << 10

// checksum covers the checksumWindow bytes of f before end.
func checksum(f io.ReaderAt, end int64) (uint32, error) {
	window := make([]byte, min(end, checksumWindow))
	_, err := f.ReadAt(window, end-int64(len(window)))
	return crc32.ChecksumIEEE(window), cause(err)
}

// checksumOf is the checksum at the end of a file that ends in a and then b.
func checksumOf(a, b []byte) uint32 {
	b = b[max(len(b)-checksumWindow, 0):]
	a = a[max(len(a)+len(b)-checksumWindow, 0):]
	return crc32.Update(crc32.ChecksumIEEE(a), crc32.IEEETable, b)
}
