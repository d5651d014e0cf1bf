// Functions of arrays and objects. Places in an array count from 0, as between brackets.

package expr

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

func isObject(v value.Value) bool { return v.Kind() == value.Compound && !isArray(v) }

// shaped compiles an expression where an array is wanted, or an object.
func (r *Row) shaped(e *syntax.Expr, is func(value.Value) bool, what string) Func {
	f := r.Compile(e)
	return func() value.Value {
		v := f()
		if v.IsNull() || is(v) {
			return v
		}
		return r.refuse(e, v, "is not "+what+"; correct it, or use TRY, which makes such a value null")
	}
}

// Array compiles an expression where an array is wanted.
func (r *Row) Array(e *syntax.Expr) Func { return r.shaped(e, isArray, "an array") }

func (r *Row) object(e *syntax.Expr) Func { return r.shaped(e, isObject, "an object") }

func (r *Row) array(values []value.Value) value.Value { return r.compound(values, "[,,]") }

func elements(dst []value.Value, array value.Value) []value.Value {
	for element := range value.Elements(array.Text()) {
		dst = append(dst, value.Parse(element))
	}
	return dst
}

// ofArray defines a function of an array's elements and of so many more arguments.
func ofArray(more int, f func(r *Row, all, args []value.Value) value.Value) function {
	return function{fewest: 1 + more, most: 1 + more, compile: func(r *Row, call *syntax.Expr) Func {
		var all []value.Value
		return r.apply(func(r *Row, args []value.Value) value.Value {
			if args[0].IsNull() {
				return null
			}
			all = elements(all[:0], args[0])
			return f(r, all, args[1:])
		}, append([]Func{r.Array(call.Args[0])}, r.All(call.Args[1:])...))
	}}
}

func arrayPosition(r *Row, all, args []value.Value) value.Value {
	if at := slices.IndexFunc(all, func(v value.Value) bool { return r.Equal(v, args[0]) }); at >= 0 {
		return value.OfInt(int64(at))
	}
	return null
}

func arrayContains(r *Row, all, args []value.Value) value.Value {
	if args[0].IsNull() {
		return null
	}
	return value.OfBool(!arrayPosition(r, all, args).IsNull())
}

func arraySlice(r *Row, all, args []value.Value) value.Value {
	var ends [2]int64
	for i, arg := range args {
		at, ok := position(arg.Spelled())
		if !ok {
			return null
		} else if at < 0 {
			at += int64(len(all))
		}
		ends[i] = max(0, min(at, int64(len(all))))
	}
	return r.array(all[ends[0]:max(ends[0], ends[1])])
}

func arrayAppend(r *Row, all, args []value.Value) value.Value { return r.array(append(all, args[0])) }

func arrayReverse(r *Row, all, _ []value.Value) value.Value {
	slices.Reverse(all)
	return r.array(all)
}

func arraySort(r *Row, all, _ []value.Value) value.Value {
	o := Ordering{terms: []term{{data: true}}}
	slices.SortStableFunc(all, func(a, b value.Value) int {
		return o.Compare([]value.Value{o.terms[0].read(a)}, []value.Value{o.terms[0].read(b)})
	})
	return r.array(all)
}

func arrayDistinct(r *Row, all, _ []value.Value) value.Value {
	seen := map[string]bool{"null": true}
	return r.array(slices.DeleteFunc(all, func(v value.Value) bool {
		key := string(v.AppendKey(nil))
		repeated := seen[key]
		seen[key] = true
		return repeated
	}))
}

func flatten(r *Row, all, _ []value.Value) value.Value {
	var flat []value.Value
	for _, v := range all {
		if isArray(v) {
			flat = elements(flat, v)
		} else if !v.IsNull() {
			flat = append(flat, v)
		}
	}
	return r.array(flat)
}

func arrayConcat(r *Row, call *syntax.Expr) Func {
	return r.apply(func(r *Row, args []value.Value) value.Value { return flatten(r, args, nil) }, each(call.Args, r.Array))
}

func arrayToString(r *Row, all, args []value.Value) value.Value {
	if args[0].IsNull() {
		return null
	}
	return r.joined(slices.DeleteFunc(all, value.Value.IsNull), r.text(args[0]))
}

// joined returns the texts of values, with a separator between them.
func (r *Row) joined(values []value.Value, separator string) value.Value {
	parts := make([]value.Value, 0, 2*len(values))
	for _, v := range values {
		parts = append(parts, value.OfText(separator), v)
	}
	return concat(r, parts[min(1, len(parts)):])
}

// arrayFold applies a fold to the elements.
func arrayFold(f fold) function {
	element, body := syntax.NewField("an element"), across(f)
	return ofArray(0, func(r *Row, all, _ []value.Value) value.Value {
		for i := 0; i < len(all) && f <= mean; i++ {
			all[i] = r.number(element, all[i])
		}
		return body(r, all)
	})
}

func split(r *Row, args []value.Value) value.Value {
	text, separator := r.text(args[0]), r.text(args[1])
	if !r.room(4 * strings.Count(text, separator)) {
		return null
	}
	return r.texts(strings.Split(text, separator))
}

func (r *Row) texts(all []string) value.Value {
	values := make([]value.Value, len(all))
	for i, text := range all {
		values[i] = value.OfText(text)
	}
	return r.array(values)
}

// members returns the names and values of an object in turns.
func members(object value.Value) (all []value.Value) {
	for name, member := range value.Members(object.Text()) {
		all = append(all, name, value.Parse(member))
	}
	return all
}

// ofMembers defines the function that makes an array with an element for each member of an object.
func ofMembers(element func(r *Row, name, member value.Value) value.Value) function {
	return function{fewest: 1, most: 1, compile: func(r *Row, call *syntax.Expr) Func {
		return r.apply(strict(func(r *Row, args []value.Value) value.Value {
			var all []value.Value
			for pair := range slices.Chunk(members(args[0]), 2) {
				all = append(all, element(r, pair[0], pair[1]))
			}
			return r.array(all)
		}), []Func{r.object(call.Args[0])})
	}}
}

func memberName(_ *Row, name, _ value.Value) value.Value    { return name }
func memberValue(_ *Row, _, member value.Value) value.Value { return member }

func memberEntry(r *Row, name, member value.Value) value.Value {
	return r.compound([]value.Value{value.OfText("key"), name, value.OfText("value"), member}, "{,:}")
}

// jsonRemove leaves anything but an object as it is, as * does.
func jsonRemove(r *Row, args []value.Value) value.Value {
	if !isObject(args[0]) {
		return args[0]
	}
	start := len(r.scratch)
	if !r.room(args[0].Size()) {
		return null
	}
	r.scratch = append(r.scratch, '{')
	for name, member := range value.Members(args[0].Text()) {
		if !slices.ContainsFunc(args[1:], func(v value.Value) bool { return value.Equal(v, name) }) {
			if len(r.scratch) > start+1 {
				r.scratch = append(r.scratch, ',')
			}
			r.scratch = append(append(name.Append(r.scratch), ':'), member...)
		}
	}
	r.scratch = append(r.scratch, '}')
	return value.Parse(r.since(start))
}

func jsonMergePatch(r *Row, args []value.Value) value.Value {
	merged := args[0]
	for _, patch := range args[1:] {
		merged = r.patched(merged, patch)
	}
	return merged
}

// patched is the merge of RFC 7396.
func (r *Row) patched(target, patch value.Value) value.Value {
	if !isObject(patch) {
		return patch
	}
	all, places, removed := members(target), map[string]int{}, map[int]bool{}
	for i := 0; i < len(all); i += 2 {
		places[all[i].Text()] = i
	}
	for pair := range slices.Chunk(members(patch), 2) {
		at, known := places[pair[0].Text()]
		if !known {
			at, places[pair[0].Text()], all = len(all), len(all), append(all, pair[0], null)
		}
		all[at+1], removed[at] = r.patched(all[at+1], pair[1]), pair[1].IsNull()
	}
	var kept []value.Value
	for i := 0; i < len(all); i += 2 {
		if !removed[i] {
			kept = append(kept, all[i], all[i+1])
		}
	}
	return r.compound(kept, "{,:}")
}
