// Package schema converts between JSON and messages in Avro or Protobuf, by a schema from files or from a registry.
//
// The JSON is plain: a union is its value, a 64-bit integer is a number, a time is ISO 8601, and bytes are base64.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// A Codec converts the messages of one schema. Both methods append to dst. It is not safe for concurrent use.
type Codec interface {
	Decode(dst, message []byte) ([]byte, error)
	// Encode takes valid JSON. It refuses a field that the schema lacks.
	Encode(dst, value []byte) ([]byte, error)
}

// The formats that need a schema.
const (
	Avro     = "avro"
	Protobuf = "protobuf"
)

// Files is a schema file with those that it imports.
type Files struct {
	Main  string            `json:"main"`
	Texts map[string]string `json:"texts"` // by name
}

// Format returns that of the main file, or "" if its name shows none.
func (f Files) Format() string {
	return map[string]string{".avsc": Avro, ".proto": Protobuf}[strings.ToLower(path.Ext(f.Main))]
}

// Load reads a schema file and its imports, and checks them. It reads only files that are named like schemas.
func Load(main string, read func(name string) (string, error)) (Files, error) {
	f := Files{main, map[string]string{}}
	keep := func(name string) (string, error) {
		if (Files{Main: name}).Format() == "" || !fs.ValidPath(name) {
			return "", fmt.Errorf("%q is not the name of an .avsc or a .proto file", name)
		}
		text, err := read(name)
		if err == nil {
			f.Texts[name] = strings.TrimPrefix(text, "\uFEFF")
		}
		return f.Texts[name], err
	}
	text, err := keep(main)
	switch {
	case err != nil:
	case f.Format() == Avro:
		_, err = newAvro(time.UTC, text)
	default:
		_, err = compile(main, keep)
	}
	return f, err
}

// String returns f as a setting, in which nothing looks like a variable.
func (f Files) String() string {
	text, _ := json.Marshal(f) // which has only texts
	return strings.ReplaceAll(string(text), "$", `\u0024`)
}

// ParseFiles undoes String.
func ParseFiles(text string) (f Files, _ error) {
	if json.Unmarshal([]byte(text), &f) != nil || f.Format() == "" {
		return f, errors.New("its schema is damaged; deploy it again")
	}
	return f, nil
}

// Codec returns that of an Avro schema, or of a message of a Protobuf file, which is by default the first.
// A time without a zone is taken to be in the one given.
func (f Files) Codec(message string, zone *time.Location) (Codec, error) {
	if f.Format() == Avro {
		return newAvro(zone, f.Texts[f.Main])
	}
	file, err := compile(f.Main, f.read)
	if err != nil {
		return nil, err
	}
	return named(file, message)
}

func (f Files) read(name string) (string, error) {
	text, ok := f.Texts[name]
	if !ok {
		return "", fmt.Errorf("the schema imports %s, which is not there", name)
	}
	return text, nil
}
