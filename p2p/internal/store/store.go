// Package store keeps a daemon's membership in one file, which is replaced
// atomically and is readable only by its owner.
//
// The file is the line "wlsp2p mesh 1", a wire.Membership, and the big-endian
// CRC-32 of both. The identity and the roster share it so that no crash can leave
// one without the other.
package store

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/durable"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	header = "wlsp2p mesh %d\n"
	format = 1
)

// Path returns where the membership is kept in dir.
func Path(dir string) string { return filepath.Join(dir, "mesh.state") }

// Load returns the membership in dir, or nil if there is none.
func Load(dir string) (*wire.Membership, error) {
	b, err := os.ReadFile(Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading this daemon's membership: %w", err)
	}
	var version int
	if _, err := fmt.Fscanf(bytes.NewReader(b), header, &version); err == nil && version > format {
		return nil, fmt.Errorf("%s was written by a newer wlsp2p (format %d; this one reads %d); upgrade, or use another --dir", Path(dir), version, format)
	}
	body, ok := bytes.CutPrefix(b, fmt.Appendf(nil, header, format))
	if !ok || len(body) < crc32.Size {
		return nil, Damaged(dir)
	}
	end := len(b) - crc32.Size
	m := new(wire.Membership)
	if crc32.ChecksumIEEE(b[:end]) != binary.BigEndian.Uint32(b[end:]) ||
		proto.Unmarshal(body[:len(body)-crc32.Size], m) != nil || len(m.Seed) != ed25519.SeedSize {
		return nil, Damaged(dir)
	}
	return m, nil
}

// Damaged returns the error for a membership in dir that makes no sense.
func Damaged(dir string) error {
	return fmt.Errorf("%s is damaged; restore it from a backup, or move it away and join again with an invite", Path(dir))
}

func save(dir string, m *wire.Membership) error {
	b, err := proto.MarshalOptions{}.MarshalAppend(fmt.Appendf(nil, header, format), m)
	if err == nil {
		err = durable.WriteFile(Path(dir), binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
	}
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("the disk that holds %s is full, so this daemon's membership cannot be saved; make room: %w", dir, err)
	} else if err != nil {
		return fmt.Errorf("saving this daemon's membership: %w", err)
	}
	return nil
}

func forget(dir string) error {
	if err := durable.Remove(Path(dir)); err != nil {
		return fmt.Errorf("forgetting the mesh: %w", err)
	}
	return nil
}
