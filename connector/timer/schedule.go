package timer

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A schedule says when a timer ticks.
type schedule interface {
	// latest returns the last tick that is after one moment and not after another, if there is one.
	latest(after, now time.Time) (time.Time, bool)
	// next returns the first tick after a tick, or after the moment at which the timer began.
	next(after time.Time) time.Time
	// patience is how far the clock may be set back for the timer to wait until it has caught up.
	patience() time.Duration
}

// An interval keeps its pace whatever the clocks of a zone show.
type interval time.Duration

func (i interval) next(after time.Time) time.Time { return after.Add(time.Duration(i)) }
func (interval) patience() time.Duration          { return time.Minute }

func (i interval) latest(after, now time.Time) (time.Time, bool) {
	passed := now.Sub(after).Truncate(time.Duration(i))
	return after.Add(passed), passed > 0
}

// A calendar is a cron expression in a zone. Its rules for clocks that change are those of Vixie's cron.
type calendar struct {
	fields *cron.SpecSchedule // which reads a time in that time's own zone
	zone   *time.Location
}

const everyHour = 1<<24 - 1

var (
	parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

	// The library counts the days of the week only up to 6, and crontabs also have 7 or a last SUN for Sunday.
	toSunday = regexp.MustCompile(`(?i)\b([1-6]|mon|tue|wed|thu|fri|sat)-(7|sun)(,|$)`)
	sunday   = regexp.MustCompile(`(^|,)7(,|$)`)
	allWeek  = regexp.MustCompile(`\b0-7\b`)
)

func parseCalendar(text string, zone *time.Location) (calendar, error) {
	fields := strings.Fields(text)
	switch {
	case len(fields) == 0:
		return calendar{}, errors.New("it is empty")
	case strings.Contains(text, "TZ="):
		return calendar{}, errors.New("its zone is the topology's `tz:`")
	case fields[0] == "@every":
		return calendar{}, errors.New("write `every:` in its place")
	}
	weekdays := &fields[len(fields)-1]
	*weekdays = sunday.ReplaceAllString(toSunday.ReplaceAllString(allWeek.ReplaceAllString(*weekdays, "0-6"), "$1-6,0$3"), "${1}0$2")
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return calendar{}, err
	}
	c := calendar{parsed.(*cron.SpecSchedule), zone}
	if c.next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() { // a leap year
		return c, errors.New("no day fits it")
	}
	return c, nil
}

func (calendar) patience() time.Duration { return 3 * time.Hour }

// next lets a timer of every hour go by real time. One of certain hours goes by what the clocks
// show: it ticks once at a time that they show twice, and right after one that they skip.
func (c calendar) next(after time.Time) time.Time {
	after = after.In(c.zone)
	if c.fields.Hour&everyHour == everyHour {
		return c.fields.Next(after)
	}
	for shown := c.fields.Next(clockAt(after)); !shown.IsZero(); shown = c.fields.Next(shown) {
		if tick := c.firstShowing(shown); tick.After(after) {
			return tick
		}
	}
	return time.Time{}
}

// clockAt returns what the clocks of t's zone show, as a time in UTC.
func clockAt(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstShowing returns the first moment at which the clocks show a time, or one that is later.
func (c calendar) firstShowing(shown time.Time) time.Time {
	for t := shown.Add(-24 * time.Hour).In(c.zone); ; {
		_, change := t.ZoneBounds()
		if t = t.Add(max(shown.Sub(clockAt(t)), 0)); change.IsZero() || t.Before(change) {
			return t
		}
		t = change
	}
}

// latest looks ever further back, since there may be millions of ticks to go through from the other end.
func (c calendar) latest(after, now time.Time) (tick time.Time, found bool) {
	for span := time.Second; ; span *= 2 {
		from := now.Add(-span)
		whole := !from.After(after) || span > 10*365*24*time.Hour
		if whole {
			from = after
		}
		for t := c.next(from); !t.IsZero() && !t.After(now); t = c.next(t) {
			tick, found = t, true
		}
		if found || whole {
			return tick, found
		}
	}
}
