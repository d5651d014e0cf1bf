// From Avro to JSON. The library only parses the schema: its own decoder would lose the order of fields.

package schema

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hamba/avro/v2"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

type avroCodec struct {
	schema avro.Schema
	zone   *time.Location
	times  *timestamp.Parser
}

// newAvro takes a schema, after those that it refers to.
func newAvro(zone *time.Location, texts ...string) (_ *avroCodec, err error) {
	c, names := &avroCodec{zone: zone, times: timestamp.Default(zone)}, &avro.SchemaCache{}
	for _, text := range texts {
		if err = json.Unmarshal([]byte(text), new(json.RawMessage)); err == nil {
			c.schema, err = avro.ParseWithCache(text, "", names)
		}
		if err != nil {
			return nil, fmt.Errorf("it is no Avro schema: %w", err)
		}
	}
	return c, nil
}

func (c *avroCodec) Decode(dst, message []byte) ([]byte, error) {
	r := avroReader{rest: message, out: dst, limit: len(dst) + record.MaxSize}
	if r.value(c.schema, 0); r.err == nil && len(r.rest) > 0 {
		r.err = fmt.Errorf("%d bytes are left over", len(r.rest))
	}
	if r.err != nil {
		return nil, fmt.Errorf("it does not fit the Avro schema: %w", r.err)
	}
	return r.out, nil
}

// An avroReader does nothing more after its first error.
type avroReader struct {
	rest, out []byte
	limit     int // of out
	err       error
}

var errShort = errors.New("it ends too soon")

func (r *avroReader) fail(err error) {
	if r.rest = nil; r.err == nil {
		r.err = err
	}
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errShort)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *avroReader) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errShort)
		return make([]byte, 8) // enough for any number
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *avroReader) text() {
	text := r.take(r.long())
	if r.out = record.AppendQuoted(r.out, text); !utf8.Valid(text) {
		r.fail(errors.New("a string is not UTF-8"))
	}
}

// choice reads the number of a union's branch or an enum's symbol.
func (r *avroReader) choice(choices int) (int, bool) {
	n := r.long()
	if n < 0 || n >= int64(choices) {
		r.fail(fmt.Errorf("it has choice %d of %d", n, choices))
	}
	return int(n), r.err == nil
}

func (r *avroReader) value(schema avro.Schema, depth int) {
	if depth > record.MaxDepth || len(r.out) > r.limit {
		r.fail(errors.New("it is too deep or too large for a record"))
	}
	if r.err != nil {
		return
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		r.value(s.Schema(), depth)
	case *avro.UnionSchema:
		if n, ok := r.choice(len(s.Types())); ok {
			r.value(s.Types()[n], depth)
		}
	case *avro.EnumSchema:
		if n, ok := r.choice(len(s.Symbols())); ok {
			r.out = record.AppendQuoted(r.out, []byte(s.Symbols()[n]))
		}
	case *avro.RecordSchema:
		r.out = append(r.out, '{')
		for _, f := range s.Fields() {
			r.out = append(append(append(r.out, '"'), f.Name()...), '"', ':') // a name needs no escapes
			r.value(f.Type(), depth+1)
			r.out = append(r.out, ',')
		}
		r.out = closed(r.out, '}')
	case *avro.ArraySchema:
		r.blocks("[]", func() { r.value(s.Items(), depth+1) })
	case *avro.MapSchema:
		r.blocks("{}", func() {
			r.text()
			r.out = append(r.out, ':')
			r.value(s.Values(), depth+1)
		})
	case *avro.FixedSchema:
		r.bytes(r.take(int64(s.Size())), s.Logical())
	case *avro.PrimitiveSchema:
		r.primitive(s)
	default:
		r.out = append(r.out, "null"...)
	}
}

// closed ends an object or an array, each of whose parts has a comma behind it.
func closed(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (r *avroReader) blocks(brackets string, item func()) {
	r.out = append(r.out, brackets[0])
	for n := r.long(); n != 0; n = r.long() {
		if n < 0 { // the block's size follows
			n, _ = -n, r.long()
		}
		for ; n > 0 && r.err == nil; n-- {
			item()
			r.out = append(r.out, ',')
		}
	}
	r.out = closed(r.out, brackets[1])
}

func (r *avroReader) primitive(s *avro.PrimitiveSchema) {
	switch s.Type() {
	case avro.Boolean:
		r.out = strconv.AppendBool(r.out, r.take(1)[0] != 0)
	case avro.Float:
		r.out = connector.AppendFloat(r.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))), 32)
	case avro.Double:
		r.out = connector.AppendFloat(r.out, math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))), 64)
	case avro.String:
		r.text()
	case avro.Bytes:
		r.bytes(r.take(r.long()), s.Logical())
	case avro.Int, avro.Long:
		if n, c := r.long(), clockOf(s); c.layout == "" {
			r.out = strconv.AppendInt(r.out, n, 10)
		} else {
			r.out = append(c.time(n).AppendFormat(append(r.out, '"'), c.layout), '"')
		}
	default:
		r.out = append(r.out, "null"...)
	}
}

// maxDecimal bounds the bytes and the scale of a decimal, whose digits take quadratic time.
const maxDecimal = 1000

func (r *avroReader) bytes(data []byte, logical avro.LogicalSchema) {
	decimal, ok := logical.(*avro.DecimalLogicalSchema)
	if !ok {
		r.out = appendBase64(r.out, data)
		return
	} else if max(len(data), decimal.Scale()) > maxDecimal {
		r.fail(errors.New("a decimal is too long"))
		return
	}
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	r.out = append(r.out, new(big.Rat).SetFrac(n, powerOfTen(decimal.Scale())).FloatString(decimal.Scale())...)
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// A clock is how an integer stands for a time. The zero one is for an integer that does not.
type clock struct {
	layout    string
	perSecond int64 // 0 for days
}

const secondsADay = 24 * 60 * 60

func clockOf(s *avro.PrimitiveSchema) clock {
	if s.Logical() == nil {
		return clock{}
	}
	name, local := strings.CutPrefix(string(s.Logical().Type()), "local-")
	var c clock
	switch name {
	case "date":
		return clock{layout: time.DateOnly}
	case "timestamp-millis":
		c = clock{"2006-01-02T15:04:05.000", 1e3}
	case "timestamp-micros":
		c = clock{"2006-01-02T15:04:05.000000", 1e6}
	default:
		return c
	}
	if !local {
		c.layout += "Z07:00"
	}
	return c
}

func (c clock) time(n int64) time.Time {
	if c.perSecond == 0 {
		return time.Unix(n*secondsADay, 0).UTC()
	}
	return time.Unix(n/c.perSecond, n%c.perSecond*(1e9/c.perSecond)).UTC()
}
