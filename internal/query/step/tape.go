// The rows that an Over or a Match holds, and reads again.

package step

import (
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A taped row is one that a step has taken.
type taped struct {
	time   int64
	fields []string      // JSON
	order  []value.Value // nil until it is sorted
}

func (t *taped) size() int {
	size := 8
	for _, field := range t.fields {
		size += len(field) + 1
	}
	return size
}

// A tape makes, stores and replays rows that have some fields.
type tape struct {
	in      expr.Row // its first slots are those fields
	width   int
	scanner *record.Scanner
	fields  []string // holds those of a job's rows
}

func (t *tape) init(m *machine, fields []string) {
	t.in.Dialect, t.width, t.scanner = m.row.Dialect, len(fields), record.NewScanner(fields...)
	slotsFor(&t.in, fields)
}

// slotsFor gives fields the first slots of a row.
func slotsFor(row *expr.Row, fields []string) {
	for i, name := range fields {
		if row.Slot(name) != i {
			syntax.Fail(0, "it has the field %q twice", name)
		}
	}
}

func (t *tape) rewind(now int64) { t.in.Now, t.fields = now, t.fields[:0] }

func (t *tape) newFields() []string {
	if len(t.fields)+t.width > cap(t.fields) { // the rows so far keep the old block
		t.fields = make([]string, 0, max(2*cap(t.fields), 16*t.width))
	}
	t.fields = t.fields[:len(t.fields)+t.width]
	return t.fields[len(t.fields)-t.width:]
}

func (t *tape) record(call *work.Call) taped {
	row := taped{time: clamp(call.Time), fields: t.newFields()}
	t.scanner.Scan(call.Data, row.fields)
	return row
}

// play puts a row where expressions read it.
func (t *tape) play(row *taped) {
	t.in.Reset()
	t.in.Time = row.time
	copy(t.in.Fields, row.fields)
}

// object returns a row as it came.
func (t *tape) object(row *taped) []byte {
	var object []byte
	for slot, json := range row.fields {
		if json != "" {
			object = append(append(object, label(t.in.Names[slot])...), json...)
		}
	}
	return append(append([]byte{'{'}, object[min(1, len(object)):]...), '}')
}

func packRows(dst []byte, rows []taped) []byte {
	dst = pack.Len(dst, len(rows))
	for i := range rows {
		dst = pack.Int(dst, rows[i].time)
		for _, field := range rows[i].fields {
			dst = pack.String(dst, field)
		}
	}
	return dst
}

func (t *tape) unpackRows(rows []taped, r *pack.Reader) []taped {
	for range r.Len() {
		row := taped{time: r.Int(), fields: t.newFields()}
		for i := range row.fields {
			row.fields[i] = r.String()
		}
		rows = append(rows, row)
	}
	return rows
}
