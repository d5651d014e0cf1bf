// Package syslog reads the messages of RFC 5424 and RFC 3164, and writes the former.
//
// RFC 3164 only describes what devices were seen to send, and says that anything is a message. So
// reading never fails: whatever is not recognized stays in the record's message.
package syslog

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// levels names each severity.
var levels = []string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

const (
	defaultPriority = 13 // user.notice, which RFC 3164 gives a message that has none
	maxPriority     = 191
)

type message struct {
	priority           int
	time               time.Time
	host, app, pid, id string
	data               []byte // JSON
	text               string
}

// Parse returns the record of a message that came from a host just now. A time without a zone is in that of now.
func Parse(raw []byte, host string, now time.Time) []byte {
	m := message{priority: defaultPriority, time: now, host: host}
	text := string(bytes.TrimRight(raw, "\r\n\x00"))
	if inside, rest, ok := strings.Cut(text[:min(len(text), len("<191>"))], ">"); ok && strings.HasPrefix(inside, "<") {
		if n, err := strconv.ParseUint(inside[1:], 10, 8); err == nil && n <= maxPriority {
			m.priority, text = int(n), text[min(len(text), len("<191>"))-len(rest):]
		}
	}
	if modern := m; modern.read5424(text) {
		return modern.record()
	}
	m.read3164(text)
	return m.record()
}

// read5424 takes what follows the priority, and reports whether that is of RFC 5424.
func (m *message) read5424(text string) bool {
	fields := strings.SplitN(text, " ", 7)
	if len(fields) < 7 || fields[0] != "1" {
		return false
	}
	if t, err := time.Parse(time.RFC3339, fields[1]); err == nil && timestamp.Valid(t.UnixMilli()) {
		m.time = t
	} else if fields[1] != "-" {
		return false
	}
	for i, to := range []*string{&m.host, &m.app, &m.pid, &m.id} {
		if fields[i+2] != "-" {
			*to = fields[i+2]
		}
	}
	if m.text = fields[6]; m.text == "-" || strings.HasPrefix(m.text, "- ") {
		m.text = m.text[1:]
	} else if data, rest, ok := structuredData(m.text); ok {
		m.data, m.text = data, rest
	}
	m.text = strings.TrimPrefix(strings.TrimPrefix(m.text, " "), "\ufeff")
	return true
}

var (
	element = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\[([^ =\]"]+)((?: [^ =\]"]+="(?:[^"\\]|\\.)*")*)\]`)
	})
	parameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s) ([^=]+)="((?:[^"\\]|\\.)*)"`) })
	unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\]`, `]`)
)

// structuredData returns the elements at the start of text as one object of objects. A parameter that is repeated is a list.
func structuredData(text string) (data []byte, rest string, ok bool) {
	separator := byte('{')
	for found := element().FindStringSubmatch(text); found != nil; found = element().FindStringSubmatch(text) {
		var names []string
		values := map[string][][]byte{}
		for _, p := range parameter().FindAllStringSubmatch(found[2], -1) {
			if values[p[1]] = append(values[p[1]], quoted(unescaper.Replace(p[2]))); len(values[p[1]]) == 1 {
				names = append(names, p[1])
			}
		}
		members := make([][]byte, len(names))
		for i, name := range names {
			value := bytes.Join(values[name], []byte(","))
			if len(values[name]) > 1 {
				value = slices.Concat([]byte("["), value, []byte("]"))
			}
			members[i] = slices.Concat(quoted(name), []byte(":"), value)
		}
		data = append(append(append(data, separator), quoted(found[1])...), ":{"...)
		data = append(append(data, bytes.Join(members, []byte(","))...), '}')
		text, separator = text[len(found[0]):], ','
	}
	return append(data, '}'), text, data != nil && (text == "" || text[0] == ' ')
}

func quoted(text string) []byte { return record.AppendQuoted(nil, []byte(text)) }

var (
	// Before the time, Cisco may put a counter, its name, and a mark for a clock that is not set. After it come a zone and a colon.
	header = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^ ?(?:\d+: ){0,2}(?:([\w.-]+): )?[*.]?` +
			`([A-Z][a-z]{2} +\d\d? (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)?)( (?:UTC|GMT|[A-Z]{2,3}T):|:)?(?: +|$)`)
	})
	tag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([^\s\[\]:"]{1,64})(?:\[([^\s\]]{1,32})\]:?|:)(?: |$)`)
	})
)

func (m *message) read3164(text string) {
	if found := header().FindStringSubmatch(text); found != nil && m.readTime(found[2], found[3]) {
		text = text[len(found[0]):]
		if host, rest, _ := strings.Cut(text, " "); found[1] != "" {
			m.host = found[1]
		} else if found[3] == "" && rest != "" && !tag().MatchString(text) {
			m.host, text = host, rest
		}
	}
	if found := tag().FindStringSubmatch(text); found != nil {
		m.app, m.pid, text = found[1], found[2], text[len(found[0]):]
	}
	m.text = text
}

// readTime gives a time without a year the one that puts it nearest to its arrival.
func (m *message) readTime(text, suffix string) bool {
	now, zone := m.time, m.time.Location()
	if suffix == " UTC:" || suffix == " GMT:" {
		zone = time.UTC
	}
	for _, layout := range []string{time.Stamp, "Jan _2 2006 15:04:05", time.RFC3339, "2006-01-02T15:04:05"} {
		t, err := time.ParseInLocation(layout, text, zone)
		if err == nil && layout == time.Stamp {
			inYear := func(year int) time.Time {
				return time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
			}
			t = slices.MinFunc([]time.Time{inYear(now.Year() - 1), inYear(now.Year()), inYear(now.Year() + 1)}, func(a, b time.Time) int {
				return int((a.Sub(now).Abs() - b.Sub(now).Abs()) / time.Hour)
			})
		}
		if err == nil && timestamp.Valid(t.UnixMilli()) {
			m.time = t
			return true
		}
	}
	return false
}

func (m *message) record() []byte {
	text := func(dst []byte, name, value string) []byte {
		if dst = append(dst, `,"`+name+`":`...); value == "" {
			return append(dst, "null"...)
		}
		return record.AppendQuoted(dst, []byte(value))
	}
	data := append(timestamp.Append(append(make([]byte, 0, len(m.text)+192), `{"time":"`...), m.time.UnixMilli()), '"')
	data = text(text(text(data, "host", m.host), "app", m.app), "pid", m.pid)
	data = strconv.AppendInt(append(data, `,"facility":`...), int64(m.priority/8), 10)
	data = strconv.AppendInt(append(data, `,"severity":`...), int64(m.priority%8), 10)
	data = record.AppendQuoted(append(text(data, "level", levels[m.priority%8]), `,"message":`...), []byte(m.text))
	if m.id != "" {
		data = text(data, "msgid", m.id)
	}
	if m.data != nil {
		data = append(append(data, `,"data":`...), m.data...)
	}
	return append(data, '}')
}
