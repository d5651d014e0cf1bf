package file

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// keepLater copies the file aside before a restored topology cuts off what was written after its
// backup. A live source may not give those records again.
func (s *sink) keepLater() error {
	info, err := s.file.Stat()
	if err != nil || info.Size() <= s.size() {
		return err
	}
	target, err := s.At.resolve()
	if err != nil {
		return err
	}
	aside, err := s.freeName(target)
	if err != nil {
		return err
	}
	copied, err := aside.lock(os.O_CREATE | os.O_EXCL)
	if err != nil {
		return fmt.Errorf("it has grown since the backup, and no copy can be made beside it: %w; move it away", err)
	}
	inherit(copied, info)
	_, err = io.Copy(copied, io.NewSectionReader(s.file, 0, info.Size()))
	if err = errors.Join(err, copied.Sync(), copied.Close()); err != nil {
		return errors.Join(err, aside.remove())
	}
	s.Health.Notice("%s has grown since the backup, and goes on from there; %s has all that it held", s.At, aside.base())
	return nil
}
