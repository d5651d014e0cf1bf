package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// compile returns a .proto file. Those under google/protobuf/ are built in.
func compile(main string, read func(name string) (string, error)) (protoreflect.FileDescriptor, error) {
	compiler := protocompile.Compiler{MaxParallelism: 1, Resolver: protocompile.WithStandardImports(
		protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
			text, err := read(name)
			return protocompile.SearchResult{Source: strings.NewReader(text)}, err
		}))}
	files, err := compiler.Compile(context.Background(), main)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

type protoCodec struct {
	message protoreflect.MessageDescriptor
}

// named returns the codec of a message, whose name may lack its package. Without a name it is the file's first.
func named(file protoreflect.FileDescriptor, name string) (*protoCodec, error) {
	var names []string
	for queue := []protoreflect.MessageDescriptors{file.Messages()}; len(queue) > 0; queue = queue[1:] {
		for i := range queue[0].Len() {
			m := queue[0].Get(i)
			short := strings.TrimPrefix(string(m.FullName()), string(file.Package())+".")
			if name == "" || name == short || name == string(m.FullName()) {
				return &protoCodec{m}, nil
			} else if !m.IsMapEntry() {
				names, queue = append(names, short), append(queue, m.Messages())
			}
		}
	}
	return nil, fmt.Errorf("the schema has no message %q; it has: %s", name, strings.Join(names, ", "))
}

// indexed returns the codec of the message at a place in a file, as a registry's header names it.
func indexed(file protoreflect.FileDescriptor, index []int) (*protoCodec, error) {
	c, messages := &protoCodec{}, file.Messages()
	for _, i := range index {
		if i < 0 || i >= messages.Len() {
			return nil, fmt.Errorf("its schema has no message at %v", index)
		}
		c.message = messages.Get(i)
		messages = c.message.Messages()
	}
	return c, nil
}

// index undoes indexed.
func (c *protoCodec) index() (index []int) {
	for d := protoreflect.Descriptor(c.message); d.Parent() != nil; d = d.Parent() {
		index = slices.Insert(index, 0, d.Index())
	}
	return index
}

func (c *protoCodec) Encode(dst, value []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(c.message)
	if err := protojson.Unmarshal(value, m); err != nil {
		return nil, c.misfit(err)
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
}

func (c *protoCodec) Decode(dst, message []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(c.message)
	err := proto.UnmarshalOptions{RecursionLimit: record.MaxDepth}.Unmarshal(message, m)
	if err == nil && len(m.GetUnknown()) == len(message) && len(message) > 0 {
		err = errors.New("it has none of its fields") // so it is most likely another message
	}
	if err == nil {
		w := protoWriter{out: dst, limit: len(dst) + record.MaxSize}
		w.message(m)
		dst, err = w.out, w.err
	}
	if err != nil {
		return nil, c.misfit(err)
	}
	return dst, nil
}

func (c *protoCodec) misfit(err error) error {
	return fmt.Errorf("it does not fit the Protobuf message %s: %w", c.message.Name(), err)
}

// A protoWriter writes JSON. Protobuf's own mapping would make text of 64-bit integers.
type protoWriter struct {
	out   []byte
	limit int // of out, since an empty message of two bytes has all its fields
	err   error
}

func (w *protoWriter) message(m protoreflect.Message) {
	if len(w.out) > w.limit {
		w.err = record.ErrTooLarge
		return
	}
	d := m.Descriptor()
	if own := d.ParentFile().Path(); own == "google/protobuf/wrappers.proto" {
		w.single(d.Fields().Get(0), m.Get(d.Fields().Get(0)))
		return
	} else if d.ParentFile().Package() == "google.protobuf" && own != "google/protobuf/any.proto" { // a time, a duration, or any JSON
		w.wellKnown(m)
		return
	}
	w.out = append(w.out, '{')
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		w.out = append(append(append(w.out, '"'), f.Name()...), '"', ':')
		w.field(f, m)
		w.out = append(w.out, ',')
	}
	w.out = closed(w.out, '}')
}

func (w *protoWriter) wellKnown(m protoreflect.Message) {
	out := bytes.NewBuffer(w.out)
	text, err := protojson.Marshal(m.Interface())
	if err == nil {
		err = json.Compact(out, text)
	}
	if w.out = out.Bytes(); err != nil {
		w.err = err
	}
}

func (w *protoWriter) field(f protoreflect.FieldDescriptor, m protoreflect.Message) {
	switch value := m.Get(f); {
	case f.HasPresence() && !m.Has(f) && !f.HasDefault():
		w.out = append(w.out, "null"...)
	case f.IsList():
		w.out = append(w.out, '[')
		for i := range value.List().Len() {
			w.single(f, value.List().Get(i))
			w.out = append(w.out, ',')
		}
		w.out = closed(w.out, ']')
	case f.IsMap():
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		w.out = append(w.out, '{')
		for _, key := range keys {
			w.out = append(record.AppendQuoted(w.out, []byte(key.String())), ':')
			w.single(f.MapValue(), value.Map().Get(key))
			w.out = append(w.out, ',')
		}
		w.out = closed(w.out, '}')
	default:
		w.single(f, value)
	}
}

func (w *protoWriter) single(f protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		w.message(v)
	case protoreflect.EnumNumber:
		if symbol := f.Enum().Values().ByNumber(v); symbol != nil {
			w.out = record.AppendQuoted(w.out, []byte(symbol.Name()))
		} else {
			w.out = strconv.AppendInt(w.out, int64(v), 10)
		}
	case string:
		w.out = record.AppendQuoted(w.out, []byte(v))
	case []byte:
		w.out = appendBase64(w.out, v)
	case float32:
		w.out = connector.AppendFloat(w.out, float64(v), 32)
	case float64:
		w.out = connector.AppendFloat(w.out, v, 64)
	default: // an integer or a boolean
		w.out = fmt.Append(w.out, v)
	}
}
