// JSON values as the text that PostgreSQL reads for a type.

package sql

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

func (p *postgres) parameter(value []byte, columnType string) (any, error) {
	return p.spell(value, columnType)
}

func (p *postgres) spell(value []byte, columnType string) (string, error) {
	if element, ok := strings.CutSuffix(columnType, "[]"); ok && value[0] == '[' {
		return p.array(value, element)
	}
	plain := string(value)
	if kindOf(value) == text {
		plain = textOf(value)
	}
	switch columnType {
	case "json", "jsonb":
		return storable(value), nil
	case "smallint", "integer", "bigint":
		return whole(plain), nil
	case "timestamp with time zone":
		return p.time(plain, time.UTC, "2006-01-02 15:04:05.999999Z07")
	case "timestamp without time zone":
		return p.time(plain, p.zone, "2006-01-02 15:04:05.999999")
	case "date":
		return p.time(plain, p.zone, time.DateOnly)
	}
	return plain, nil
}

func (p *postgres) array(value []byte, elementType string) (string, error) {
	var parts []string
	for element := range record.Elements(value) {
		var (
			part = "NULL"
			err  error
		)
		if element[0] == '[' && !strings.HasPrefix(elementType, "json") {
			part, err = p.array(element, elementType)
		} else if kindOf(element) != null {
			part, err = p.spell(element, elementType)
			part = `"` + inArray.Replace(part) + `"`
		}
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return "{" + strings.Join(parts, ",") + "}", nil
}

var inArray = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// escapes matches each escape of JSON, and a surrogate pair as one.
var escapes = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.`)

// storable returns JSON with U+FFFD for what jsonb refuses: NUL, and half a surrogate pair.
func storable(value []byte) string {
	if !bytes.Contains(value, []byte(`\u`)) {
		return string(value)
	}
	return escapes.ReplaceAllStringFunc(string(value), func(escape string) string {
		if len(escape) == len(`\u0000`) && textOf([]byte(`"`+escape+`"`)) == "\uFFFD" {
			return `\ufffd`
		}
		return escape
	})
}

// decimal matches the numbers that may be whole without being written so, and are cheap to work out.
var decimal = regexp.MustCompile(`^-?\d{1,99}(\.\d{1,99})?([eE][+-]?\d\d?)?$`)

// whole spells 20.0, 2e1 and true as integers. What is none is left for the server to refuse.
func whole(text string) string {
	switch {
	case text == "true":
		return "1"
	case text == "false":
		return "0"
	case strings.ContainsAny(text, ".eE") && decimal.MatchString(text):
		if n, ok := new(big.Rat).SetString(text); ok && n.IsInt() {
			return n.Num().String()
		}
	}
	return text
}

// time reads a time as a query would, and writes it in a zone. The server would take
// one without a zone to be in its own, and ignore the zone of one for a plain timestamp.
func (p *postgres) time(text string, zone *time.Location, layout string) (string, error) {
	if text == "infinity" || text == "-infinity" {
		return text, nil
	}
	ms, err := p.times.Text(text, timestamp.Unknown, timestamp.Unknown)
	if err != nil {
		return "", fmt.Errorf("%q is not plainly a time; write it in ISO 8601, as TIMESTAMP does in a query", record.Excerpt([]byte(text)))
	}
	return time.UnixMicro(ms*1000 + microseconds(text, ms)).In(zone).Format(layout), nil
}

var subMillisecond = regexp.MustCompile(`:\d\d[.,]\d{3}(\d{1,3})`)

// microseconds returns what the text of a time has beyond the millisecond that it was read as.
func microseconds(text string, ms int64) int64 {
	var beyond string
	if match := subMillisecond.FindStringSubmatch(text); match != nil {
		beyond = match[1]
	} else if rest, ok := strings.CutPrefix(strings.Replace(text, ".", "", 1), strconv.FormatInt(ms, 10)); ok && ms > 0 {
		beyond = rest // of an epoch number in any unit
	}
	n, _ := strconv.ParseUint((beyond + "000")[:3], 10, 16) // zero if they are not digits
	return int64(n)
}
