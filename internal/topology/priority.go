package topology

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// Limits on a priority.
const (
	MaxPriority = 1e6
	maxPeriods  = 96
)

// Priority says how much a topology matters. A nil one is 1.
type Priority struct {
	Default  float64  `json:"default"`
	Zone     string   `json:"tz,omitempty"` // if not the topology's
	Schedule []Period `json:"schedule,omitempty"`
	From     string   `json:"from,omitempty"` // the operator whose latest number it follows
}

// A Period is a time of day with a priority of its own. It passes midnight if To is before From.
type Period struct {
	From  int     `json:"from"` // minutes after midnight
	To    int     `json:"to"`   // the first minute that is not in it
	Value float64 `json:"value"`
}

const minutesADay = 24 * 60

func (p Period) String() string {
	return fmt.Sprintf("%02d:%02d to %02d:%02d", p.From/60, p.From%60, p.To/60, p.To%60)
}

// Covers reports whether p holds at the time of day of t.
func (p Period) Covers(t time.Time) bool {
	minute := t.Hour()*60 + t.Minute()
	if p.From < p.To {
		return p.From <= minute && minute < p.To
	}
	return minute >= p.From || minute < p.To
}

// PriorityZone returns the zone of the schedule, and of `hour` in a utility formula.
func (t *Topology) PriorityZone() *time.Location {
	name := t.TZ
	if t.Priority != nil {
		name = cmp.Or(t.Priority.Zone, name)
	}
	zone, _ := timestamp.Zone(name) // parsing has checked it
	return cmp.Or(zone, time.UTC)
}

// Follows reports whether the priority is the latest number of an operator.
func (p *Priority) Follows(operator string) bool { return p != nil && p.From == operator }

func isPriority(n float64) bool { return 0 < n && n <= MaxPriority }

func (p *Priority) inRange() bool {
	return p == nil || isPriority(p.Default) && len(p.Schedule) <= maxPeriods && !slices.ContainsFunc(p.Schedule, func(period Period) bool {
		return !isPriority(period.Value) || min(period.From, period.To) < 0 || max(period.From, period.To) > minutesADay
	})
}

func (v value) priority() float64 { return v.number("a number above 0, up to a million", isPriority) }

func parsePriority(v value) *Priority {
	if v.Kind != yaml.MappingNode {
		return &Priority{Default: v.priority()}
	}
	p := &Priority{Default: 1}
	v.mapping(priorityKeys(p))
	return p
}

func priorityKeys(p *Priority) setters {
	return setters{
		"default": func(v value) { p.Default = v.priority() },
		"from":    func(v value) { p.From = v.text() },
		"tz": func(v value) {
			p.Zone = v.text()
			if _, err := timestamp.Zone(p.Zone); err != nil {
				v.mismatch("the name of a time zone, such as Europe/Zurich or UTC")
			}
		},
		"schedule": func(v value) {
			if n := len(items(v.Node)); n > maxPeriods {
				v.report.add(v.Line, "the schedule has %d periods, and the limit is %d", n, maxPeriods)
				return
			}
			for _, n := range items(v.Node) {
				p.Schedule = append(p.Schedule, parsePeriod(value{Node: n, report: v.report, key: "a period of the schedule", lines: map[string]int{}}))
			}
		},
	}
}

func parsePeriod(v value) (p Period) {
	switch v.mapping(periodKeys(&p)); {
	case v.report.failed():
	case len(v.lines) < 3:
		v.report.add(v.Line, `a period needs all of from, to and value, such as {from: "06:00", to: "22:00", value: 10}`)
	case p.From == p.To:
		v.report.add(v.Line, `the period ends when it begins; for all day, write from: "00:00" and to: "24:00"`)
	}
	return p
}

func periodKeys(p *Period) setters {
	return setters{
		"from":  func(v value) { p.From = v.timeOfDay() },
		"to":    func(v value) { p.To = v.timeOfDay() },
		"value": func(v value) { p.Value = v.priority() },
	}
}

func (v value) timeOfDay() (minutes int) {
	if v.Value == "24:00" {
		return minutesADay
	}
	t, err := time.Parse("15:04", v.Value)
	if err != nil {
		v.mismatch(`a time of day on the 24-hour clock, such as "06:00" or "22:30"`)
	}
	return t.Hour()*60 + t.Minute()
}

func (t *Topology) checkPriority(r *report, line int) {
	if t.Priority == nil || t.Priority.From == "" {
		return
	}
	switch op := t.Operator(t.Priority.From); {
	case op == nil && !t.edited:
		r.add(line, "priority: %v", t.unknown(t.Priority.From))
	case op == nil: // --from has dropped it
		t.Priority = &Priority{Default: t.Priority.Default, Zone: t.Priority.Zone, Schedule: t.Priority.Schedule}
	case op.Sink != nil:
		r.add(line, "priority: %q is a sink, and emits nothing; name an operator that emits numbers", op.Name)
	}
}
