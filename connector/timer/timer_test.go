package timer

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func zone(t rapid.TB, name string) *time.Location {
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func TestCalendar(t *testing.T) {
	for _, c := range []struct{ cron, zone, from, want string }{
		{"0 7 * * 1-5", "Europe/Zurich", "2026-03-27T05:00:00Z", "03-27T07:00+01 03-30T07:00+02"},
		{"30 2 * * *", "Europe/Zurich", "2026-03-28T12:00:00Z", "03-29T03:00+02 03-30T02:30+02"},
		{"30 2 * * *", "Europe/Zurich", "2026-10-24T12:00:00Z", "10-25T02:30+02 10-26T02:30+01"},
		{"30 2 * * *", "Europe/Zurich", "2026-10-25T01:15:00Z", "10-26T02:30+01"},
		{"30 * * * *", "Europe/Zurich", "2026-10-25T00:00:00Z", "10-25T02:30+02 10-25T02:30+01 10-25T03:30+01"},
		{"@hourly", "Europe/Zurich", "2026-03-28T23:30:00Z", "03-29T01:00+01 03-29T03:00+02"},
		{"@daily", "America/Santiago", "2026-09-05T12:00:00Z", "09-06T01:00-03 09-07T00:00-03"},
		{" 0  9 * * 6-7 ", "UTC", "2026-01-01T00:00:00Z", "01-03T09:00+00 01-04T09:00+00 01-10T09:00+00"},
		{"0 9 * * SAT-SUN", "UTC", "2026-01-01T00:00:00Z", "01-03T09:00+00 01-04T09:00+00"},
		{"0 0 9 * * 7", "UTC", "2026-01-01T00:00:00Z", "01-04T09:00+00"},
	} {
		calendar, err := parseCalendar(c.cron, zone(t, c.zone))
		ct.Must(t, err)
		at, _ := time.Parse(time.RFC3339, c.from)
		for want := range strings.FieldsSeq(c.want) {
			if at = calendar.next(at); at.Format("01-02T15:04-07") != want {
				t.Errorf("%+v gives %v", c, at)
			}
		}
	}
}

// The twin walks through real time, and ticks when the clocks first reach or pass the time of day.
func TestADailyTimerAgreesWithAClockWatcher(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		z := zone(t, rapid.SampledFrom([]string{"Europe/London", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "America/Nuuk"}).Draw(t, "zone"))
		_, change := time.Date(2025, time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, z).ZoneBounds()
		daily := change.Add(time.Duration(rapid.IntRange(-8, 8).Draw(t, "quarters")) * 15 * time.Minute).Format("04 15")
		c, _ := parseCalendar(daily+" * * *", z)
		from := change.Add(-5 * time.Hour)
		last, reached := from, clockAt(from)
		for now := from; now.Before(change.Add(5 * time.Hour)); now = now.Add(15 * time.Minute) {
			want := false
			for ; reached.Before(clockAt(now)); want = want || reached.Format("04 15") == daily {
				reached = reached.Add(15 * time.Minute)
			}
			if tick, due := c.latest(last, now); due != want || due && !tick.Equal(now) {
				t.Fatalf("%s at %v gives %v and %v", daily, now, tick, due)
			} else if due {
				last = tick
			}
		}
	})
}

func FuzzParseCalendar(f *testing.F) {
	for _, text := range []string{"TZ=x", "@every 1s", "0 0 30 2 *", "* * * *", " ", "*/0 * * * *", ", * * * *", "0 0 * * 0-7"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		from := time.Unix(1_800_000_000, 0)
		if c, err := parseCalendar(text, time.UTC); err == nil && !c.next(from).After(from) {
			t.Errorf("%q never ticks", text)
		}
	})
}

// A bench runs timers in virtual time, which starts at midnight on 1 January 2000.
type bench struct {
	t          *testing.T
	skew       atomic.Int64 // of the clock
	checkpoint []byte
}

// run starts a timer from the last checkpoint, and checks the days and times of the ticks during a function.
func (b *bench) run(schedule string, during func(), want ...string) {
	b.t.Helper()
	env := ct.Env(topology.Remote{Options: map[string]string{"cron": schedule}})
	env.Spec.Every, _ = time.ParseDuration(schedule)
	source, err := NewSource(env)
	ct.Must(b.t, err)
	source.(*timer).now = func() time.Time { return time.Now().Add(time.Duration(b.skew.Load())) }
	queue := connector.NewQueue(b.t.Context(), env, source)
	queue.Open(b.checkpoint, 0)
	during()
	synctest.Wait()
	ct.Must(b.t, queue.Close())
	ended, end := context.WithCancel(b.t.Context())
	end()
	chunk, _ := queue.Read(ended, 1000) // which gives what is waiting
	var got []string
	for _, r := range chunk.Records {
		got = append(got, string(r.Data[len(`{"time":"2000-01-`):len(r.Data)-len(`.000Z"}`)]))
	}
	if b.checkpoint = queue.Checkpoint(); !slices.Equal(got, want) {
		b.t.Errorf("%s ticks at %q, want %q", schedule, got, want)
	}
}

func sleep(d time.Duration) func() { return func() { time.Sleep(d) } }

func TestRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		b.run("10s", sleep(25*time.Second), "01T00:00:00", "01T00:00:10", "01T00:00:20")
		b.run("10s", sleep(7*time.Second), "01T00:00:30")
		time.Sleep(time.Hour)
		b.run("10s", sleep(9*time.Second), "01T01:00:30", "01T01:00:40")

		b.run("0 7 * * *", sleep(time.Hour))
		time.Sleep(3 * 24 * time.Hour)
		b.run("0 7 * * *", sleep(time.Minute), "03T07:00:00")
		b.run("0 7 * * *", sleep(6*time.Hour), "04T07:00:00")
		b.run("0 8 * * *", sleep(time.Hour)) // which is new, and so has missed nothing
	})
}

func TestAClockThatJumps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		jump := func(by, after, then time.Duration) func() {
			return func() {
				time.Sleep(after + time.Millisecond)
				b.skew.Add(int64(by))
				time.Sleep(then)
			}
		}
		b.run("0 * * * *", jump(-2*time.Hour, time.Hour, 3*time.Hour), "01T01:00:00", "01T02:00:00")
		b.run("0 * * * *", jump(10*24*time.Hour, time.Minute, longestSleep), "11T02:00:00")
		b.run("0 * * * *", jump(-10*24*time.Hour, time.Minute, time.Hour), "01T03:00:00")
	})
}
