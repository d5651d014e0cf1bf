package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"
)

// A busy machine only makes a path slower, so every bound here is a least time.
func TestPathsDelayLimitAndDrop(t *testing.T) {
	if os.Geteuid() != 0 && os.Getenv("CI") != "true" {
		t.Skip("needs root")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const far = 20 * time.Millisecond
	m := &Mesh{Dir: t.TempDir(), config: Config{Paths: Sites(Path{}, Path{Delay: far}, []string{"d1", "d2"})}}
	m.network = newShaper(m.config)
	defer m.Close()
	for n := 1; n <= 3; n++ {
		d := &Daemon{Name: fmt.Sprint("d", n), ip: fmt.Sprint("10.77.0.", n), thread: newThread()}
		m.Daemons = append(m.Daemons, d)
		must(m.network.plug(d.thread, d.Name, d.ip))
	}
	a, b, c := m.Daemons[0], m.Daemons[1], m.Daemons[2]
	takes := func(least time.Duration, from, to *Daemon, bytes int) {
		t.Helper()
		began := time.Now()
		near, far, err := connect(t.Context(), from, to)
		must(err)
		defer near.Close()
		defer far.Close()
		go func() { _, _ = near.Write(make([]byte, bytes)) }()
		_, err = io.CopyN(io.Discard, far, int64(bytes))
		must(err)
		if took := time.Since(began); took < least {
			t.Errorf("%d bytes took %s from %s to %s, and should take %s at least", bytes, took, from.Name, to.Name, least)
		}
	}
	takes(3*far, a, c, 1) // two trips are the handshake's

	must(m.Shape(a, b, Path{Rate: 100_000}))
	takes(300*time.Millisecond, b, a, 30_000)

	must(m.Shape(a, b, Path{Cut: true}))
	short, cancel := context.WithTimeout(t.Context(), 10*far)
	defer cancel()
	if _, _, err := connect(short, a, b); !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a connection over a cut path gave %v, and should hear nothing", err)
	}
	takes(3*far, b, c, 1)
}
