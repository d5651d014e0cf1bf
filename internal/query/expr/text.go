// Functions of text. Positions count characters, from 1.

package expr

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

func length(r *Row, args []value.Value) value.Value {
	if !isArray(args[0]) {
		return value.OfInt(int64(utf8.RuneCountInString(r.text(args[0]))))
	}
	var n int64
	for range value.Elements(args[0].Text()) {
		n++
	}
	return value.OfInt(n)
}

func lower(r *Row, args []value.Value) value.Value { return r.mapRunes(args[0], unicode.ToLower) }
func upper(r *Row, args []value.Value) value.Value { return r.mapRunes(args[0], unicode.ToUpper) }

func (r *Row) mapRunes(v value.Value, f func(rune) rune) value.Value {
	text := r.text(v)
	if !r.room(len(text)) {
		return null
	}
	start := len(r.scratch)
	for _, c := range text {
		r.scratch = utf8.AppendRune(r.scratch, f(c))
	}
	return value.OfText(r.since(start))
}

func trimmer(trim func(text, set string) string) function {
	return function{fewest: 1, most: 2, body: strict(func(r *Row, args []value.Value) value.Value {
		set := " \t\r\n"
		if len(args) == 2 {
			set = r.text(args[1])
		}
		return value.OfText(trim(r.text(args[0]), set))
	})}
}

func test(holds func(text, part string) bool) function {
	return function{fewest: 2, most: 2, body: strict(func(r *Row, args []value.Value) value.Value {
		return value.OfBool(holds(r.text(args[0]), r.text(args[1])))
	})}
}

// far is beyond the end of any text, and safe to add to.
const far = 1 << 40

func position(v value.Value) (int64, bool) {
	n, ok := v.Whole()
	return max(-far, min(n, far)), ok
}

// cut returns the characters from one index, counted from 0, up to another.
func cut(text string, from, to int64) value.Value {
	skip := func(text string, n int64) string {
		for ; n > 0 && text != ""; n-- {
			_, size := utf8.DecodeRuneInString(text)
			text = text[size:]
		}
		return text
	}
	text = skip(text, from)
	return value.OfText(text[:len(text)-len(skip(text, to-max(from, 0)))])
}

// substr counts a negative start from the end, and a negative length backwards.
func substr(r *Row, args []value.Value) value.Value {
	text := r.text(args[0])
	from, ok := position(args[1])
	n := int64(2 * far)
	if ok && len(args) == 3 {
		n, ok = position(args[2])
	}
	if !ok {
		return null
	}
	if from < 0 {
		from += int64(utf8.RuneCountInString(text))
	} else {
		from--
	}
	return cut(text, min(from, from+n), max(from, from+n))
}

func left(r *Row, args []value.Value) value.Value {
	if n, ok := position(args[1]); ok {
		return cut(r.text(args[0]), 0, n)
	}
	return null
}

func right(r *Row, args []value.Value) value.Value {
	if n, ok := position(args[1]); ok {
		text := r.text(args[0])
		return cut(text, int64(utf8.RuneCountInString(text))-n, far)
	}
	return null
}

func instr(r *Row, args []value.Value) value.Value {
	before, _, found := strings.Cut(r.text(args[0]), r.text(args[1]))
	if !found {
		return value.OfInt(0)
	}
	return value.OfInt(int64(utf8.RuneCountInString(before)) + 1)
}

func replace(r *Row, args []value.Value) value.Value {
	text, old, with := r.text(args[0]), r.text(args[1]), r.text(args[2])
	start := len(r.scratch)
	for old != "" {
		before, after, found := strings.Cut(text, old)
		if !found {
			break
		} else if !r.room(len(text) + len(with)) {
			return null
		}
		r.scratch, text = append(append(r.scratch, before...), with...), after
	}
	r.scratch = append(r.scratch, text...)
	return value.OfText(r.since(start))
}

func splitPart(r *Row, args []value.Value) value.Value {
	text, separator := r.text(args[0]), r.text(args[1])
	n, ok := position(args[2])
	if !ok || separator == "" {
		return null
	} else if n < 0 {
		n += int64(strings.Count(text, separator)) + 2
	}
	for part := range strings.SplitSeq(text, separator) {
		if n--; n == 0 {
			return value.OfText(part)
		}
	}
	return value.OfText("")
}

// concat leaves out nulls.
func concat(r *Row, args []value.Value) value.Value {
	start := len(r.scratch)
	for _, v := range args {
		switch {
		case !r.room(v.Size()):
			return null
		case v.Kind() == value.Text:
			r.scratch = append(r.scratch, v.Text()...)
		case !v.IsNull():
			r.scratch = v.Append(r.scratch)
		}
	}
	return value.OfText(r.since(start))
}

// pad defines LPAD or RPAD, which also cut a text that is too long.
func pad(onLeft bool) function {
	return function{fewest: 3, most: 3, body: strict(func(r *Row, args []value.Value) value.Value {
		text, filler := r.text(args[0]), r.text(args[2])
		width, ok := position(args[1].Spelled())
		lacking := width - int64(utf8.RuneCountInString(text))
		switch {
		case ok && lacking <= 0:
			return cut(text, 0, width)
		case !ok || filler == "" || !r.room(int(min(lacking, 1<<28))*utf8.UTFMax):
			return null
		}
		parts := []value.Value{value.OfText(text), cut(strings.Repeat(filler, int(lacking)/utf8.RuneCountInString(filler)+1), 0, lacking)}
		if onLeft {
			slices.Reverse(parts)
		}
		return concat(r, parts)
	})}
}
