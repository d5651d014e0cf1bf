package file

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file/bucket"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// objects are those that a path in a bucket names or matches.
type objects struct {
	ctx    context.Context
	client *bucket.Client
	spec   *topology.Connector
	found  map[string]bucket.Entry
}

func newObjects(env connector.Env) (*objects, error) {
	client, err := bucket.NewClient(env)
	return &objects{ctx: env.Host.Context, client: client, spec: env.Spec}, err
}

func (o *objects) String() string { return o.spec.Written }

func (o *objects) members() (entries []entry, err error) {
	listed, err := o.list()
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", o, err)
	}
	o.found = map[string]bucket.Entry{}
	for _, e := range listed {
		o.found[e.Key], entries = e, append(entries, entry{name: e.Key, size: e.Size, modified: e.Modified.UnixNano()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return byName(a.name, b.name) })
	return entries, nil
}

// list asks only for the keys that start as the pattern does.
func (o *objects) list() ([]bucket.Entry, error) {
	_, key := bucket.Split(o.spec.Written)
	wild := strings.IndexAny(key, "*?[{")
	if wild < 0 {
		e, found, err := o.client.Stat(o.ctx, key)
		if err == nil && !found {
			err = errors.New("there is no such object; check `path:`")
		}
		return []bucket.Entry{e}, err
	}
	folder, _ := path.Split(key[:wild])
	deep := strings.Contains(key[wild:], "/") || strings.Contains(key, "**")
	dotted := strings.Contains("/"+key[len(folder):], "/.")
	listed, err := o.client.List(o.ctx, key[:wild], deep, maxSeries+1, func(name string) bool {
		matched, _ := doublestar.Match(key, name) // a bad pattern is a plain name
		return name == key || matched && (dotted || !strings.Contains("/"+name[len(folder):], "/."))
	})
	if i := slices.IndexFunc(listed, func(e bucket.Entry) bool { return e.Key == key }); i >= 0 {
		return listed[i : i+1], err
	} else if err == nil && len(listed) == 0 {
		err = errors.New("no object matches; check `path:`")
	} else if len(listed) > maxSeries {
		err = fmt.Errorf("it matches more than the limit of %d objects; narrow it", maxSeries)
	}
	return listed, err
}

func (o *objects) member(spec *topology.Connector, name string) (*source, error) {
	one := *spec
	bucketName, _ := bucket.Split(spec.Written)
	one.Written = "s3://" + bucketName + "/" + name
	return &source{spec: &one, name: one.Written, file: object{o.client.Open(o.ctx, o.found[name])}}, nil
}

func (o *objects) close() { o.client.Close() }

// An object is a readable. Each of its requests names its version, so no change goes unnoticed.
type object struct{ *bucket.Object }

func (o object) fingerprint() (fingerprint, error) {
	return fingerprint{Size: o.Size, Modified: o.Modified.UnixNano(), Head: crc32.ChecksumIEEE([]byte(o.ETag))}, nil
}

func (object) changed(fingerprint) (bool, error) { return false, nil }
func (object) Close() error                      { return nil }
