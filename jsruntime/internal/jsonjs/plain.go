package jsonjs

import (
	"reflect"
	"unsafe"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"
)

// Through goja's exported methods an object grows one property at a time, and
// listing its keys allocates several times for each. That is half the cost of
// a light script, so this file reaches the two fields in which a plain object
// keeps its properties. They are found by name and type; if a version of goja
// has no such fields, every object takes the exported path instead.

// A table is the own string-keyed properties of a plain object.
type table struct {
	values *map[unistring.String]goja.Value
	names  *[]unistring.String // in order of creation, until goja sorts the integers
}

// A layout says where goja keeps a table.
type layout struct {
	self          int          // index of the field of goja.Object that holds its implementation
	plain         reflect.Type // the implementation of a plain object; nil if not recognized
	descriptor    reflect.Type // of a table's value that is an accessor, or has attributes
	values, names uintptr      // offsets in plain
}

var objects = findLayout()

func findLayout() layout {
	probe := goja.New().NewObject()
	if probe.DefineDataProperty("x", goja.Null(), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE) != nil {
		return layout{}
	}
	self, ok := reflect.TypeFor[goja.Object]().FieldByName("self")
	if !ok || self.Type.Kind() != reflect.Interface {
		return layout{}
	}
	impl := reflect.ValueOf(probe).Elem().Field(self.Index[0]).Elem()
	if impl.Kind() != reflect.Pointer || impl.Elem().Kind() != reflect.Struct {
		return layout{}
	}
	values, _ := impl.Type().Elem().FieldByName("values")
	names, _ := impl.Type().Elem().FieldByName("propNames")
	if len(values.Index) != 1 || values.Type != reflect.TypeFor[map[unistring.String]goja.Value]() ||
		len(names.Index) != 1 || names.Type != reflect.TypeFor[[]unistring.String]() {
		return layout{}
	}
	l := layout{self: self.Index[0], plain: impl.Type(), values: values.Offset, names: names.Offset}
	t, _ := l.table(probe)
	l.descriptor = reflect.TypeOf((*t.values)["x"])
	return l
}

// table returns the properties of o, if it is a plain object.
func (l *layout) table(o *goja.Object) (table, bool) {
	impl := reflect.ValueOf(o).Elem().Field(l.self).Elem()
	if impl.Type() != l.plain {
		return table{}, false
	}
	base := impl.UnsafePointer()
	return table{
		values: (*map[unistring.String]goja.Value)(unsafe.Add(base, l.values)),
		names:  (*[]unistring.String)(unsafe.Add(base, l.names)),
	}, true
}

// newObject returns a plain object. Of members with one name, the first gives
// the position and the last the value.
func (c *Codec) newObject(members []member) *goja.Object {
	o := c.vm.NewObject()
	t, ok := objects.table(o)
	if !ok {
		// With no prototype, __proto__ is a name like any other.
		_ = o.SetPrototype(nil)
		for _, m := range members {
			must(c.define(nil, o, c.nameValue(m.name), m.value))
		}
		_ = o.SetPrototype(c.objectProto)
		return o
	}
	const (
		spare    = 2 // scripts tend to add a field or two
		smallMap = 8 // entries that a Go map holds without growing
	)
	if len(members) > smallMap {
		*t.values = make(map[unistring.String]goja.Value, len(members)+spare)
	}
	values, names := *t.values, make([]unistring.String, 0, len(members)+spare)
	for _, m := range members {
		values[m.name] = m.value
		if len(values) > len(names) {
			names = append(names, m.name)
		}
	}
	*t.names = names
	return o
}

// pushNames appends the names in o's table to c.names, in JavaScript's order.
func (c *Codec) pushNames(o *goja.Object, t table) {
	for _, name := range *t.names {
		if name != "" && isDigit(name[0]) {
			o.GetOwnPropertyNames() // makes goja move the integers to the front
			break
		}
	}
	c.names = append(c.names, *t.names...)
}

// lookUp returns a property that is in o's table, or undefined if it is not
// enumerable.
func (c *Codec) lookUp(o *goja.Object, t table, name unistring.String) goja.Value {
	if v := (*t.values)[name]; v != nil && reflect.TypeOf(v) != objects.descriptor {
		return v
	}
	key := c.nameValue(name)
	if !must(c.isEnumerable(o, key)).ToBoolean() {
		return goja.Undefined()
	}
	return must(c.get(nil, o, key))
}
