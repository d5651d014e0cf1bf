package archive

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/connector/format/parquet"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A Policy says when files begin and end.
type Policy struct {
	Path    string        // below the store's folder, with times and fields
	Size    int64         // of a journal, at which it is closed; 0 is any
	Every   time.Duration // after its first record; 0 is never
	Keep    time.Duration // after its last record; 0 is for ever
	Stamped bool          // no file has the plain name

	// InPlace says that a file can grow once it is published.
	InPlace bool
	// Single says that there is one file, which replaces any other once the topology has succeeded.
	Single bool
}

// ID returns what tells a sink from all others, wherever and whenever it runs.
func ID(env connector.Env) string {
	sum := sha256.Sum256([]byte(env.Topology + " " + env.Incarnation + " " + env.Operator))
	return fmt.Sprintf("%x", sum[:8])
}

// A Sink is a connector.Roller.
type Sink struct {
	Policy
	env    connector.Env
	id     string
	store  Store
	layout *layout
	now    func() time.Time

	restored map[string][]byte
	state    checkpoint
	changes  Changes
	open     map[string]*File // by path
	closed   []*File          // that are yet to be published
	kept     []*File          // that are yet to expire, the oldest first
	untidy   bool
	crowded  bool // it has said that it has too many paths
	// Below this id no file follows another of this sink's, so a name that is taken is somebody else's.
	firstFollower int64

	text    []byte
	packer  format.GzipPacker
	parquet *parquet.Writer // nil for text
}

const checkpointVersion = 1

type checkpoint struct {
	Archive int   `json:"archive"` // the version of this and of the state
	Last    int64 `json:"last"`    // the highest id of a file

	Run string `json:"run,omitempty"` // the incarnation; a checkpoint of another comes from a backup
}

// New returns a sink that has not yet touched its store.
func New(env connector.Env, policy Policy, store Store) *Sink {
	zone := cmp.Or(env.Zone, time.UTC)
	s := &Sink{Policy: policy, env: env, id: ID(env), store: store, layout: newLayout(policy.Path, zone), now: time.Now, firstFollower: never}
	if env.Spec.Format == topology.FormatParquet {
		s.parquet = &parquet.Writer{Declared: parquet.Declared{Types: env.Spec.Types, Zone: zone}, History: parquet.History{}}
	}
	return s
}

// Restore takes the committed state, for Open.
func (s *Sink) Restore(state map[string][]byte) { s.restored = state }

// Open goes on with the committed files. With no checkpoint, the state is of another path, and is dropped.
func (s *Sink) Open(saved []byte) ([]byte, error) {
	state := s.restored
	s.restored, s.state, s.open, s.closed, s.kept = nil, checkpoint{Archive: checkpointVersion}, map[string]*File{}, nil, nil
	if len(saved) == 0 {
		for key := range state {
			s.changes.Set(key, nil)
		}
		state = nil
	} else if err := json.Unmarshal(saved, &s.state); err != nil || s.state.Archive != checkpointVersion {
		return nil, errors.New("its position was stored by another kind of sink, or by a newer wlsp2p; upgrade this daemon, or deploy with --fresh")
	}
	if s.state.Last > 0 {
		s.firstFollower = 0
	}
	if err := s.resume(state, s.state.Run != "" && s.state.Run != s.env.Incarnation); err != nil {
		return nil, s.failure(err)
	}
	s.state.Run = s.env.Incarnation
	return json.Marshal(s.state)
}

func (s *Sink) resume(state map[string][]byte, fromBackup bool) error {
	var files []*File
	for _, key := range slices.Sorted(maps.Keys(state)) {
		var err error
		if f := new(File); strings.HasPrefix(key, filePrefix) {
			if err = json.Unmarshal(state[key], f); f.Closed && f.Name != "" {
				s.retire(f, false)
			} else {
				files = append(files, f)
			}
		} else if key == historyKey && s.parquet != nil {
			err = json.Unmarshal(state[key], &s.parquet.History)
		}
		if err != nil {
			return errors.New("its state is damaged; deploy with --fresh to start over")
		}
	}
	if err := s.store.Open(files, state, &s.changes); err != nil {
		return err
	}
	for _, f := range files {
		var err error
		if fromBackup && s.InPlace && f.Name != "" { // what it has gained since may not come again
			err = s.store.Check(f, s.edition(f))
		}
		if err == nil {
			err = s.store.Resume(f, s.edition(f))
		}
		switch {
		case errors.Is(err, ErrGone) && fromBackup && s.Single:
			return errors.New("the records that it had gathered are in no backup, and its file would lack them; deploy with --fresh")
		case errors.Is(err, ErrGone):
			s.forget(f)
		case err != nil:
			return err
		case f.Closed:
			s.closed = append(s.closed, f)
		default:
			s.open[f.Path] = f
			s.changes.Save(f)
		}
	}
	return nil
}

func (s *Sink) edition(f *File) Edition {
	e := Edition{Names: []string{f.Path, stamped(f.Path, f.ID, s.id)}, Replace: s.Single, Label: fmt.Sprintf("%s-%d", s.id, f.ID), Ending: s.ending(f)}
	if s.Stamped {
		e.Names = e.Names[1:]
	}
	if s.parquet != nil {
		e.Convert = func(to io.Writer, journal func() io.Reader) error { return s.convert(to, journal, f.Path, e.Label) }
	}
	return e
}

func (s *Sink) convert(to io.Writer, journal func() io.Reader, path, label string) error {
	before := maps.Clone(s.parquet.History)
	changes, err := s.parquet.Write(to, journal, label)
	if !maps.Equal(before, s.parquet.History) {
		s.changes.setJSON(historyKey, s.parquet.History)
	}
	if len(changes) > 0 {
		s.env.Health.Notice("in %s the type of a column has changed, %s; read the files with union_by_name, or state its type under `types:`", path, changes[0])
	}
	return err
}

// forget gives up on a file that somebody else has taken.
func (s *Sink) forget(f *File) {
	if f.Name == "" {
		s.env.Health.Notice("the %d records for %s are neither in its journal nor under its name; somebody has moved or removed them", f.Records, f.Path)
	} else {
		s.env.Health.Notice("%s was removed, renamed or changed, so the sink goes on in a new file", f.Name)
	}
	if s.open[f.Path] == f {
		delete(s.open, f.Path)
	}
	s.changes.Set(f.key(), nil)
}

func (s *Sink) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", s.env.Spec.Written, err)
}

// Finish publishes the Single file, even if it has no records.
func (s *Sink) Finish([]byte) error {
	if s.Single && len(s.open)+len(s.closed) == 0 {
		path, _ := s.layout.pathOf(blank) // which has no field
		if _, err := s.extend(s.begin(path), nil); err != nil {
			return s.failure(err)
		}
	}
	return s.failure(s.publishAll())
}

// publishAll does not wait for a commit, so it is only for a sink that will get no more records.
func (s *Sink) publishAll() error {
	for _, f := range slices.Concat(s.closed, s.openFiles()) {
		if err := s.publish(f); err != nil {
			return err
		}
	}
	return s.store.Tidy()
}

// Abandon closes a sink that nobody will go on with. Records from a live source cannot be had again, so they are published.
func (s *Sink) Abandon() {
	s.store.Abandon(func() error {
		if !s.env.Host.Live {
			return nil
		}
		return s.publishAll()
	})
	_ = s.Close() // there is nobody left to tell
}

// Close leaves the journals for the next instance.
func (s *Sink) Close() error { return s.store.Close() }
