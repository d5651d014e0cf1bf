// Package timer is a source that ticks at an interval, or by a cron expression.
//
// Each tick is committed together with its time, and the next follows from that. So a restart
// or a move neither repeats a tick nor shifts the later ones.
package timer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Definitions returns the timer.
func Definitions() []connector.Definition {
	return []connector.Definition{{
		Type: "timer", Doc: "Emits the time, at an interval or by the calendar.", Schema: `{"oneOf": [{"required": ["every"]}, {"required": ["cron"]}]}`,
		Keys: []connector.Key{
			{Name: "every", Type: connector.Duration, Field: func(s *connector.Settings) any { return &s.Every }, Doc: "Ticks at once, and then at this interval"},
			{Name: "cron", Doc: "Minute, hour, day of the month, month and day of the week, in the topology's `tz`. A sixth field in front is the second. Also `@hourly`, `@daily`, `@weekly`, `@monthly` and `@yearly`"},
		},
		Check: check, NewReceiver: NewSource, Ticks: ticks,
	}}
}

func check(s *connector.Settings, complain connector.Complain) {
	switch text := s.Option("cron"); {
	case (text == "") == (s.Every == 0):
		complain("", "the timer needs one of `every:`, such as 10s, and `cron:`, such as \"0 7 * * 1-5\"")
	case text != "" && s.Variables() == nil:
		if _, err := scheduleOf(s, time.UTC); err != nil {
			complain("cron", "%v", err)
		}
	}
}

func scheduleOf(s *connector.Settings, zone *time.Location) (schedule, error) {
	if s.Every > 0 {
		return interval(s.Every), nil
	}
	c, err := parseCalendar(s.Option("cron"), zone)
	if err != nil {
		return nil, fmt.Errorf("%s is not a cron expression such as \"0 7 * * 1-5\": %w", connector.Quote(s.Option("cron")), err)
	}
	return c, nil
}

// A checkpoint is where a timer stands. It counts only for the same schedule.
type checkpoint struct {
	Version  int    `json:"version"`
	Schedule string `json:"schedule"`
	Last     int64  `json:"last"` // Unix milliseconds of the last tick, or of the start
}

const checkpointVersion = 1

const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// longestSleep bounds how long a jump of the clock goes unnoticed, since a sleep does not follow one.
const longestSleep = 5 * time.Second

type timer struct {
	schedule
	name   string // of the schedule
	zone   *time.Location
	health *connector.Health
	now    func() time.Time
}

// NewSource returns a timer. Of the ticks that it has missed, while it was away or held up, it emits the latest.
func NewSource(env connector.Env) (_ connector.Receiver, err error) {
	t := &timer{name: env.Spec.Every.String(), zone: cmp.Or(env.Zone, time.UTC), health: env.Health, now: time.Now}
	if env.Spec.Every == 0 {
		t.name = env.Option("cron") + " " + t.zone.String()
	}
	t.schedule, err = scheduleOf(env.Spec, t.zone)
	return t, err
}

func (t *timer) Receive(ctx context.Context, queue *connector.Queue) error {
	var was checkpoint
	resumed := json.Unmarshal(queue.Checkpoint(), &was) == nil && was.Schedule == t.name
	if was.Version > checkpointVersion {
		return connector.Fatal(connector.ErrForeignCheckpoint)
	}
	for last := time.UnixMilli(was.Last); ; {
		now := time.UnixMilli(t.now().UnixMilli())
		if back := last.Sub(now); resumed && back > t.patience() {
			t.health.Notice("the clock has been set back by %v, so the timer starts anew", back.Round(time.Second))
			resumed = false
		}
		var err error
		if !resumed {
			_, atOnce := t.schedule.(interval)
			last, resumed, err = now, true, queue.Put(ctx, t.message(now, atOnce))
		} else if tick, due := t.latest(last, now); due {
			last, err = tick, queue.Put(ctx, t.message(tick, true))
		}
		if err != nil {
			return err
		}
		next := t.next(last)
		t.describe(next)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(next.Sub(t.now()), longestSleep)):
		}
	}
}

// describe shows the next tick in `status`, unless that would change all the time.
func (t *timer) describe(next time.Time) {
	if t.next(next).Sub(next) < time.Minute {
		t.health.OK("ticking")
	} else {
		t.health.OK("next at " + next.In(t.zone).Format(time.RFC3339))
	}
}

func (t *timer) message(at time.Time, tick bool) (m connector.Message) {
	m.Checkpoint, _ = json.Marshal(checkpoint{checkpointVersion, t.name, at.UnixMilli()}) // which cannot fail
	if tick {
		m.Records = []record.Record{tickAt(at, t.zone)}
	}
	return m
}

func tickAt(at time.Time, zone *time.Location) record.Record {
	return record.Record{Data: fmt.Appendf(nil, `{"time":%q}`, at.In(zone).Format(timeLayout)), Time: at.UnixMilli()}
}

func ticks(s *connector.Settings, zone *time.Location, start time.Time) (iter.Seq[record.Record], error) {
	when, err := scheduleOf(s, zone)
	return func(yield func(record.Record) bool) {
		at := start
		if _, atOnce := when.(interval); !atOnce {
			at = when.next(start)
		}
		for yield(tickAt(at, zone)) {
			at = when.next(at)
		}
	}, err
}
