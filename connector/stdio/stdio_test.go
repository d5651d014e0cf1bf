package stdio

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func stdin(format string) *topology.Connector {
	return &topology.Connector{Type: "stdin", Format: format}
}

// In a bubble, a Read that waits for ever fails the test, and so does a
// goroutine that is left behind.
func TestRecordOnASlowPipeIsNotHeldBack(t *testing.T) {
	for format, c := range map[string]struct{ first, rest, want1, want2 string }{
		"jsonl": {"1\n2", "3\n", "1", "23"},
		"lines": {"a\nb", "c\n", `"a"`, `"bc"`},
		"json":  {`[{"a":1}`, `,{}`, `{"a":1}`, `{}`},
		"csv":   {"a\n1\n2", "3\n", `{"a":1}`, `{"a":23}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			defer w.Close()
			s := NewSource(stdin(format), r, false)
			defer s.Close()
			expect := func(text, want string) {
				go func() { _, _ = io.WriteString(w, text) }()
				if chunk, err := s.Read(t.Context(), 9); err != nil || len(chunk.Records) != 1 || string(chunk.Records[0].Data) != want {
					t.Fatalf("%s: read %+v, %v; want %s", format, chunk, err, want)
				}
			}
			expect(c.first, c.want1)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, err := s.Read(ctx, 9); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%s: with nothing to read: %v", format, err)
			}
			expect(c.rest, c.want2)
		})
	}
}

func TestPipedFileHasTheTypesOfTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := "zip\n" + strings.Repeat("10001\n", 200) + "00501\n"
		s := NewSource(stdin("csv"), iotest.OneByteReader(strings.NewReader(text)), false)
		defer s.Close()
		chunk, err := s.Read(t.Context(), 1000)
		if err != nil || len(chunk.Records) != 201 || string(chunk.Records[0].Data) != `{"zip":"10001"}` {
			t.Fatalf("%d records, %v", len(chunk.Records), err)
		}
		if _, err := s.Read(t.Context(), 1); !errors.Is(err, io.EOF) {
			t.Errorf("at the end: %v", err)
		}
		if _, err := s.Open(chunk.Checkpoint); err == nil {
			t.Error("standard input was resumed")
		}
	})
}

func TestStrayQuoteOnAPipeHoldsRowsBackForAMomentOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		s := NewSource(stdin("csv"), r, true)
		defer s.Close()
		go func() {
			for _, err := io.WriteString(w, "id,size\n1,\"5 inch\n"); err == nil; _, err = io.WriteString(w, "2,x\n") {
				time.Sleep(time.Second)
			}
		}()
		began := time.Now()
		chunk, err := s.Read(t.Context(), 2)
		if err != nil || string(chunk.Unread[0].Payload) != `1,"5 inch` || string(chunk.Records[1].Data) != `{"id":2,"size":"x"}` || time.Since(began) > 6*time.Second {
			t.Errorf("after %v: %+v, %v", time.Since(began), chunk, err)
		}
		r.Close()
		time.Sleep(time.Second) // for the writer to notice
	})
}

func TestErrorsNameTheStream(t *testing.T) {
	for want, r := range map[string]io.Reader{
		"stdin:2: invalid JSON":             strings.NewReader("\nbad\n"),
		"cannot read standard input: broke": iotest.ErrReader(errors.New("broke")),
	} {
		s := NewSource(stdin("jsonl"), r, false)
		if _, err := s.Read(t.Context(), 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %s", err, want)
		}
		s.Close()
	}
}

type calls []string

func (c *calls) Write(p []byte) (int, error) {
	*c = append(*c, string(p))
	return len(p), nil
}

func TestSinkWritesWholeRecordsInOneCall(t *testing.T) {
	for format, want := range map[string][]string{"jsonl": {"1\n2\n"}, "json": {"[\n1,\n2", "\n]\n"}} {
		var got calls
		s := NewSink(&topology.Connector{Format: format}, &got)
		_, openErr := s.Open(nil)
		_, _, writeErr := s.Write([]record.Record{{Data: []byte("1")}, {Data: []byte("2")}})
		if err := errors.Join(openErr, writeErr, s.Close(), s.Close()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: wrote %q, %v", format, got, err)
		}
	}
}
