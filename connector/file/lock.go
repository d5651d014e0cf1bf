package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// ErrLocked says that another sink is writing the file.
var ErrLocked = errors.New("another sink is writing it")

const (
	lockWait  = 3 * time.Second // enough for an instance that is closing
	lockRetry = 20 * time.Millisecond
)

// claim opens the file at a location, creating it and its folders if need be, and locks it.
func (at Location) claim(ctx context.Context) (*os.File, error) {
	for giveUp := time.After(lockWait); ; {
		// It is opened each time, since the lock's holder may have given the name to another file.
		switch f, err := at.lock(os.O_CREATE); {
		case errors.Is(err, errNotRegular):
			return nil, fmt.Errorf("%w; name a file, or write a stream with `type: stdout`", err)
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("%w; check `path:` and the folder's permissions", err)
		case !errors.Is(err, ErrLocked):
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrLocked, ctx.Err())
		case <-giveUp:
			return nil, fmt.Errorf("%w; stop that topology, or write to another file", ErrLocked)
		case <-time.After(lockRetry):
		}
	}
}

// lock opens a file for reading and writing, unless another sink has it.
func (at Location) lock(flag int) (*os.File, error) {
	f, err := at.open(os.O_RDWR | flag)
	if err != nil {
		return nil, err
	}
	locked, err := tryLock(f)
	if err == nil && (!locked || at.left(f)) {
		err = ErrLocked
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// left reports whether an open file is known to be no longer at a location.
func (at Location) left(f storage) bool {
	there, err := at.stat()
	if err != nil {
		return isAbsent(err)
	}
	held, err := f.Stat()
	return err == nil && !os.SameFile(there, held)
}
