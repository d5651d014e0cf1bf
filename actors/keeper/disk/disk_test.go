package disk

import (
	"crypto/rand"
	"fmt"
	"testing"
)

func TestALargeRangeIsFreedAtOnceUnlessItIsStillInUse(t *testing.T) {
	defer func(usual uint64) { minExcise = usual }(minExcise)
	minExcise = 2 << 20
	for _, use := range []string{"", "written again", "frozen"} {
		s, err := Open(t.TempDir(), Config{Fatal: func(err error) { t.Error(err) }})
		if err != nil {
			t.Fatal(err)
		}
		s.stop() // so that no compaction frees it
		from, to, first, value := []byte("a/"), []byte("a0"), []byte("a/0"), make([]byte, 1<<20)
		for n := range minExcise>>20 + 1 {
			rand.Read(value)
			s.Set(fmt.Append(nil, "a/", n), value)
		}
		s.Set([]byte("b"), []byte("kept"))
		if s.note(s.Commit(true)); s.db.Flush() != nil {
			t.Fatal("cannot flush")
		}

		read := s.Get
		s.DeleteRange(from, to)
		switch s.Reclaim(from, to); use {
		case "written again":
			s.Set(first, value)
		case "frozen":
			view, _ := s.Freeze()
			read = view.Get
		}
		s.note(s.Commit(false))
		if kept := read(first) != nil; kept != (use != "") || s.Get([]byte("b")) == nil {
			t.Errorf("%q: its first key is kept: %v; the next range has %q", use, kept, s.Get([]byte("b")))
		}
		s.note(s.db.Flush())
		if size, _ := s.db.EstimateDiskUsage(from, to); use == "" && size > 0 {
			t.Errorf("the range still takes %d bytes", size)
		}
		if s.note(s.Close()); s.err != nil {
			t.Error(s.err)
		}
	}
}
