package jsonjs

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Append appends the JSON of a record to dst. It may run the script's getters
// and toJSON methods, and fails as a native function does: by panicking with a
// JavaScript exception.
func (c *Codec) Append(dst []byte, v goja.Value) []byte {
	return c.write(writer{subject: "a record", buf: dst}, v)
}

// AppendState is like Append for a value that the script will get back. It
// refuses what JSON would silently ruin, such as a Map, a Date or NaN, and
// writes every number so that Parse returns that same number.
func (c *Codec) AppendState(dst []byte, v goja.Value) []byte {
	return c.write(writer{subject: "ctx.state", faithful: true, buf: dst}, v)
}

// A writer is one call of Append. A getter can start another in the middle of
// it, which uses the Codec's stacks above this one's part.
type writer struct {
	*Codec
	subject  string // what errors call the value
	faithful bool
	buf      []byte
	start    int // of the value in buf
	root     int // of the value in parents
}

func (c *Codec) write(w writer, v goja.Value) []byte {
	w.Codec, w.start, w.root = c, len(w.buf), len(c.parents)
	defer func() { c.parents = c.parents[:w.root] }()
	if !w.value(v, "", -1) {
		w.throw("must be a JSON value, and cannot be a function, a symbol or undefined")
	}
	w.checkSize()
	return w.buf
}

func (w *writer) throw(format string, args ...any) {
	panic(w.vm.NewTypeError("%s %s", w.subject, fmt.Sprintf(format, args...)))
}

func (w *writer) refuse(what string) {
	w.throw("holds %s, which JSON cannot keep; use plain objects, arrays, strings, finite numbers, booleans and null", what)
}

func (w *writer) checkSize() {
	if len(w.buf)-w.start > record.MaxSize {
		w.throw("is larger than the limit of %d MB; split it up", record.MaxSize>>20)
	}
}

// value writes v, and reports whether JSON has a form for it. Its holder has it
// at index, or under name if index is negative.
func (w *writer) value(v goja.Value, name unistring.String, index int64) bool {
	o, ok := v.(*goja.Object)
	if !ok {
		return w.primitive(v)
	}
	if w.faithful {
		w.checkPlain(o)
	} else if toJSON, ok := goja.AssertFunction(o.Get("toJSON")); ok {
		if index >= 0 {
			name = unistring.String(strconv.FormatInt(index, 10))
		}
		v = must(toJSON(o, w.nameValue(name)))
		if o, ok = v.(*goja.Object); !ok {
			return w.primitive(v)
		}
	}
	return w.composite(o)
}

func (w *writer) checkPlain(o *goja.Object) {
	if proto := o.Prototype(); proto == w.objectProto || proto == nil || o.ClassName() == "Array" {
		return
	}
	if class, ok := o.Get("constructor").(*goja.Object); ok && class.Get("name") != nil {
		w.refuse("an instance of " + class.Get("name").String())
	}
	w.refuse("an instance of a class")
}

func (w *writer) primitive(v goja.Value) bool {
	switch s := v.(type) {
	case nil:
		return false
	case goja.String:
		w.buf = appendString(w.buf, s)
		return true
	case *goja.Symbol:
		if w.faithful {
			w.refuse("a symbol")
		}
		return false
	}
	switch {
	case goja.IsNumber(v):
		w.number(v.ToFloat())
	case goja.IsUndefined(v):
		return false
	default: // null, a boolean or a BigInt
		w.buf = append(w.buf, v.String()...)
	}
	return true
}

func (w *writer) number(f float64) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		if w.faithful {
			w.refuse(w.vm.ToValue(f).String())
		}
		w.buf = append(w.buf, "null"...)
	case w.faithful && (math.Abs(f) > maxExact || f == 0 && math.Signbit(f)):
		// In JavaScript's format these would come back as a BigInt and as +0.
		w.buf = strconv.AppendFloat(w.buf, f, 'e', -1, 64)
	default:
		w.buf = appendNumber(w.buf, f)
	}
}

func (w *writer) composite(o *goja.Object) bool {
	if o.ExportType() == w.anyLight.ExportType() {
		w.light(o, o.Export().(*light))
		return true
	}
	switch class := o.ClassName(); class {
	case "Number":
		return w.primitive(o.ToNumber())
	case "String":
		return w.primitive(o.ToString())
	case "Boolean":
		return w.primitive(w.vm.ToValue(o.Export()))
	case "RawJSON":
		w.buf = append(w.buf, o.Get("rawJSON").String()...)
		return true
	case "Array":
		w.array(o)
		return true
	}
	if _, callable := goja.AssertFunction(o); callable {
		return false
	}
	if o.ExportType() == w.objectProto.ExportType() { // not a Proxy, so listing its keys runs no script
		if names := o.Keys(); !slices.ContainsFunc(names, beyondASCII) {
			w.object(o, names)
			return true
		}
	}
	switch {
	case o.ExportType() == w.bigInt.ExportType():
		return w.primitive(w.vm.ToValue(o.Export()))
	case must(w.isArray(nil, o)).ToBoolean(): // a Proxy of one
		w.array(o)
	default:
		w.exotic(o)
	}
	return true
}

func (w *writer) open(o *goja.Object, bracket byte) {
	if slices.Contains(w.parents[w.root:], o) {
		w.throw("is circular: it contains itself, which JSON cannot express")
	}
	if len(w.parents)-w.root == record.MaxDepth {
		w.throw("is nested deeper than the limit of %d levels", record.MaxDepth)
	}
	w.parents = append(w.parents, o)
	w.buf = append(w.buf, bracket)
}

// close replaces the comma that follows the last element, if there was one.
func (w *writer) close(bracket byte) {
	if last := len(w.buf) - 1; w.buf[last] == ',' {
		w.buf = w.buf[:last]
	}
	w.buf = append(w.buf, bracket)
	w.parents = w.parents[:len(w.parents)-1]
}

func (w *writer) array(o *goja.Object) {
	w.open(o, '[')
	for i := range o.Get("length").ToInteger() {
		if !w.value(o.GetIdx(i), "", i) {
			w.buf = append(w.buf, "null"...)
		}
		w.buf = append(w.buf, ',')
		w.checkSize()
	}
	w.close(']')
}

func beyondASCII(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf })
}

// object is a faster exotic for ASCII names, which Go strings hold without loss.
func (w *writer) object(o *goja.Object, names []string) {
	w.open(o, '{')
	for _, name := range names {
		w.member(unistring.String(name), o.Get(name))
	}
	w.close('}')
}

// exotic writes any object, as a script would read it.
func (w *writer) exotic(o *goja.Object) {
	w.open(o, '{')
	keys := must(w.keys(nil, o)).ToObject(w.vm)
	for i := range keys.Get("length").ToInteger() {
		key := keys.GetIdx(i).(goja.String)
		w.member(nameOf(key), must(w.get(nil, o, key)))
	}
	w.close('}')
}

func (w *writer) member(name unistring.String, v goja.Value) {
	mark := len(w.buf)
	if text, ok := w.gap(v); ok {
		w.buf = append(w.buf, text...)
	} else if w.buf = append(appendName(w.buf, name), ':'); !w.value(v, name, -1) {
		w.buf = w.buf[:mark]
		return
	}
	w.buf = append(w.buf, ',')
	w.checkSize()
}
