package bucket

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
)

const (
	// maxTails bounds the bytes of journals in the ledger, and so in memory.
	maxTails     = 8 << 20
	perAppend    = 128 // what the key of one append is counted as
	tailPrefix   = "tail/"
	tailKeyForm  = tailPrefix + "%016x/%016x" // the file, and the offset in its journal
	pieceKeyForm = "%016x-%x-%x"              // the file, the instance and the number

	abandonWithin = 5 * time.Second
)

// A Store keeps an archive in a bucket, and nothing on its daemon, so the sink can move.
//
// The end of each journal, its tail, is in the ledger: a key for each append. So a trickle makes no
// request until its file is closed. When the tails grow too large, the longest is spilled to a hidden
// object. Its name has the instance, so one that was replaced and still runs overwrites nothing.
type Store struct {
	client   *Client
	ctx      context.Context
	folder   string // ends in a slash, unless it is empty
	hidden   string // likewise
	instance uint64

	changes *archive.Changes
	tails   map[int64]*tail
	size    int      // of them all
	garbage []string // the pieces of published files
}

type tail struct {
	file *archive.File
	text []byte
	keys []string
}

func (t *tail) size() int { return len(t.text) + perAppend*len(t.keys) }

// NewStore returns the store under a folder of the bucket in a sink's path.
func NewStore(ctx context.Context, env connector.Env, folder string) (*Store, error) {
	client, err := NewClient(env)
	return &Store{client: client, ctx: ctx, folder: folder, hidden: folder + ".wlsp2p-" + archive.ID(env) + "/", instance: env.Instance}, err
}

// Open also shows that the bucket can be used, before any record is taken.
func (s *Store) Open(files []*archive.File, state map[string][]byte, changes *archive.Changes) (err error) {
	s.changes, s.tails, s.size = changes, map[int64]*tail{}, 0
	wanted := map[string]bool{}
	for _, f := range files {
		s.tails[f.ID] = &tail{file: f}
		for _, key := range s.pieces(f) {
			wanted[key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(state)) {
		var id, offset int64
		if _, err := fmt.Sscanf(key, tailKeyForm, &id, &offset); err == nil && s.tails[id] != nil {
			s.extend(s.tails[id], key, state[key])
		}
	}
	strays, err := s.client.List(s.ctx, s.hidden, true, math.MaxInt, func(key string) bool {
		var id, instance, number uint64
		_, err := fmt.Sscanf(strings.TrimPrefix(key, s.hidden), pieceKeyForm, &id, &instance, &number)
		return err == nil && instance < s.instance && !wanted[key] // a later instance may already be at work
	})
	if err != nil {
		return err
	}
	for _, stray := range strays {
		s.garbage = append(s.garbage, stray.Key)
	}
	return s.Tidy()
}

// pieces lists the objects that hold the start of a journal.
func (s *Store) pieces(f *archive.File) (keys []string) {
	for _, spill := range f.Spilled {
		for number := range spill.Pieces {
			keys = append(keys, s.hidden+fmt.Sprintf(pieceKeyForm, f.ID, spill.Instance, number))
		}
	}
	return keys
}

// Resume has nothing to cut, since the ledger says what a journal is made of.
func (*Store) Resume(*archive.File, archive.Edition) error { return nil }

// Admit takes any path.
func (*Store) Admit(string) error { return nil }

// Check has nothing to find.
func (*Store) Check(*archive.File, archive.Edition) error { return nil }

// Append adds to a tail.
func (s *Store) Append(f *archive.File, text, _ []byte) error {
	if s.tails[f.ID] == nil {
		s.tails[f.ID] = &tail{file: f}
	}
	if key := fmt.Sprintf(tailKeyForm, f.ID, f.Length); len(text) > 0 {
		s.extend(s.tails[f.ID], key, text)
		s.changes.Set(key, bytes.Clone(text))
	}
	for s.size > maxTails {
		longest := slices.MaxFunc(slices.Collect(maps.Values(s.tails)), func(a, b *tail) int { return a.size() - b.size() })
		if err := s.spill(longest); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) extend(t *tail, key string, text []byte) {
	t.text, t.keys, s.size = append(t.text, text...), append(t.keys, key), s.size+len(text)+perAppend
}

func (s *Store) spill(t *tail) error {
	f := t.file
	if n := len(f.Spilled); n == 0 || f.Spilled[n-1].Instance != s.instance {
		f.Spilled = append(f.Spilled, archive.Spill{Instance: s.instance})
	}
	spill := &f.Spilled[len(f.Spilled)-1]
	key := s.hidden + fmt.Sprintf(pieceKeyForm, f.ID, s.instance, spill.Pieces)
	err := s.client.persist(s.ctx, func() error {
		_, err := s.client.api.PutObject(s.ctx, s.client.bucket, key, bytes.NewReader(t.text), int64(len(t.text)), minio.PutObjectOptions{DisableMultipart: true})
		return err
	})
	if err == nil {
		spill.Pieces++
		s.drop(t)
		s.changes.Save(f)
	}
	return err
}

// drop takes a tail out of the ledger.
func (s *Store) drop(t *tail) {
	for _, key := range t.keys {
		s.changes.Set(key, nil)
	}
	s.size, t.text, t.keys = s.size-t.size(), nil, nil
}

// journal returns the text of f. It tries each request once.
func (s *Store) journal(f *archive.File) io.Reader {
	var parts []io.Reader
	for _, key := range s.pieces(f) {
		parts = append(parts, &piece{store: s, key: key})
	}
	return io.MultiReader(append(parts, bytes.NewReader(s.tails[f.ID].text))...)
}

// A piece is fetched whole when it is first read, so a reader that stops early leaves nothing open.
type piece struct {
	store *Store
	key   string
	text  *bytes.Buffer
}

func (p *piece) Read(into []byte) (int, error) {
	if p.text == nil {
		c := p.store.client
		body, info, _, err := minio.Core{Client: c.api}.GetObject(p.store.ctx, c.bucket, p.key, minio.GetObjectOptions{})
		if isMissing(err) {
			return 0, fmt.Errorf("%w: %s", errPieceLost, p.key)
		} else if err != nil {
			return 0, err
		}
		defer body.Close()
		p.text = bytes.NewBuffer(make([]byte, 0, max(info.Size, 0)+bytes.MinRead))
		if _, err := p.text.ReadFrom(body); err != nil {
			return 0, err
		}
	}
	return p.text.Read(into)
}

// Tidy deletes the pieces that no journal has.
func (s *Store) Tidy() error {
	for ; len(s.garbage) > 0; s.garbage = s.garbage[1:] {
		if err := s.delete(s.garbage[0]); err != nil {
			return err
		}
	}
	return nil
}

// Abandon gives the server a last few seconds.
func (s *Store) Abandon(last func() error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), abandonWithin)
	defer cancel()
	if s.ctx = ctx; last() != nil {
		return
	}
	for _, t := range s.tails {
		s.garbage = append(s.garbage, s.pieces(t.file)...)
	}
	_ = s.Tidy() // no later sink reads what is left
}

// Close drops the connections.
func (s *Store) Close() error {
	s.client.Close()
	return nil
}
