package observe

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestAJournalOutlastsItsDaemonAndItsFileIsBounded(t *testing.T) {
	path, n := filepath.Join(t.TempDir(), "events.jsonl"), 0
	for run := range 8 {
		j := NewJournal(true)
		stop := j.Keep(path)
		if events, _, _ := j.Since(0); len(events) != min(n, journalSize) || n > 0 && events[len(events)-1].Text != strconv.Itoa(n) {
			t.Fatalf("after %d events, it reads %d", n, len(events))
		}
		for range 600 {
			n++
			j.AddEvent(&wire.Event{Kind: "placed", Text: strconv.Itoa(n)})
		}
		stop()
		if data, err := os.ReadFile(path); err != nil || bytes.Count(data, []byte("\n")) > 2*journalSize {
			t.Fatalf("the file has %d bytes: %v", len(data), err)
		}
		if run == 0 { // a power cut
			if err := appendTo(path, []byte(`{"time":"20`)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestADiskThatHoversAtTheMarkIsAnnouncedOnce(t *testing.T) {
	d, news := &Disk{}, ""
	for _, free := range []uint64{50, 9, 11, 9, 25, 5} {
		if d.fills(free, 100) {
			news += " " + strconv.FormatUint(free, 10)
		}
	}
	if news != " 9 5" || (&Disk{}).fills(50<<30, 1<<40) {
		t.Errorf("it is announced at%s, or with 50 GB free", news)
	}
}

func TestANoticeIsLoggedAsAWarning(t *testing.T) {
	if os.Getenv("GOLOG_LOG_LEVEL") != "" {
		t.Skip("it is about the default levels")
	}
	pipe := logging.NewPipeReader()
	go func() {
		defer pipe.Close()
		for _, kind := range []string{"placed", "notice", "failed"} {
			NewJournal(true).AddEvent(&wire.Event{Kind: kind, Text: "silent"})
			NewJournal(false).AddEvent(&wire.Event{Kind: kind, Text: kind})
		}
	}()
	var got []string
	for lines := json.NewDecoder(pipe); ; {
		var line struct{ Level, Msg string }
		if lines.Decode(&line) != nil {
			break
		}
		got = append(got, line.Level+" "+line.Msg)
	}
	if want := []string{"warn notice", "error failed"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
