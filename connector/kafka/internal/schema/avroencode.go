// From JSON to Avro.

package schema

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

func (c *avroCodec) Encode(dst, value []byte) ([]byte, error) {
	w := avroWriter{c, 1000 + 20*len(value)}
	dst, err := w.value(dst, c.schema, value)
	if err != nil {
		return nil, fmt.Errorf("it does not fit the Avro schema: %w", err)
	}
	return dst, nil
}

type avroWriter struct {
	*avroCodec
	tries int // that unions may still make, since nested ones would multiply
}

func misfit(value []byte, want any) error {
	return fmt.Errorf("%s is no %v", record.Excerpt(value), want)
}

func (w *avroWriter) value(dst []byte, schema avro.Schema, value template.Value) (_ []byte, err error) {
	switch s := schema.(type) {
	case *avro.RefSchema:
		return w.value(dst, s.Schema(), value)
	case *avro.UnionSchema:
		return w.union(dst, s, value)
	case *avro.EnumSchema:
		if n := slices.Index(s.Symbols(), value.Text()); n >= 0 && value[0] == '"' {
			return binary.AppendVarint(dst, int64(n)), nil
		}
		return nil, misfit(value, "symbol of "+s.Name())
	case *avro.RecordSchema:
		if value[0] == '{' {
			return w.record(dst, s, value)
		}
	case *avro.ArraySchema:
		if value[0] == '[' {
			return block(dst, slices.Collect(record.Elements(value)), func(dst, item []byte) ([]byte, error) { return w.value(dst, s.Items(), item) })
		}
	case *avro.MapSchema:
		if value[0] == '{' {
			return block(dst, membersOf(value), func(dst []byte, m member) ([]byte, error) {
				return w.value(appendSized(dst, []byte(m.name)), s.Values(), m.value)
			})
		}
	case *avro.FixedSchema:
		if data, ok := bytesOf(value, s.Logical(), s.Size()); ok && len(data) == s.Size() {
			return append(dst, data...), nil
		}
		return nil, misfit(value, s.Name())
	case *avro.PrimitiveSchema:
		if out, ok := w.primitive(dst, s, value); ok {
			return out, nil
		} else if s.Logical() != nil {
			return nil, misfit(value, s.Logical().Type())
		}
	default:
		if value[0] == 'n' {
			return dst, nil
		}
	}
	return nil, misfit(value, schema.Type())
}

// union takes the first branch that fits, but gives text to a string before it reads that as anything else.
func (w *avroWriter) union(dst []byte, s *avro.UnionSchema, value []byte) (_ []byte, failure error) {
	if n := slices.IndexFunc(s.Types(), func(b avro.Schema) bool { return b.Type() == avro.String }); n >= 0 && value[0] == '"' {
		return w.value(binary.AppendVarint(dst, int64(n)), s.Types()[n], value)
	}
	failure = misfit(value, "null")
	for n, branch := range s.Types() {
		if w.tries--; w.tries < 0 {
			return nil, errors.New("its unions are too ambiguous")
		} else if (branch.Type() == avro.Null) != (value[0] == 'n') {
			continue
		}
		out, err := w.value(binary.AppendVarint(dst, int64(n)), branch, value)
		if failure = err; err == nil {
			return out, nil
		}
	}
	if value[0] == 'n' {
		failure = errors.New("it may not be null")
	}
	return nil, failure
}

type member struct {
	name  string
	value []byte
}

func membersOf(object []byte) (all []member) {
	for name, value := range record.Members(object) {
		all = append(all, member{template.Value(name).Text(), value})
	}
	return all
}

func (w *avroWriter) record(dst []byte, s *avro.RecordSchema, object []byte) (_ []byte, err error) {
	fields := s.Fields()
	values := make([][]byte, len(fields))
	for _, m := range membersOf(object) {
		i := slices.IndexFunc(fields, func(f *avro.Field) bool { return f.Name() == m.name })
		if i < 0 {
			return nil, fmt.Errorf("%s has no field %q; leave it out of the record", s.Name(), record.Excerpt([]byte(m.name)))
		}
		values[i] = m.value
	}
	for i, f := range fields {
		switch {
		case values[i] != nil:
			dst, err = w.value(dst, f.Type(), values[i])
		case f.HasDefault():
			dst, err = appendDefault(dst, f)
		default:
			if dst, err = w.value(dst, f.Type(), []byte("null")); err != nil {
				err = errors.New("it is missing, and has no default")
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name(), err)
		}
	}
	return dst, nil
}

// appendDefault knows that the default of a union is of its first branch.
func appendDefault(dst []byte, f *avro.Field) ([]byte, error) {
	schema := f.Type()
	if union, ok := schema.(*avro.UnionSchema); ok {
		dst, schema = append(dst, 0), union.Types()[0]
	}
	if schema.Type() == avro.Null {
		return dst, nil
	}
	data, err := avro.Marshal(schema, f.Default())
	return append(dst, data...), err
}

func block[T any](dst []byte, items []T, add func([]byte, T) ([]byte, error)) (_ []byte, err error) {
	if len(items) > 0 {
		dst = binary.AppendVarint(dst, int64(len(items)))
	}
	for _, item := range items {
		if dst, err = add(dst, item); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func (w *avroWriter) primitive(dst []byte, s *avro.PrimitiveSchema, value template.Value) (_ []byte, ok bool) {
	switch s.Type() {
	case avro.Boolean:
		return append(dst, byte(max(0, strings.IndexByte("ft", value[0])))), value[0] == 't' || value[0] == 'f'
	case avro.String:
		return appendSized(dst, []byte(value.Text())), value[0] == '"'
	case avro.Bytes:
		data, ok := bytesOf(value, s.Logical(), 0)
		return appendSized(dst, data), ok
	case avro.Float:
		f, err := strconv.ParseFloat(value.Text(), 32)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), err == nil
	case avro.Double:
		f, err := strconv.ParseFloat(value.Text(), 64)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), err == nil
	case avro.Int, avro.Long:
		n, ok := w.integer(value, clockOf(s))
		return binary.AppendVarint(dst, n), ok && (s.Type() == avro.Long || n == int64(int32(n)))
	}
	return dst, value[0] == 'n'
}

func (w *avroWriter) integer(value template.Value, c clock) (int64, bool) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if c.layout == "" {
		if err == nil {
			return n, true
		} else if whole := scaled(value, 0); whole != nil { // such as 20.0
			return whole.Int64(), whole.IsInt64()
		}
		return 0, false
	}
	// The usual spellings keep their microseconds.
	if exact, err := time.Parse(strings.Replace(c.layout, ".000000", "", 1), value.Text()); err == nil {
		return c.count(exact), true
	}
	ms, err := w.times.Parse(value, timestamp.Unknown, timestamp.Unknown)
	if c.perSecond == 1e6 && n/1e3 == ms && ms != 0 {
		return n, true
	} else if !strings.HasSuffix(c.layout, "Z07:00") {
		ms = timestamp.Wall(w.zone, ms)
	}
	return c.count(time.UnixMilli(ms)), err == nil
}

func (c clock) count(t time.Time) int64 {
	if c.perSecond == 0 {
		return timestamp.Floor(t.Unix(), secondsADay) / secondsADay
	}
	return t.Unix()*c.perSecond + int64(t.Nanosecond())/(1e9/c.perSecond)
}

// cheapNumber has a short exponent. It counts no digits, which would take every process 300 KB to compile.
var cheapNumber = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]?\d\d?)?$`)

// scaled returns a number times a power of ten, or nil unless that is whole.
func scaled(value template.Value, scale int) *big.Int {
	if text := value.Text(); max(len(text), scale) <= maxDecimal && cheapNumber.MatchString(text) {
		n, _ := new(big.Rat).SetString(text)
		if n.Mul(n, new(big.Rat).SetInt(powerOfTen(scale))); n.IsInt() {
			return n.Num()
		}
	}
	return nil
}

// bytesOf returns the bytes in base64 text, or those of a decimal, of which it makes at least so many.
func bytesOf(value template.Value, logical avro.LogicalSchema, size int) ([]byte, bool) {
	decimal, ok := logical.(*avro.DecimalLogicalSchema)
	if !ok {
		data, err := base64.StdEncoding.DecodeString(value.Text())
		return data, err == nil && value[0] == '"'
	}
	n := scaled(value, decimal.Scale())
	if n == nil || size > maxDecimal || len(new(big.Int).Abs(n).String()) > decimal.Precision() {
		return nil, false
	}
	if size = max(size, n.BitLen()/8+1); n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return n.FillBytes(make([]byte, size)), true
}
