package topology

// What a placement is worth, and when it is made anew.

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

// maxFormula bounds a formula, in bytes, since a search works it out thousands of times.
const maxFormula = 2000

// Formula compiles a `utility:`. Its values are, in this order: the delay in seconds,
// the ratios of bandwidth and of CPU, the priority, and the hour of the day.
func Formula(text string) (*query.Formula, error) {
	return query.NewFormula(text, "delay", "bandwidth", "cpu", "priority", "hour")
}

func isFormula(text string) bool {
	if text == "" || len(text) > maxFormula {
		return text == ""
	}
	_, err := Formula(text)
	return err == nil
}

func parseUtility(v value) string {
	text := v.Value
	if _, isNumber := v.exactNumber(); !isNumber {
		text = v.text()
	}
	if len(text) > maxFormula {
		v.report.add(v.Line, "the utility formula is %d bytes long, and the limit is %d", len(text), maxFormula)
	}
	if text == "" || len(text) > maxFormula {
		return ""
	}
	f, err := Formula(text)
	if fault, ok := errors.AsType[*query.Error](err); ok {
		line, column := (&passage{v.Node, v.report.lines, v.report.fillings[v.Node]}).locate(fault.Line, fault.Column)
		mistake := &Error{File: v.report.file, Line: line, Column: column, Message: "utility: " + fault.Message, Text: v.report.lines[line-1]}
		v.report.mistakes = append(v.report.mistakes, mistake)
	} else if _, isNumber := f.Of(0.01, 1, 1, 1, 12); !isNumber {
		v.report.add(v.Line, "the utility formula gives no number at noon for a delay of 0.01 and ratios and a priority of 1; "+
			"write one such as priority * POWER(1 - delay / 0.2, 2) * bandwidth")
	}
	return text
}

// Reconfigure says when a topology is mapped anew: when any of its triggers fires.
type Reconfigure struct {
	Threshold    *float64      `json:"threshold,omitempty"` // the share of the best utility that may be lost
	MaxDelay     time.Duration `json:"max_delay,omitempty"`
	MinBandwidth float64       `json:"min_bandwidth,omitempty"` // bytes a second
}

func (c *Reconfigure) inRange() bool {
	return c == nil || c.MaxDelay >= 0 && c.MinBandwidth >= 0 && (c.Threshold == nil || 0 <= *c.Threshold && *c.Threshold <= 1)
}

func parseReconfigure(v value) *Reconfigure {
	c := new(Reconfigure)
	if v.mapping(reconfigureKeys(c)); *c == (Reconfigure{}) && !v.report.failed() {
		v.report.add(v.Line, "`reconfigure:` has no trigger; give it threshold, max_delay or min_bandwidth")
	}
	return c
}

func reconfigureKeys(c *Reconfigure) setters {
	return setters{
		"threshold":     func(v value) { c.Threshold = new(v.percentage()) },
		"max_delay":     func(v value) { c.MaxDelay = v.duration() },
		"min_bandwidth": func(v value) { c.MinBandwidth = v.bandwidth() },
	}
}

var (
	percentageSyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?%$`)
	bandwidthSyntax  = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([kKmMgG]?)(bps|bit/s|b/s|B/s)$`)
)

// percentage returns a share, from 0 to 1. A bare number could be either.
func (v value) percentage() float64 {
	if m := percentageSyntax.FindStringSubmatch(v.Value); m != nil {
		if n, _ := strconv.ParseFloat(m[1], 64); n <= 100 {
			return n / 100
		}
	}
	if v.Value != "0" {
		v.mismatch("a percentage from 0% to 100%, such as 10%")
	}
	return 0
}

// bandwidth returns bytes a second.
func (v value) bandwidth() float64 {
	if m := bandwidthSyntax.FindStringSubmatch(v.Value); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		n *= map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[strings.ToLower(m[2])]
		if m[3] != "B/s" {
			n /= 8
		}
		if 0 < n && n <= 1e12 {
			return n
		}
	}
	v.mismatch("a rate with its unit, such as 500kbps, 5Mbps or 2MB/s")
	return 0
}
