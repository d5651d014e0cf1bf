// JSON values as the text that PostgreSQL reads for a type.

package sql

import (
	"bytes"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

func (p *postgres) parameter(value []byte, columnType string) (any, error) {
	return p.spell(value, columnType)
}

func (p *postgres) spell(value []byte, columnType string) (string, error) {
	if element, ok := strings.CutSuffix(columnType, "[]"); ok && value[0] == '[' {
		return p.array(value, element)
	}
	plain := plainText(value)
	switch columnType {
	case "json", "jsonb":
		return storable(value), nil
	case "smallint", "integer", "bigint":
		return whole(plain), nil
	case "timestamp with time zone":
		return p.time(plain, time.UTC, zoneless+"Z07")
	case "timestamp without time zone":
		return p.time(plain, p.zone, zoneless)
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
var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]?\d\d?)?$`)

// whole spells 20.0, 2e1 and true as integers. What is none is left for the server to refuse.
func whole(text string) string {
	switch {
	case text == "true":
		return "1"
	case text == "false":
		return "0"
	case strings.ContainsAny(text, ".eE") && len(text) <= 200 && decimal.MatchString(text):
		if n, ok := new(big.Rat).SetString(text); ok && n.IsInt() {
			return n.Num().String()
		}
	}
	return text
}
