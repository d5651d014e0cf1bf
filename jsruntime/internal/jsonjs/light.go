package jsonjs

import (
	"slices"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"
)

// maxLight bounds the members of a light object at its start, since it searches them in turn.
const maxLight = 16

// A light object is a list of members, and costs a fraction of one of goja's own to make and to write.
//
// It is like a plain object only for a script that reads, sets, deletes or spreads its members,
// under ASCII names that are no numbers. Package usage tells which scripts do no more.
type light struct {
	members []member
	room    [6]member // for the first, which spares an allocation
}

func (c *Codec) newLight(members []member) *goja.Object {
	l := new(light)
	l.members = append(l.room[:0], members...)
	return c.vm.NewDynamicObject(l)
}

// ParseLight is Parse, but makes a light object of a small one at the top.
func (c *Codec) ParseLight(text string) (goja.Value, error) {
	return (&parser{Codec: c, text: text, light: true}).whole()
}

// mayBeLight reports whether members are few, and have names that a light object keeps as an engine would.
func mayBeLight(members []member) bool {
	for i, m := range members {
		if i == maxLight || !isLightName(string(m.name)) || slices.ContainsFunc(members[:i], func(before member) bool { return before.name == m.name }) {
			return false
		}
	}
	return true
}

func isLightName(name string) bool { return name != "" && !isDigit(name[0]) && isSimple(name) }

func (l *light) find(name string) int {
	for i := range l.members {
		if string(l.members[i].name) == name {
			return i
		}
	}
	return -1
}

func (l *light) Has(name string) bool { return l.find(name) >= 0 }

func (l *light) Get(name string) goja.Value {
	if i := l.find(name); i >= 0 {
		return l.members[i].value
	}
	return nil
}

func (l *light) Set(name string, v goja.Value) bool {
	if i := l.find(name); i >= 0 {
		l.members[i].value = v
	} else {
		l.members = append(l.members, member{unistring.String(name), v})
	}
	return true
}

func (l *light) Delete(name string) bool {
	if i := l.find(name); i >= 0 {
		l.members = slices.Concat(l.members[:i], l.members[i+1:]) // a writer may have the old list
	}
	return true
}

func (l *light) Keys() []string {
	names := make([]string, len(l.members))
	for i, m := range l.members {
		names[i] = string(m.name)
	}
	return names
}

// light writes the members that l has at the start, each as it is when its turn comes.
func (w *writer) light(o *goja.Object, l *light) {
	w.open(o, '{')
	for _, m := range l.members {
		w.member(m.name, l.Get(string(m.name)))
	}
	w.close('}')
}
