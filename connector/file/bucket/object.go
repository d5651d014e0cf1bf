package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wlsp2p/wlsp2p/connector"
)

// An Entry is an object as the server described it.
type Entry struct {
	Key      string
	Size     int64
	Modified time.Time // in whole seconds, since not every answer has more
	ETag     string
}

func entryOf(info minio.ObjectInfo) Entry {
	return Entry{info.Key, info.Size, info.LastModified.Truncate(time.Second), info.ETag}
}

// List returns up to limit of the wanted objects whose keys have a prefix, from as many pages as
// that takes. Unless it is deep, it leaves out the keys with a slash after the prefix.
func (c *Client) List(ctx context.Context, prefix string, deep bool, limit int, wanted func(key string) bool) (entries []Entry, err error) {
	err = c.persist(ctx, func() error {
		entries = nil
		for info := range c.api.ListObjectsIter(ctx, c.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: deep}) {
			if info.Err != nil || len(entries) == limit {
				return info.Err
			}
			if info.Key != "" && info.Key[len(info.Key)-1] != '/' && wanted(info.Key) {
				entries = append(entries, entryOf(info))
			}
		}
		return ctx.Err() // which ends a listing as if it were whole
	})
	return entries, err
}

// Stat returns an object, if there is one.
func (c *Client) Stat(ctx context.Context, key string) (e Entry, found bool, err error) {
	err = c.persist(ctx, func() error {
		info, err := c.api.StatObject(ctx, c.bucket, key, minio.StatObjectOptions{})
		if e, found = entryOf(info), err == nil; isMissing(err) {
			return nil
		}
		return err
	})
	return e, found, err
}

// In bytes of one request. Reads in a row ask for twice as much each time.
const (
	minFetch = 64 << 10
	maxFetch = 8 << 20
)

// An Object reads one version of an object. It is not safe for concurrent use.
type Object struct {
	Entry
	client *Client
	ctx    context.Context

	block []byte // the last that was fetched
	start int64
}

// Open returns an object that was listed.
func (c *Client) Open(ctx context.Context, e Entry) *Object {
	return &Object{Entry: e, client: c, ctx: ctx}
}

// ReadAt fails if the object has changed.
func (o *Object) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at >= o.Size || at < 0 {
			return n, io.EOF
		}
		if at < o.start || at >= o.start+int64(len(o.block)) {
			if err := o.fetch(at, len(p)-n); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], o.block[at-o.start:])
	}
	return n, nil
}

func (o *Object) fetch(at int64, wanted int) error {
	size := max(wanted, minFetch)
	if at == o.start+int64(len(o.block)) {
		size = max(size, 2*len(o.block))
	} else if o.Size <= maxFetch { // its reader jumps about, so it is fetched once and for all
		at, size = 0, maxFetch
	}
	block := make([]byte, min(int64(min(size, maxFetch)), o.Size-at))
	var options minio.GetObjectOptions
	if err := errors.Join(options.SetRange(at, at+int64(len(block))-1), options.SetMatchETag(o.ETag)); err != nil {
		return err
	}
	err := o.client.persist(o.ctx, func() error {
		body, _, _, err := minio.Core{Client: o.client.api}.GetObject(o.ctx, o.client.bucket, o.Key, options)
		if isMissing(err) || hasStatus(err, http.StatusPreconditionFailed) {
			return connector.Fatal(fmt.Errorf("%s was changed or removed while it was being read", o.Key))
		} else if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.ReadFull(body, block)
		return err
	})
	if err == nil {
		o.block, o.start = block, at
	}
	return err
}
