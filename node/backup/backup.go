// Package backup reads and writes the file of a backup.
//
// The file begins with a line that names the format, and goes on with pages:
//
//	wlsp2p backup 1 \n
//	LENGTH CHECKSUM BLOCK ...
//
// A block is a wire.BackupPage in Snappy's block format. Its length and its CRC-32C are
// 4 bytes each, big-endian. Pages are numbered, and the last says so. So a file that is
// damaged, cut short or pieced together is told from a whole one, a page at a time.
//
// It is for the daemon and the commands.
package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"github.com/golang/snappy"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	magic  = "wlsp2p backup "
	format = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Write appends a page to a file, which it begins with the first.
func Write(w io.Writer, page *wire.BackupPage) error {
	var frame []byte
	if page.Number == 1 {
		frame = fmt.Appendln(frame, magic+strconv.Itoa(format))
	}
	block := snappy.Encode(nil, wire.Encode(page))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(block)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.Checksum(block, castagnoli))
	_, err := w.Write(append(frame, block...))
	return err
}

// A Reader reads the pages of a file. Its errors are to follow the file's name.
type Reader struct {
	in     *bufio.Reader
	offset int64
	pages  uint64
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReader(r)} }

// Next returns the next page, which is sound. It returns the last only if nothing follows that.
func (r *Reader) Next() (*wire.BackupPage, error) {
	if r.pages == 0 {
		if err := r.readFormat(); err != nil {
			return nil, err
		}
	}
	at := r.offset
	damaged := func(why any) (*wire.BackupPage, error) {
		return nil, fmt.Errorf("is damaged: in page %d, at byte %d, %v", r.pages+1, at, why)
	}
	head, err := r.read(8)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(head)
	if length > 2*wire.MaxMessage {
		return damaged("the length is out of range")
	}
	block, err := r.read(int64(length))
	if err != nil {
		return nil, err
	}
	if crc32.Checksum(block, castagnoli) != binary.BigEndian.Uint32(head[4:]) {
		return damaged("the checksum does not match")
	}
	page, err := decode(block, r.pages+1)
	if err != nil {
		return damaged(err)
	}
	if page.Last {
		if _, err := r.in.ReadByte(); !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("is damaged: it goes on after its end, at byte %d", r.offset)
		}
	}
	r.pages++
	return page, nil
}

func decode(block []byte, number uint64) (*wire.BackupPage, error) {
	if size, err := snappy.DecodedLen(block); err != nil || size > wire.MaxMessage {
		return nil, errors.New("the size is out of range")
	}
	page := &wire.BackupPage{}
	data, err := snappy.Decode(nil, block)
	if err == nil {
		err = proto.Unmarshal(data, page)
	}
	switch {
	case err != nil:
		return nil, err
	case page.Number != number:
		return nil, fmt.Errorf("stands page %d", page.Number)
	case number == 1 && (page.Head.GetPlan() == nil || page.Last):
		return nil, errors.New("the topology is missing")
	}
	return page, ledger.CheckPage(page)
}

func (r *Reader) readFormat() error {
	line, err := r.in.ReadSlice('\n')
	r.offset = int64(len(line))
	number, ours := strings.CutPrefix(strings.TrimSpace(string(line)), magic)
	switch found, _ := strconv.Atoi(number); {
	case errors.Is(err, io.EOF) && len(line) == 0:
		return errors.New("is empty")
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return fmt.Errorf("cannot be read: %w", err)
	case !ours || found < 1:
		return errors.New("is not a backup; `wlsp2p backup` writes those")
	case found > format:
		return fmt.Errorf("is in format %d, and this wlsp2p reads up to format %d; upgrade it", found, format)
	case bytes.HasSuffix(line, []byte("\r\n")):
		return errors.New("is damaged: its line ends have been changed; copy it as a binary file")
	}
	return nil
}

// read takes no more memory than the file has bytes, whatever a length says.
func (r *Reader) read(length int64) ([]byte, error) {
	var data bytes.Buffer
	n, err := io.CopyN(&data, r.in, length)
	if r.offset += n; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("is cut short or damaged: it ends at byte %d, before its last page", r.offset)
	} else if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return data.Bytes(), nil
}

// Check reads a whole file, and says what is wrong with it.
func Check(file io.Reader) error {
	for r := NewReader(file); ; {
		if page, err := r.Next(); err != nil || page.Last {
			return err
		}
	}
}
