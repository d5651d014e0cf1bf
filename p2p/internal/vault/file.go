package vault

// The file is the line "wlsp2p secrets 1 PEER-ID", and then wire.Secrets, sealed to that peer.

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/durable"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	header = "wlsp2p secrets %d %s\n"
	format = 1
)

func (s *Service) load() error {
	data, err := os.ReadFile(s.Path)
	if s.Path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading this daemon's secrets: %w", err)
	}
	var version int
	var owner string
	_, err = fmt.Fscanf(bytes.NewReader(data), header, &version, &owner)
	switch _, sealed, _ := bytes.Cut(data, []byte("\n")); {
	case err != nil:
	case version > format:
		return fmt.Errorf("%s was written by a newer wlsp2p (format %d; this one reads %d); upgrade", s.Path, version, format)
	case owner != s.vault.self: // the folder has joined anew, as another peer
		return durable.Remove(s.Path)
	default:
		err = s.take(sealed)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); move it away, and the other daemons that hold its secrets will send them again", s.Path, err)
	}
	s.saved = s.vault.revision
	return nil
}

// save returns once all that the vault holds is on disk.
func (s *Service) save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	var secrets []*wire.Secret
	s.mu.Lock()
	revision := s.vault.revision
	for _, e := range s.vault.entries {
		secrets = append(secrets, e.signed)
	}
	s.mu.Unlock()
	if revision == s.saved || s.Path == "" {
		return nil
	}
	if err := s.write(secrets); err != nil {
		return fmt.Errorf("saving this daemon's secrets: %w", err)
	}
	s.saved = revision
	return nil
}

func (s *Service) write(secrets []*wire.Secret) error {
	if len(secrets) == 0 {
		return durable.Remove(s.Path)
	}
	sealed, err := seal(s.vault.self, secrets)
	if err != nil {
		return err
	}
	return durable.WriteFile(s.Path, append(fmt.Appendf(nil, header, format, s.vault.self), sealed...))
}

// Forget drops every secret for good, as the daemon is no longer a member.
func (s *Service) Forget() error {
	s.change(func(v *vault) {
		v.setPeers(nil)
		v.sweep(time.Now())
	})
	return s.save()
}
