package topology

import (
	"iter"
	"time"

	"go.yaml.in/yaml/v3"
)

// A Value is what a topology file gives for a key that has its own Parse. A method that is asked
// for the wrong sort of value reports the mistake at its line, and returns a zero.
type Value struct {
	v    value
	file string
}

// Text returns text that is not empty.
func (v Value) Text() string { return v.v.text() }

// Texts returns one text, or a list of them.
func (v Value) Texts() []string { return v.v.texts() }

// OneOf returns text that is one of choices.
func (v Value) OneOf(choices ...string) string { return v.v.oneOf(choices...) }

// Path returns the absolute form of a path, which is relative to the topology file.
func (v Value) Path() string { return resolve(v.v, v.file) }

// IsBoolean reports whether the value is true or false.
func (v Value) IsBoolean() bool { return v.v.ShortTag() == tagBool }

// IsMapping reports whether the value has keys.
func (v Value) IsMapping() bool { return v.v.Kind == yaml.MappingNode }

// Boolean returns true or false.
func (v Value) Boolean() bool { return v.v.boolean() }

// Count returns a whole number from 1 to limit.
func (v Value) Count(limit int) int { return v.v.count(limit) }

// Number returns a number that is allowed. want describes those that are.
func (v Value) Number(want string, allowed func(float64) bool) float64 {
	return v.v.number(want, allowed)
}

// Duration returns a time such as 10s or 30d.
func (v Value) Duration() time.Duration { return v.v.duration() }

// Size returns the bytes in a size from 1kB to 1TB.
func (v Value) Size() int64 { return v.v.size() }

// Entries yields the keys and values of a mapping whose keys the user chooses.
func (v Value) Entries() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for key, child := range v.v.entries() {
			if !yield(key.Value, Value{child, v.file}) {
				return
			}
		}
	}
}

// Mapping calls the function for each key of a mapping, and reports a key that has none.
func (v Value) Mapping(keys map[string]func(Value)) {
	set := setters{}
	for name, store := range keys {
		set[name] = func(child value) { store(Value{child, v.file}) }
	}
	v.v.only(v.v.key+" mapping", set)
}

// Mismatch reports that the value is not what is wanted, such as "at least one name".
func (v Value) Mismatch(want string) { v.v.mismatch(want) }
