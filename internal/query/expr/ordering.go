// ORDER BY. Unlike a comparison it never fails: booleans come before numbers, and those before text.

package expr

import (
	endian "encoding/binary"
	"math"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// An Ordering is a compiled ORDER BY.
type Ordering struct {
	keys  []Func
	terms []term
}

type term struct {
	descending, nullsFirst bool
	data                   bool // text that spells a number is that number
	computed               bool // its text may lie in the Row's scratch
}

// Ordering compiles expressions of the kind syntax.Sort.
func (r *Row) Ordering(order []*syntax.Expr) (o Ordering) {
	for _, e := range order {
		t := term{data: isData(e.Args[0]), computed: !e.Args[0].IsPath()}
		t.descending, t.nullsFirst = e.Direction()
		f := r.Compile(e.Args[0])
		o.keys, o.terms = append(o.keys, func() value.Value { return t.read(f()) }), append(o.terms, t)
	}
	return o
}

func (t term) read(v value.Value) value.Value {
	if t.data && v.Kind() == value.Text {
		if n := v.Spelled(); n.IsNumber() {
			return n
		}
	}
	return v
}

// alike returns a value, and then the values by which it is ordered by itself.
func (o *Ordering) alike(v value.Value) []value.Value {
	values := []value.Value{v}
	for _, t := range o.terms {
		values = append(values, t.read(v))
	}
	return values
}

// Append appends the values by which the row is ordered. They outlast a Reset.
func (o *Ordering) Append(dst []value.Value) []value.Value {
	for i, key := range o.keys {
		v := key()
		if o.terms[i].computed {
			v, _ = v.Keep(nil)
		}
		dst = append(dst, v)
	}
	return dst
}

// Compare orders two rows by their values.
func (o *Ordering) Compare(a, b []value.Value) int {
	for i, t := range o.terms {
		order, reverse := value.Compare(a[i], b[i]), t.descending
		if order == 0 {
			continue
		} else if a[i].IsNull() || b[i].IsNull() {
			reverse = !t.nullsFirst
		}
		if reverse {
			return -order
		}
		return order
	}
	return 0
}

// AppendKey appends bytes that sort as the row does. Unless they are exact, rows that
// differ may have the same ones.
func (o *Ordering) AppendKey(dst []byte) (_ []byte, exact bool) {
	for i, t := range o.terms {
		v, start := o.keys[i](), len(dst)
		if v.IsNull() {
			if dst = append(dst, 0); !t.nullsFirst {
				dst[start] = 0xff
			}
			continue
		}
		dst, exact = appendSortable(dst, v)
		for at := start; at < len(dst) && t.descending; at++ {
			dst[at] = ^dst[at]
		}
		if !exact {
			return dst, false
		}
	}
	return dst, true
}

func appendSortable(dst []byte, v value.Value) (_ []byte, exact bool) {
	const longest = 128 // bytes of a text
	switch {
	case v.IsNumber():
		f, bits := v.Float(), uint64(1<<63)
		if f < 0 {
			bits = ^math.Float64bits(f)
		} else if f > 0 {
			bits |= math.Float64bits(f)
		}
		return endian.BigEndian.AppendUint64(append(dst, byte(value.Int)), bits), math.Abs(f) < 1<<53
	case v.Kind() == value.Text:
		text := v.Text()
		dst = append(dst, byte(value.Text))
		for i := range min(len(text), longest) {
			dst = append(dst, text[i]+1) // UTF-8 has no 0xfe or 0xff
		}
		if len(text) > longest {
			return append(dst, 0xff), false
		}
		return append(dst, 0), true
	}
	return append(dst, byte(v.Kind()), byte(v.Int())), v.Kind() == value.Bool
}
