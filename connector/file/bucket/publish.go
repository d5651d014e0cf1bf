package bucket

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
)

const (
	labelKey = "Wlsp2p-File" // of the metadata by which a sink knows its objects

	// maxSinglePut is under S3's limit of 5 GiB. One request leaves nothing behind if it is cut off, as an upload in parts would.
	maxSinglePut = 4 << 30
)

var errPieceLost = errors.New("a piece of its journal has been deleted from the bucket; restore it, or deploy with --fresh")

// Publish uploads a file, unless one of its names already has it.
func (s *Store) Publish(f *archive.File, e archive.Edition) error {
	err := s.client.persist(s.ctx, func() error {
		name, done, err := s.choose(e)
		if err == nil && !done {
			err = s.upload(f, e, name)
		}
		if err == nil {
			f.Name = name
		}
		return err
	})
	if err == nil {
		s.drop(s.tails[f.ID])
		s.garbage = append(s.garbage, s.pieces(f)...)
		delete(s.tails, f.ID)
	}
	return err
}

// choose returns the name that has the file, or else the one to give it.
func (s *Store) choose(e archive.Edition) (name string, done bool, _ error) {
	for _, candidate := range slices.Backward(e.Names) {
		switch label, found, err := s.label(candidate); {
		case err != nil || label == e.Label:
			return candidate, true, err
		case !found || e.Replace:
			name = candidate
		}
	}
	if name == "" {
		return "", false, fmt.Errorf("another object has the name %s; move it away", e.Names[len(e.Names)-1])
	}
	return name, false, nil
}

func (s *Store) label(name string) (label string, found bool, _ error) {
	info, err := s.client.api.StatObject(s.ctx, s.client.bucket, s.folder+name, minio.StatObjectOptions{})
	if isMissing(err) {
		return "", false, nil
	}
	return info.UserMetadata[labelKey], true, err
}

func (s *Store) upload(f *archive.File, e archive.Edition, name string) error {
	content := func() io.Reader { return io.MultiReader(s.journal(f), bytes.NewReader(e.Ending)) }
	if e.Convert == nil {
		return s.put(name, e, content, f.Length+int64(len(e.Ending)))
	}
	// A request must state its length, so the file is made first.
	var whole spool
	defer whole.close()
	if err := e.Convert(&whole, content); err != nil {
		return err
	}
	return s.put(name, e, whole.reader, whole.size)
}

func (s *Store) put(name string, e archive.Edition, content func() io.Reader, size int64) error {
	try := func(onlyIfFree bool) error {
		options := minio.PutObjectOptions{UserMetadata: map[string]string{labelKey: e.Label}, DisableMultipart: size <= maxSinglePut}
		if onlyIfFree {
			options.SetMatchETagExcept("*")
		}
		_, err := s.client.api.PutObject(s.ctx, s.client.bucket, s.folder+name, bufio.NewReader(content()), size, options)
		return err
	}
	err := try(!e.Replace)
	if hasStatus(err, http.StatusNotImplemented) { // some servers take no conditions
		return try(false)
	}
	return err
}

// Remove deletes an object that still has the file's label.
func (s *Store) Remove(f *archive.File, e archive.Edition) error {
	var label string
	err := s.client.persist(s.ctx, func() (err error) {
		label, _, err = s.label(f.Name)
		return err
	})
	if err != nil || label != e.Label {
		return err
	}
	return s.delete(s.folder + f.Name)
}

// delete only warns if it is not allowed, since that must not stop the records.
func (s *Store) delete(key string) error {
	return s.client.persist(s.ctx, func() error {
		err := s.client.api.RemoveObject(s.ctx, s.client.bucket, key, minio.RemoveObjectOptions{})
		if hasStatus(err, http.StatusForbidden) {
			s.client.env.Health.Notice("cannot delete %s: %v", key, err)
			return nil
		}
		return err
	})
}

// A spool holds what is written to it in memory, and beyond maxSpool in a temporary file.
type spool struct {
	head []byte
	rest *os.File
	size int64
}

const maxSpool = 16 << 20

func (s *spool) Write(p []byte) (n int, err error) {
	if s.size += int64(len(p)); s.size <= maxSpool {
		s.head = append(s.head, p...)
		return len(p), nil
	}
	if s.rest == nil {
		if s.rest, err = os.CreateTemp("", "wlsp2p-upload"); err != nil {
			return 0, connector.Fatal(err)
		}
		_ = os.Remove(s.rest.Name()) // so that a crash leaves nothing, where an open file can be removed
	}
	return s.rest.Write(p)
}

func (s *spool) reader() io.Reader {
	return io.MultiReader(bytes.NewReader(s.head), io.NewSectionReader(s.rest, 0, s.size-int64(len(s.head))))
}

func (s *spool) close() {
	if s.rest != nil {
		_ = s.rest.Close()
		_ = os.Remove(s.rest.Name())
	}
}
