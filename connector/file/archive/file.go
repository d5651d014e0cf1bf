// Package archive is the sink that writes many files: by time and field, rolled and expired, as text
// or Parquet, to a folder or a bucket.
//
// Each file begins as a journal, which no reader sees, and to which records are only appended. Its
// length is committed with the sink's position. Three rules then give exactly once:
//
//  1. A restart cuts each journal back to its committed length, and drops those that the ledger lacks.
//  2. A journal is published, which gives it its name, only as far as it is committed.
//  3. Publishing can be repeated: it knows a file that it has published before.
//
// Text in a folder is published after its first commit, and grows in place. Parquet and objects cannot
// grow, so they are closed first, and published whole once that is committed.
package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// A File is one file of the sink. Its JSON encoding is stored in ledgers.
type File struct {
	ID      int64  `json:"id"`             // when it was begun, in Unix milliseconds; no two have the same
	Path    string `json:"path"`           // what its records made of the sink's path, below the fixed folder
	Name    string `json:"name,omitempty"` // under which it is published, once it is
	Closed  bool   `json:"closed,omitempty"`
	Written int64  `json:"written"` // when it last got a record
	Records uint64 `json:"records"`

	Length int64             `json:"length"` // of its journal, without the ending
	Output format.Output     `json:"output,omitzero"`
	Gzip   format.GzipMember `json:"gzip,omitzero"`

	// What its store keeps of it.
	Last    Checksum `json:"last,omitzero"`     // in a folder: of the end of its journal
	Spilled []Spill  `json:"spilled,omitempty"` // in a bucket: the start of its journal
}

// A Checksum covers some bytes.
type Checksum struct {
	Size int    `json:"size"`
	CRC  uint32 `json:"crc"`
}

// A Spill is the pieces of a journal that one instance has put in a bucket, in a row.
type Spill struct {
	Instance uint64 `json:"instance"`
	Pieces   int    `json:"pieces"`
}

func (f *File) key() string { return fmt.Sprintf("%s%016x", filePrefix, f.ID) }

// The keys of the sink's state. A store may have others.
const (
	filePrefix = "file/"
	historyKey = "columns"
)

// An Edition says how a file is published.
type Edition struct {
	Names   []string // of which it takes the first that is free
	Replace bool     // it takes the first in any case
	Label   string   // tells it from every other file
	Ending  []byte   // what follows its journal, to make the text whole

	// Convert, if set, writes the file from its journal, with the label near its end. Otherwise the journal is the file.
	Convert func(to io.Writer, journal func() io.Reader) error
}

// ErrGone says that a file is no longer as the sink left it.
var ErrGone = errors.New("it was removed, renamed or changed")

// A Store is a folder or a bucket. Its methods wait out what may pass, such as a full disk.
type Store interface {
	// Open takes the committed files and state, and discards whatever else has been journaled.
	Open(files []*File, state map[string][]byte, changes *Changes) error
	// Resume cuts a file back to its Length, and sets its Name if it proves to be published.
	Resume(f *File, e Edition) error
	// Admit says why no file can be made at a path, if none can.
	Admit(path string) error
	// Check returns ErrGone unless f can be appended to.
	Check(f *File, e Edition) error
	// Append makes text durable at f.Length, by the time that the changes are committed.
	Append(f *File, text, ending []byte) error
	// Publish sets f.Name, or returns ErrGone.
	Publish(f *File, e Edition) error
	// Tidy removes what the files that were published before the last commit have left behind.
	Tidy() error
	// Remove deletes a published file, unless another has taken its name.
	Remove(f *File, e Edition) error
	// Abandon calls last, and removes every journal if that succeeds. It works even after the store's context has ended.
	Abandon(last func() error)
	Close() error
}

// Changes collects what the next commit is to do to the sink's state.
type Changes []work.KeyState

// Set stores a value. A nil one deletes the key.
func (c *Changes) Set(key string, value []byte) {
	*c = append(*c, work.KeyState{Key: key, State: value})
}

// Save stores a file as it now is.
func (c *Changes) Save(f *File) { c.setJSON(f.key(), f) }

func (c *Changes) setJSON(key string, value any) {
	data, _ := json.Marshal(value) // which has only texts, numbers and booleans
	c.Set(key, data)
}
