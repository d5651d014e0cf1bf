// Package durable changes small private files so that a crash or a power cut
// leaves either what was there or all of the change.
package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces a file by one that only its owner can read, and makes its folder if need be.
func WriteFile(path string, content []byte) error {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := WriteIn(root, name, name+".new", content); err != nil {
		return fmt.Errorf("in %s: %w", dir, err)
	}
	return nil
}

// WriteIn is WriteFile under a root. The content is first written to a temporary name, in the same folder.
func WriteIn(root *os.Root, name, temporary string, content []byte) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	syncDir(root.Open(filepath.Dir(name)))
	return nil
}

// Remove removes a file, if there is one.
func Remove(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	syncDir(os.Open(filepath.Dir(path)))
	return nil
}

// syncDir makes a change of names durable where it can: Windows and some network file
// systems cannot sync a folder.
func syncDir(dir *os.File, err error) {
	if err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
