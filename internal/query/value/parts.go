// The parts of valid JSON, as strings that share its memory.

package value

import (
	"iter"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Members yields the name and the JSON of each member of an object, and nothing
// for any other value.
func Members(json string) iter.Seq2[Value, string] {
	return func(yield func(Value, string) bool) {
		for name, member := range record.Members(Bytes(json)) {
			if !yield(Value{kind: Text, s: String(name)}, String(member)) {
				return
			}
		}
	}
}

// Elements yields the JSON of each element of an array, and nothing for any
// other value.
func Elements(json string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for element := range record.Elements(Bytes(json)) {
			if !yield(String(element)) {
				return
			}
		}
	}
}

// Next is record.Next for strings.
func Next(json string) (element, rest string) {
	e, r := record.Next(Bytes(json))
	return String(e), String(r)
}

// Member returns the JSON of an object's member, or "".
func Member(json, name string) (found string) {
	for n, member := range Members(json) {
		if n.Text() == name {
			found = member
		}
	}
	return found
}

// Element returns the JSON of an array's element, or "". The first is 0 and the
// last is -1.
func Element(json string, index int64) string {
	if index < 0 {
		for range Elements(json) {
			index++
		}
	}
	for element := range Elements(json) {
		if index == 0 {
			return element
		}
		index--
	}
	return ""
}

// Trim returns JSON without the space around it.
func Trim(json string) string {
	for json != "" && json[len(json)-1] <= ' ' {
		json = json[:len(json)-1]
	}
	for json != "" && json[0] <= ' ' {
		json = json[1:]
	}
	return json
}
