package format

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	eastasian "golang.org/x/text/width"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A cellKind is what a cell would be in a column of numbers.
type cellKind uint8

const (
	textCell cellKind = iota
	numberCell
	missingCell // such as n/a

	// These can be read in two ways.
	groupedCell // 1.750, where semicolons suggest that a point separates thousands
	commaCell   // 1,5 with no decimal mark stated
	signedCell  // (3) or 3-, which an accountant reads as -3

	cellKinds
)

// missingMarks are what R, pandas, spreadsheets, databases and people write for a missing value.
var missingMarks = strings.Fields(`na n/a n.a. #n/a #na <na> nan null none nil \n - -- – — ? . ..`)

// mayBeName tells the marks that are also words, as NA is Namibia.
func mayBeName(mark []byte) bool {
	return bytes.EqualFold(mark, []byte("na")) || bytes.EqualFold(mark, []byte("none"))
}

var groupedNumber = regexp.MustCompile(`^-?[1-9][0-9]{0,2}\.[0-9]{3}$`)

// classify also returns the JSON of a number, and of what is one if read in the
// likelier way. That is valid until the next call.
func (d *csvDecoder) classify(text []byte) ([]byte, cellKind) {
	decimal := d.spec.Decimal
	var ok bool
	if d.number, ok = appendNumber(d.number[:0], text, decimal); !ok && d.table.Rules > 0 {
		if !hasDigit(text) {
			return nil, classifyWord(text)
		}
		if utf8.RuneCount(text) < len(text) {
			text = bytes.ReplaceAll(eastasian.Narrow.Bytes(text), []byte("−"), []byte("-"))
		}
		d.number, ok = appendNumber(d.number, ungroup(text, decimal), decimal)
	}
	switch {
	case ok && d.table.Rules > 0 && d.pointsMayGroup() && groupedNumber.Match(text):
		return d.number, groupedCell
	case ok:
		return d.number, numberCell
	case d.table.Rules == 0:
		return nil, textCell
	case decimal == "" && d.table.Delimiter != ',' && bytes.ContainsAny(text, ",."):
		if _, ok := appendNumber(d.number, ungroup(text, ","), ","); ok {
			return nil, commaCell
		}
	}
	digits, signed := bytes.CutSuffix(text, []byte("-"))
	if text[0] == '(' && text[len(text)-1] == ')' {
		digits, signed = text[1:len(text)-1], true
	}
	if signed && '0' <= digits[0] && digits[0] <= '9' && digits[len(digits)-1] != '-' {
		switch number, kind := d.classify(append([]byte("-"), digits...)); kind {
		case numberCell:
			return number, signedCell
		case groupedCell, commaCell:
			return nil, commaCell // the decimal mark must be settled first
		}
	}
	return nil, textCell
}

func classifyWord(text []byte) cellKind {
	if slices.ContainsFunc(missingMarks, func(mark string) bool { return strings.EqualFold(string(text), mark) }) {
		return missingCell
	}
	return textCell
}

// pointsMayGroup holds where cells are separated by semicolons, as in countries that write 1.750,5.
func (d *csvDecoder) pointsMayGroup() bool { return d.table.Delimiter == ';' && d.spec.Decimal == "" }

// appendNumber appends text if it is a plain number: one of JSON's, but for
// the decimal mark.
func appendNumber(dst, text []byte, decimal string) ([]byte, bool) {
	start := len(dst)
	dst = append(dst, text...)
	number := dst[start:]
	if decimal == "," {
		if bytes.IndexByte(text, '.') >= 0 {
			return dst[:start], false
		}
		if i := bytes.IndexByte(number, ','); i >= 0 {
			number[i] = '.'
		}
	}
	if !record.IsNumber(number) {
		return dst[:start], false
	}
	return dst, true
}

var looseNumber = regexp.MustCompile(`^(?:\+|([-−]))?(?:0*([0-9]+)|)(?:[.,]|([.,][0-9]+))?([eE][-+]?[0-9]+)?$`)

// thousands matches a number in groups of three digits, by its decimal mark.
var thousands = map[string]*regexp.Regexp{
	".": regexp.MustCompile(`^[-+−]?[1-9][0-9]{0,2}([,'’\p{Zs}])[0-9]{3}([,'’\p{Zs}][0-9]{3})*(\.[0-9]+)?$`),
	",": regexp.MustCompile(`^[-+−]?[1-9][0-9]{0,2}([.'’\p{Zs}])[0-9]{3}([.'’\p{Zs}][0-9]{3})*(,[0-9]+)?$`),
}

// appendLooseNumber also takes +1, 007, .5, 5. and a typographic minus, and
// thousands separators once the decimal mark is stated.
func appendLooseNumber(dst, text []byte, decimal string) ([]byte, bool) {
	if out, ok := appendNumber(dst, text, decimal); ok {
		return out, true
	}
	match := looseNumber.FindStringSubmatch(string(ungroup(text, decimal)))
	if match == nil || match[2]+match[3] == "" {
		return dst, false
	}
	sign := "-"[:min(len(match[1]), 1)]
	return appendNumber(dst, []byte(sign+cmp.Or(match[2], "0")+match[3]+match[4]), decimal)
}

// ungroup takes thousands separators out of a number, if its decimal mark is known.
func ungroup(text []byte, decimal string) []byte {
	if decimal != "" {
		if match := thousands[decimal].FindSubmatch(text); match != nil {
			return bytes.ReplaceAll(text, match[1], nil)
		}
	}
	return text
}
