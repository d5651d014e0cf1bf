package testnet_test

import "testing"

func TestAFullDiskLosesNothing(t *testing.T) {
	needRoot(t)
	s := newScene(t, 1)
	s.home.Kill()
	disk, err := s.home.MountDisk(256 << 10)
	s.must(err)
	s.restart(s.home)
	s.run(s.home, "deploy", s.save(s.topology)) // it may be full before any wait for records
	s.failsWith(s.home.Wait(s.ctx), "is full", "make room", s.home.Dir)
	s.failsWith(s.restartToFail(), "is full", "make room", s.home.Dir)

	s.must(disk.Resize(256 << 20))
	s.restart(s.home)
	s.finishExactly()
}
