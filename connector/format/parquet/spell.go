package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A speller appends a column's value as JSON. It returns nil for one that JSON lacks.
type speller func(dst []byte, v parquet.Value) []byte

const (
	secondsInDay = 24 * 60 * 60
	julianEpoch  = 2440588 // the Julian day of 1970-01-01
)

// spellerOf goes by a column's annotation, and else by how it is stored.
func spellerOf(f *field) speller {
	if t, ok := logical[*format.TimestampType](f); ok {
		return spellTimestamp(perSecond(t.Unit), t.IsAdjustedToUTC)
	}
	if t, ok := logical[*format.TimeType](f); ok {
		return spellTime(perSecond(t.Unit))
	}
	if t, ok := logical[*format.DecimalType](f); ok {
		return spellDecimal(int(t.Scale))
	}
	if _, ok := logical[*format.UUIDType](f); ok {
		return spellUUID
	}
	if _, ok := logical[*format.Float16Type](f); ok {
		return spellHalf
	}
	integer, _ := logical[*format.IntType](f)
	switch {
	case annotated[*format.StringType](f, deprecated.UTF8), annotated[*format.EnumType](f, deprecated.Enum):
		return func(dst []byte, v parquet.Value) []byte { return record.AppendQuoted(dst, v.ByteArray()) }
	case annotated[*format.JsonType](f, deprecated.Json):
		return spellJSON
	case annotated[*format.DateType](f, deprecated.Date):
		return spellDate
	case f.converted(deprecated.TimestampMillis):
		return spellTimestamp(1e3, true)
	case f.converted(deprecated.TimestampMicros):
		return spellTimestamp(1e6, true)
	case f.converted(deprecated.TimeMillis):
		return spellTime(1e3)
	case f.converted(deprecated.TimeMicros):
		return spellTime(1e6)
	case f.converted(deprecated.Decimal):
		return spellDecimal(int(f.Scale.V))
	case f.converted(deprecated.Interval):
		return spellInterval
	case integer != nil && !integer.IsSigned, f.converted(deprecated.Uint32), f.converted(deprecated.Uint64):
		return spellUnsigned
	}
	return spellPlain
}

func spellPlain(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, integerOf(v), 10)
	case parquet.Int96: // the timestamp of Spark and Hive: nanoseconds and a Julian day
		words := v.Int96()
		return appendTime(dst, time.Unix((int64(words[2])-julianEpoch)*secondsInDay, int64(words[1])<<32|int64(words[0])), "2006-01-02T15:04:05", "Z")
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.ByteArray()), '"')
}

func integerOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func spellUnsigned(dst []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(dst, v.Uint64(), 10)
}

func appendFloat(dst []byte, n float64, bits int) []byte {
	switch size := math.Abs(n); {
	case math.IsNaN(n) || math.IsInf(n, 0):
		return nil
	case 0 < size && size < 1<<24 && n == math.Trunc(n): // which is common, and far faster
		return strconv.AppendInt(dst, int64(n), 10)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, n, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, n, 'f', -1, bits)
}

// spellHalf is for a float of 16 bits: a sign, 5 bits of exponent and 10 of fraction.
func spellHalf(dst []byte, v parquet.Value) []byte {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	if exponent == 31 {
		return nil
	} else if exponent > 0 {
		exponent, fraction = exponent-1, fraction+1024
	}
	return appendFloat(dst, math.Copysign(math.Ldexp(fraction, exponent-24), float64(int16(bits))), 32)
}

// spellDecimal keeps every digit.
func spellDecimal(scale int) speller {
	const maxScale = 1000
	return func(dst []byte, v parquet.Value) []byte {
		var text string
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			text = strconv.FormatInt(integerOf(v), 10)
		} else { // two's complement, the highest byte first
			raw := v.ByteArray()
			n := new(big.Int).SetBytes(raw)
			if len(raw) > 0 && raw[0] >= 0x80 {
				n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
			}
			text = n.String()
		}
		if scale <= 0 || scale > maxScale {
			if dst = append(dst, text...); scale != 0 {
				dst = fmt.Appendf(dst, "e%d", -int64(scale))
			}
			return dst
		}
		digits, negative := strings.CutPrefix(text, "-")
		if digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits; negative {
			dst = append(dst, '-')
		}
		return append(append(append(dst, digits[:len(digits)-scale]...), '.'), digits[len(digits)-scale:]...)
	}
}

func spellJSON(dst []byte, v parquet.Value) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, v.ByteArray()) != nil || record.Validate(compact.Bytes()) != nil {
		return record.AppendQuoted(dst, v.ByteArray())
	}
	return append(dst, compact.Bytes()...)
}

func spellUUID(dst []byte, v parquet.Value) []byte {
	b := v.ByteArray()
	return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// spellInterval writes months, days and milliseconds as a duration of ISO 8601.
func spellInterval(dst []byte, v parquet.Value) []byte {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
	return fmt.Appendf(dst, `"P%dM%dDT%sS"`, part(0), part(1), strconv.FormatFloat(float64(part(2))/1000, 'f', -1, 64))
}

func perSecond(unit format.TimeUnit) int64 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 1e3
	case *format.MicroSeconds:
		return 1e6
	}
	return 1e9
}

func spellDate(dst []byte, v parquet.Value) []byte {
	if days := v.Int32(); days == math.MaxInt32 || days == -math.MaxInt32 { // DuckDB's infinities
		return nil
	}
	return time.Unix(int64(v.Int32())*secondsInDay, 0).UTC().AppendFormat(dst, `"2006-01-02"`)
}

// spellTimestamp leaves the zone off a local time, so that it is read in the topology's.
func spellTimestamp(perSecond int64, utc bool) speller {
	zone := ""
	if utc {
		zone = "Z"
	}
	return func(dst []byte, v parquet.Value) []byte {
		n := v.Int64()
		if n == math.MaxInt64 || n == -math.MaxInt64 {
			return nil
		}
		return appendTime(dst, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)), "2006-01-02T15:04:05", zone)
	}
}

func spellTime(perSecond int64) speller {
	return func(dst []byte, v parquet.Value) []byte {
		return appendTime(dst, time.Unix(0, integerOf(v)*(1e9/perSecond)), time.TimeOnly, "")
	}
}

// appendTime writes milliseconds, as queries do, and more digits only where there are some.
func appendTime(dst []byte, t time.Time, layout, zone string) []byte {
	fraction := ".000"
	if t.Nanosecond()%1e3 != 0 {
		fraction = ".000000000"
	} else if t.Nanosecond()%1e6 != 0 {
		fraction = ".000000"
	}
	dst = t.UTC().AppendFormat(t.UTC().AppendFormat(append(dst, '"'), layout), fraction)
	return append(append(dst, zone...), '"')
}
