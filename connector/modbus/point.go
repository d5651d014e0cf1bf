package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The four tables of a device, each with addresses of its own.
const (
	holding  = "holding"
	input    = "input"
	coil     = "coil"
	discrete = "discrete"
)

// The most registers in one request.
const (
	maxRead    = 125
	maxWritten = 123
)

var (
	kinds = []string{holding, input, coil, discrete}
	// orders say where the bytes of a value are, of which A is the highest.
	orders = []string{"ABCD", "CDAB", "BADC", "DCBA"}
)

// A point is one value in a device.
type point struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Address int      `json:"address"` // from 0
	Type    string   `json:"type"`
	Order   string   `json:"order,omitempty"`
	Length  int      `json:"length,omitempty"` // the registers of a string
	Bit     *int     `json:"bit,omitempty"`
	Scale   float64  `json:"scale,omitempty"` // 0 is none
	Offset  float64  `json:"offset,omitempty"`
	Min     *float64 `json:"min,omitempty"`
	Max     *float64 `json:"max,omitempty"`
}

// types has each type, and then its other names in manuals.
var types = [][]string{
	{"uint16", "u16", "word"}, {"int16", "s16", "i16"}, {"uint32", "u32", "dword", "udint"}, {"int32", "s32", "i32", "dint"},
	{"uint64", "u64", "ulint"}, {"int64", "s64", "i64", "lint"}, {"float32", "f32", "float", "real"}, {"float64", "f64", "double", "lreal"},
	{"bool", "boolean"}, {"string", "ascii"},
}

func (p *point) isBit() bool { return p.Kind == coil || p.Kind == discrete }

// size returns how many addresses p takes.
func (p *point) size() int {
	bits, _ := strconv.Atoi(strings.TrimLeft(p.Type, "uintfloa")) // 0 for bool and string
	return max(bits/16, p.Length, 1)
}

func (p *point) end() int { return p.Address + p.size() }

func (p *point) String() string { return fmt.Sprintf("%s (%s address %d)", p.Name, p.Kind, p.Address) }

func compare(a, b point) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Address, b.Address))
}

// writing is where a topology says that a point is.
type writing struct{ register, address string }

// settle fills in what a topology has left to be implied, and checks the point.
func (p *point) settle(w writing, written bool) error {
	if i := slices.IndexFunc(types, func(names []string) bool { return slices.Contains(names, strings.ToLower(p.Type)) }); i >= 0 {
		p.Type = types[i][0]
	}
	text := w.register + w.address
	digits, hex := strings.CutPrefix(strings.ToLower(text), "0x")
	number, err := strconv.ParseUint(digits, map[bool]int{false: 10, true: 16}[hex], 20)
	if err != nil || w.register != "" && w.address != "" {
		return errors.New("it needs one `register:` or `address:`, such as 40001, 100 or 0x64")
	}
	if p.Address = int(number); w.register != "" && !hex {
		if kind, address := reference(digits); kind != "" && (p.Kind == "" || p.Kind == kind) {
			p.Kind, p.Address = kind, address
		}
	}
	if p.Type == "bool" && p.Bit != nil {
		p.Type = "" // of the register that has the bit
	}
	if p.Type == "bool" {
		p.Kind = cmp.Or(p.Kind, coil)
	}
	if p.Kind = cmp.Or(p.Kind, holding); p.isBit() {
		p.Type = cmp.Or(p.Type, "bool")
	}
	p.Type = cmp.Or(p.Type, "uint16")
	return p.check(written)
}

// reference reads the numbers of the Modicon convention: a digit for the table, and then four or five that count from 1.
func reference(digits string) (kind string, address int) {
	number, _ := strconv.Atoi(digits[1:]) // 0 if there are none
	if len(digits) != 5 && len(digits) != 6 || number == 0 {
		return "", 0
	}
	return map[byte]string{'0': coil, '1': discrete, '3': input, '4': holding}[digits[0]], number - 1
}

func (p *point) check(written bool) error {
	isNumber := p.Type != "bool" && p.Type != "string" && p.Bit == nil
	switch {
	case !slices.ContainsFunc(types, func(names []string) bool { return names[0] == p.Type }) || !slices.Contains(kinds, p.Kind):
		return fmt.Errorf("there is no type %q; write uint16, int16, the same with 32 or 64, float32, float64, bool or string", p.Type)
	case p.Address < 0 || p.end() > 1<<16:
		return errors.New("it lies beyond the last address, 65535")
	case p.isBit() && (p.Type != "bool" || p.Bit != nil):
		return fmt.Errorf("it is in the %s table, which has only single bits; if the manual means a register, add `kind: holding` or `kind: input`", p.Kind)
	case (p.Type == "string") != (p.Length > 0) || p.Length > maxWritten:
		return errors.New("`length:` is the registers of a string, and each needs the other")
	case p.Bit != nil && (!strings.Contains(p.Type, "int") || *p.Bit < 0 || *p.Bit >= 16*p.size()):
		return fmt.Errorf("%s has no bit %d; they count from 0", p.Type, *p.Bit)
	case !isNumber && (p.Scale != 0 || p.Offset != 0 || p.Min != nil || p.Max != nil):
		return errors.New("`scale:`, `offset:`, `min:` and `max:` are for numbers; remove them")
	case !written && (p.Min != nil || p.Max != nil):
		return errors.New("`min:` and `max:` guard what a sink writes; remove them")
	case written && (p.Kind == input || p.Kind == discrete):
		return fmt.Errorf("it is in the %s table, which can only be read; if the manual means a holding register, add `kind: holding`", p.Kind)
	case written && p.Bit != nil:
		return errors.New("one bit of a register cannot be written alone; write the whole register")
	}
	return nil
}
