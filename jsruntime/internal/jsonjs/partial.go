package jsonjs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxGaps bounds the gaps in a record. Later members are built, whether wanted or not.
const maxGaps = 16

// A Partial parses records for a function that reaches only some of their fields, and builds only
// those, in a light object.
//
// If the function may return the record, each run of other members becomes a gap: one property whose
// value is a symbol, and which Append writes as the text that it stands for. So the engine keeps the
// order of the members, through any assignment or spread. A member goes into a gap only if Append would
// have written it just as it is.
type Partial struct {
	*Codec
	fields  []string
	returns bool
	light   bool // none of the fields is named by a number

	scanner *record.Scanner
	found   []string // by field
	names   []string // of the last record's members, which all differ
}

// A gap stands for some members of the last record that a Partial has parsed.
type gap struct {
	member
	text string
}

// NewPartial returns the Partial for some fields, or nil if one has a name that is not plain ASCII.
func (c *Codec) NewPartial(fields []string, returns bool) *Partial {
	if slices.ContainsFunc(fields, func(name string) bool { return !isSimple(name) }) {
		return nil
	}
	for len(c.gaps) < maxGaps && returns {
		c.gaps = append(c.gaps, gap{member: member{unistring.String("\x00" + strconv.Itoa(len(c.gaps))), goja.NewSymbol("")}})
	}
	light := !slices.ContainsFunc(fields, func(name string) bool { return !isLightName(name) })
	return &Partial{Codec: c, fields: fields, returns: returns, light: light, scanner: record.NewScanner(fields...), found: make([]string, len(fields))}
}

// Safe reports whether Object.prototype has nothing that would get hold of a whole record, such as a getter for one of the fields.
func (p *Partial) Safe() bool {
	return !slices.ContainsFunc(p.objectProto.GetOwnPropertyNames(), func(name string) bool {
		return name == "toJSON" || name == "then" || slices.Contains(p.fields, name)
	})
}

// Parse returns the value of a valid record. It is good for Append until the next call.
func (p *Partial) Parse(data []byte) (goja.Value, error) {
	ok := data[0] == '{'
	if ok && p.returns {
		ok = p.withGaps(string(data))
	} else if ok {
		ok = p.pick(data)
	}
	members := p.members
	defer clear(members)
	if p.members = members[:0]; !ok {
		return p.Codec.Parse(string(data))
	} else if !p.light || len(members) > maxLight {
		return p.newObject(members), nil
	}
	return p.newLight(members), nil
}

// pick finds the wanted members.
func (p *Partial) pick(data []byte) bool {
	p.scanner.Scan(data, p.found)
	for i, text := range p.found {
		if text == "" {
			continue
		}
		if text[0] > '9' || text[0] == '"' { // a string would share the memory of data
			text = strings.Clone(text)
		}
		in := parser{Codec: p.Codec, text: text}
		v := in.value(1)
		if v == nil {
			return false
		}
		p.members = append(p.members, member{unistring.String(p.fields[i]), v})
	}
	return true
}

// withGaps finds the wanted members, and the gaps between them. It fails for an object that has
// spaces between its members, or names that an engine would merge or put in another order.
func (p *Partial) withGaps(text string) bool {
	in, gaps := parser{Codec: p.Codec, text: text}, 0
	run := -1 // where the open gap starts
	for n := 0; in.at('{') && n == 0 || in.at(','); n++ {
		in.pos++
		start := in.pos
		if !in.at('"') {
			return false
		}
		name, ok := in.simpleString()
		if !ok || !in.at(':') || !p.distinct(name, n) {
			return false
		}
		in.pos++
		if size := verbatim(text[in.pos:]); size > 0 && (run >= 0 || gaps < maxGaps) && !slices.Contains(p.fields, name) {
			if in.pos += size; run < 0 {
				run, p.members = start, append(p.members, p.gaps[gaps].member)
				gaps++
			}
			p.gaps[gaps-1].text = text[run:in.pos]
			continue
		}
		v := in.value(1)
		if run = -1; v == nil {
			return false
		}
		p.members = append(p.members, member{unistring.String(name), v})
	}
	return in.at('}')
}

// distinct reports whether the nth name of a record differs from those before it, and is no number.
func (p *Partial) distinct(name string, n int) bool {
	const maxNames = 256 // since each new one is compared with all
	if n < len(p.names) && p.names[n] == name {
		return true
	}
	if p.names = p.names[:n]; n == maxNames || name == "" || isDigit(name[0]) || slices.Contains(p.names, name) {
		return false
	}
	p.names = append(p.names, strings.Clone(name))
	return true
}

// verbatim returns the length of the scalar that valid JSON starts with, if Append would write it
// just so, and otherwise 0.
func verbatim(json string) int {
	switch json[0] {
	case '"':
		if end := 1 + strings.IndexByte(json[1:], '"'); strings.IndexByte(json[:end], '\\') < 0 {
			return end + 1
		}
		return 0
	case 't', 'n':
		return len("true")
	case 'f':
		return len("false")
	}
	n, digits, point := 0, 0, false
	for ; isDigit(json[n]) || json[n] == '.' || json[n] == '-'; n++ {
		if point = point || json[n] == '.'; isDigit(json[n]) {
			digits++
		}
	}
	number := strings.TrimPrefix(json[:n], "-")
	if json[n]|0x20 == 'e' || json[:n] == "-0" || point && (digits > exactDigits || json[n-1] == '0' || strings.HasPrefix(number, "0.000000")) {
		return 0
	}
	return n
}

// gap returns the text that a value stands for, if it is a gap's.
func (c *Codec) gap(v goja.Value) (text string, ok bool) {
	if symbol, is := v.(*goja.Symbol); is {
		if i := slices.IndexFunc(c.gaps, func(g gap) bool { return g.value == symbol }); i >= 0 {
			return c.gaps[i].text, true
		}
	}
	return "", false
}
