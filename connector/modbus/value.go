// Between a point's registers and its JSON. A coil counts as a register that is 0 or 1.

package modbus

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// reorder turns a device's registers into ABCD, or back. The characters of a string are never out of order by words.
func (p *point) reorder(words []uint16) []uint16 {
	words = slices.Clone(words)
	if (p.Order == "CDAB" || p.Order == "DCBA") && p.Type != "string" {
		slices.Reverse(words)
	}
	if (p.Order == "BADC" || p.Order == "DCBA") && !p.isBit() {
		for i, word := range words {
			words[i] = bits.ReverseBytes16(word)
		}
	}
	return words
}

func (p *point) appendValue(dst []byte, words []uint16) []byte {
	words = p.reorder(words)
	if p.Type == "string" {
		text, _ := binary.Append(nil, binary.BigEndian, words) // which knows the type
		text, _, _ = bytes.Cut(text, []byte{0})
		return record.AppendQuoted(dst, bytes.TrimRight(text, " "))
	}
	var raw uint64
	for _, word := range words {
		raw = raw<<16 | uint64(word)
	}
	var number []byte
	switch spare := 64 - 16*len(words); {
	case p.Type == "bool":
		return strconv.AppendBool(dst, raw != 0)
	case p.Bit != nil:
		return strconv.AppendBool(dst, raw>>*p.Bit&1 == 1)
	case p.Type == "float32":
		number = connector.AppendFloat(nil, float64(math.Float32frombits(uint32(raw))), 32)
	case p.Type == "float64":
		number = connector.AppendFloat(nil, math.Float64frombits(raw), 64)
	case p.Type[0] == 'i':
		number = strconv.AppendInt(nil, int64(raw<<spare)>>spare, 10)
	default:
		number = strconv.AppendUint(nil, raw, 10)
	}
	n, finite := new(big.Rat).SetString(string(number))
	if p.Scale == 0 && p.Offset == 0 || !finite {
		return append(dst, number...)
	}
	n.Add(n.Mul(n, p.scale()), decimal(p.Offset))
	places, _ := n.FloatPrec() // which is exact, since all three are decimals
	return append(dst, n.FloatString(places)...)
}

// decimal returns a setting as it was written, so that 215 times 0.1 is 21.5.
func decimal(f float64) *big.Rat {
	n, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
	return n
}

func (p *point) scale() *big.Rat { return decimal(cmp.Or(p.Scale, 1)) }

// registers returns those that hold a value. An integer is rounded to the nearest.
func (p *point) registers(value template.Value) ([]uint16, error) {
	data := make([]byte, 2*p.size())
	switch text := value.Text(); {
	case p.Type == "string" && value[0] == '"' && len(text) <= len(data):
		copy(data, text)
	case p.Type == "string":
		return nil, fmt.Errorf("it is no text of up to %d bytes", len(data))
	case p.Type == "bool" && (text == "true" || text == "1"):
		data[1] = 1
	case p.Type == "bool" && text != "false" && text != "0":
		return nil, errors.New("it is neither true nor false")
	case p.Type != "bool":
		raw, err := p.raw(text)
		if err != nil {
			return nil, err
		}
		copy(data, binary.BigEndian.AppendUint64(nil, raw)[8-len(data):])
	}
	words := make([]uint16, p.size())
	_, err := binary.Decode(data, binary.BigEndian, words)
	return p.reorder(words), err
}

func (p *point) raw(text string) (uint64, error) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsInf(f, 0) || math.IsNaN(f):
		return 0, errors.New("it is no number")
	case p.Min != nil && f < *p.Min:
		return 0, fmt.Errorf("it is below the `min:` of %v", *p.Min)
	case p.Max != nil && f > *p.Max:
		return 0, fmt.Errorf("it is above the `max:` of %v", *p.Max)
	}
	n := decimal(f)
	if whole, ok := new(big.Int).SetString(text[:min(len(text), 400)], 10); ok && len(text) <= 400 { // which may have more digits than f
		n.SetInt(whole)
	}
	n.Quo(n.Sub(n, decimal(p.Offset)), p.scale())
	var raw uint64
	switch width := 16 * p.size(); {
	case strings.HasPrefix(p.Type, "float"):
		f, err = strconv.ParseFloat(new(big.Float).SetRat(n).Text('g', 20), width)
		if raw = math.Float64bits(f); width == 32 {
			raw = uint64(math.Float32bits(float32(f)))
		}
	case p.Type[0] == 'i':
		var signed int64
		signed, err = strconv.ParseInt(n.FloatString(0), 10, width)
		raw = uint64(signed)
	default:
		raw, err = strconv.ParseUint(strings.Replace(n.FloatString(0), "-0", "0", 1), 10, width)
	}
	if err != nil {
		return 0, fmt.Errorf("it is out of the range of %s", p.Type)
	}
	return raw, nil
}
