package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A place is a folder on the disk, or in the bucket of a server.
type place struct {
	t      *testing.T
	dir    string
	server *testserver.Server // nil for the disk
}

func startS3(t *testing.T) *testserver.Server {
	server, err := testserver.SeaweedFS(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	return server
}

// onDiskAndS3 runs a test in both kinds of place.
func onDiskAndS3(t *testing.T, server *testserver.Server, name string, test func(*testing.T, place)) {
	t.Run(name+" on disk", func(t *testing.T) { test(t, place{t, t.TempDir(), nil}) })
	t.Run(name+" on S3", func(t *testing.T) { test(t, place{t, t.TempDir(), server}) })
}

func (p place) prefix() string { return filepath.Base(filepath.Dir(p.dir)) + "/" }

// env parses a connector's settings, whose path is below the place.
func (p place) env(role, path, keys string) connector.Env {
	p.t.Helper()
	if path = "out/" + path; p.server != nil {
		path, keys = "s3://"+testserver.Bucket+"/"+p.prefix()+path, p.server.S3Keys()+", "+keys
	}
	end := fmt.Sprintf("%s: {type: file, path: %q, %s}", role, path, keys)
	if role == topology.RoleSink {
		end += ", from: in"
	}
	name, registry := filepath.Join(p.dir, "t.yaml"), &connector.Registry{}
	ct.Must(p.t, registry.Register(Definitions()...))
	ct.Must(p.t, os.WriteFile(name, []byte("operators: {in: {code: x}, end: {"+end+"}}"), 0o600))
	top, err := topology.Load(name, registry)
	ct.Must(p.t, err)
	env := connector.Env{Spec: top.Operator("end").Sink, Topology: "t", Operator: "end", Zone: time.FixedZone("", 3600)}
	if env.Host = (connector.Host{Deployer: true, Live: true, Context: ct.Context(p.t)}); env.Spec == nil {
		env.Spec = top.Operator("end").Source
	}
	return env
}

// names lists all that is below the place, hidden or not, but for the lock.
func (p place) names() (names []string) {
	if p.server != nil {
		for info := range p.server.S3().ListObjectsIter(p.t.Context(), testserver.Bucket, minio.ListObjectsOptions{Prefix: p.prefix(), Recursive: true}) {
			if ct.Must(p.t, info.Err); !strings.HasSuffix(info.Key, "/") {
				names = append(names, strings.TrimPrefix(info.Key, p.prefix()+"out/"))
			}
		}
		return names
	}
	_ = fs.WalkDir(os.DirFS(filepath.Join(p.dir, "out")), ".", func(name string, entry fs.DirEntry, err error) error { // it may not exist
		if err == nil && entry.Type().IsRegular() && entry.Name() != lockName {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (p place) put(name, text string) {
	if p.server != nil {
		_, err := p.server.S3().PutObject(p.t.Context(), testserver.Bucket, p.prefix()+"out/"+name, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
		ct.Must(p.t, err)
		return
	}
	name = filepath.Join(p.dir, "out", name)
	ct.Must(p.t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)))
}

// read returns the records of the files that match, as a source reads them.
func (p place) read(pattern, keys string) []string {
	p.t.Helper()
	records, _, err := readAfter(p.env(topology.RoleSource, pattern, keys), nil, 1<<30)
	ct.Must(p.t, err)
	return records
}

// readAfter reads up to limit records after a checkpoint, and returns the checkpoint after them.
func readAfter(env connector.Env, checkpoint []byte, limit int) (records []string, _ []byte, err error) {
	source, err := sourceFor(env)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	for checkpoint, err = source.Open(checkpoint); err == nil && len(records) < limit; {
		var chunk work.Chunk
		if chunk, err = source.Read(env.Host.Context, limit-len(records)); errors.Is(err, io.EOF) {
			return records, checkpoint, nil
		}
		for _, r := range chunk.Records {
			records = append(records, string(r.Data))
		}
		checkpoint = chunk.Checkpoint
	}
	return records, checkpoint, err
}

// A sinkState is what a ledger holds for a sink.
type sinkState struct {
	checkpoint []byte
	keys       map[string][]byte
	taken      int // records
}

// A rig stands in for a sink's instance and its ledger.
type rig struct {
	place
	env  connector.Env
	sink *archive.Sink

	now, committed sinkState
	progress       work.Progress
	notices        []string
}

func (p place) sink(path, keys string, change ...func(*connector.Env)) *rig {
	r := &rig{place: p, env: p.env(topology.RoleSink, path, keys), committed: sinkState{keys: map[string][]byte{}}}
	r.env.Health = connector.NewHealth(func(string, error) {}, func(text string) { r.notices = append(r.notices, text) })
	for _, change := range change {
		change(&r.env)
	}
	r.restart()
	p.t.Cleanup(func() { _ = r.sink.Close() })
	return r
}

// restart begins a new instance, which knows only what is committed.
func (r *rig) restart() {
	if r.sink != nil {
		ct.Must(r.t, r.sink.Close())
	}
	r.env.Instance++
	sink, err := sinkFor(context.WithoutCancel(r.env.Host.Context), r.env)
	ct.Must(r.t, err)
	r.sink, r.now = sink.(*archive.Sink), r.committed
	r.now.keys = maps.Clone(r.now.keys)
	r.sink.Restore(maps.Clone(r.now.keys))
	r.now.checkpoint, err = r.sink.Open(r.now.checkpoint)
	ct.Must(r.t, err)
	r.roll(false)
}

func (r *rig) note() {
	r.progress = r.sink.Progress()
	for _, k := range r.progress.Changes {
		if r.now.keys[k.Key] = k.State; k.State == nil {
			delete(r.now.keys, k.Key)
		}
	}
}

func (r *rig) commit() {
	r.committed = r.now
	r.committed.keys = maps.Clone(r.now.keys)
}

func (r *rig) write(records ...record.Record) {
	r.t.Helper()
	checkpoint, _, err := r.sink.Write(records)
	ct.Must(r.t, err)
	r.now.checkpoint, r.now.taken = checkpoint, r.now.taken+len(records)
	r.note()
}

// roll commits first, as an instance does.
func (r *rig) roll(all bool) {
	r.t.Helper()
	r.commit()
	ct.Must(r.t, r.sink.Roll(all))
	r.note()
}

// flush publishes all that the sink holds.
func (r *rig) flush() {
	for r.roll(true); r.progress.Held > 0; {
		r.roll(true)
	}
	r.roll(false)
	r.commit()
}

// idle rolls whenever the sink asks for it, until it asks no more.
func (r *rig) idle() {
	for r.progress.Due != 0 {
		time.Sleep(time.Until(time.UnixMilli(r.progress.Due)))
		r.roll(false)
	}
}

func recordsOf(texts ...string) (records []record.Record) {
	for _, text := range texts {
		records = append(records, record.Record{Data: []byte(text)})
	}
	return records
}
