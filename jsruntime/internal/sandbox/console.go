package sandbox

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// Limits on what a Logbook holds.
const (
	maxLogs    = 5000    // lines: more than a job has records
	maxLogText = 4 << 10 // bytes in a line
)

// A Logbook collects log lines up to a limit, and counts the rest. It is safe
// for concurrent use.
type Logbook struct {
	mu    sync.Mutex
	lines []work.Log
	count int // of lines added, dropped ones included
}

// Add adds a line. It calls text only if there is room.
func (b *Logbook) Add(level string, text func() string) {
	var line work.Log
	if b.Count() < maxLogs {
		line = work.Log{Level: level, Text: Clip(text(), maxLogText)} // unlocked, as text may log
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if line.Level != "" && b.count < maxLogs {
		b.lines = append(b.lines, line)
	}
	b.count++
}

// Count returns how many lines were added since Take.
func (b *Logbook) Count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.count
}

// Rewind forgets the lines that were added since Count returned count.
func (b *Logbook) Rewind(count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines, b.count = b.lines[:min(count, len(b.lines))], count
}

// Take empties the book.
func (b *Logbook) Take() []work.Log {
	b.mu.Lock()
	defer b.mu.Unlock()
	lines := b.lines
	if dropped := b.count - len(lines); dropped > 0 {
		lines = append(lines, work.Log{Level: "warn", Text: fmt.Sprintf("%d more log lines were dropped; a batch keeps %d", dropped, maxLogs)})
	}
	b.lines, b.count = nil, 0
	return lines
}

// log is the console's back end: log(level, ...values).
func (s *Sandbox) log(call goja.FunctionCall) {
	s.Logs.Add(call.Argument(0).String(), func() string { return s.format(call.Arguments[1:]) })
}

// format joins values with spaces, after filling the placeholders of the first.
func (s *Sandbox) format(values []goja.Value) string {
	var parts []string
	if len(values) > 1 && goja.IsString(values[0]) {
		var first string
		first, values = s.fill(values[0].String(), values[1:])
		parts = append(parts, first)
	}
	for _, v := range values {
		parts = append(parts, s.show(v))
	}
	return strings.Join(parts, " ")
}

// fill replaces the placeholders of template, and returns the values left over.
func (s *Sandbox) fill(template string, values []goja.Value) (string, []goja.Value) {
	var out strings.Builder
	for {
		before, after, _ := strings.Cut(template, "%")
		if after == "" {
			return out.String() + template, values
		}
		out.WriteString(before)
		switch verb := after[0]; {
		case verb == '%':
			out.WriteByte('%')
		case len(values) == 0 || !strings.ContainsRune("sdifjoO", rune(verb)):
			out.WriteByte('%')
			out.WriteByte(verb)
		case verb == 'i' && goja.IsNumber(values[0]):
			out.WriteString(s.show(s.VM.ToValue(math.Trunc(values[0].ToFloat()))))
			values = values[1:]
		default:
			out.WriteString(s.show(values[0]))
			values = values[1:]
		}
		template = after[1:]
	}
}

// show renders a value for a person: data as JSON, an error with its position.
func (s *Sandbox) show(v goja.Value) (text string) {
	o, ok := v.(*goja.Object)
	if !ok {
		return v.String()
	}
	if isError(o) {
		if where := s.locate(s.exception(o).Stack()); where != "" {
			return o.String() + " at " + where
		}
		return o.String()
	}
	if _, callable := goja.AssertFunction(o); callable {
		return "[Function]"
	}
	failed := s.VM.Try(func() {
		switch class := o.GetSymbol(goja.SymToStringTag); {
		case o.ClassName() == "RegExp":
			text = o.String()
		case class != nil && (class.String() == "Map" || class.String() == "Set"):
			var items []any
			s.VM.ForOf(o, func(item goja.Value) bool {
				items = append(items, item)
				return true
			})
			text = class.String() + " " + string(s.JSON.Append(nil, s.VM.NewArray(items...)))
		default:
			text = string(s.JSON.Append(nil, o))
		}
	})
	if failed != nil {
		return "[" + o.ClassName() + " that is not JSON]"
	}
	return text
}
