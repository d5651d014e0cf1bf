package topology

// What it takes to read another kind of file, such as a test, with the limits and the messages of a topology's.

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

// ReadFile calls read with the value in a YAML file, and returns the mistakes that were reported. what is
// the file's name in messages, and ifEmpty what to do about an empty one.
func ReadFile(path, what, ifEmpty string, read func(Value)) error {
	data, err := readStart(path, maxFileSize+1)
	if err != nil {
		return &Error{File: path, Message: cause(err).Error()}
	}
	r := &report{file: path, ifEmpty: ifEmpty}
	if len(data) > maxFileSize {
		r.add(1, "the file is larger than the limit of %d MiB", maxFileSize>>20)
	} else if root := readTree(r, data, false); !r.failed() {
		read(Value{value{Node: root, report: r, key: what, lines: map[string]int{}}, path})
	}
	return r.err()
}

// Line returns where the value is written.
func (v Value) Line() int { return v.v.Line }

// JSON returns any value, with the order of its keys and the digits of its numbers.
func (v Value) JSON() []byte { return v.v.appendJSON(nil) }

// Scalar returns a text or a number as the file spells it.
func (v Value) Scalar() string {
	if v.v.Value == "" || v.v.ShortTag() == tagNull {
		v.v.mismatch("text or a number")
	}
	return v.v.Value
}

// Items yields the values of a list. what is the name of one in messages, and want describes the list.
func (v Value) Items(what, want string) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.v.Kind != yaml.SequenceNode {
			v.v.mismatch(want)
			return
		}
		for _, n := range v.v.Content {
			if !yield(Value{value{Node: n, report: v.v.report, key: what, lines: v.v.lines}, v.file}) {
				return
			}
		}
	}
}

// Has reports whether the value is a mapping with that key.
func (v Value) Has(key string) bool { return descend(v.v.Node, key) != nil }
