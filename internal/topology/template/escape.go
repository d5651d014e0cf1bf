package template

import (
	"errors"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// An Escaper returns a value as it must be written after some text, to mean only itself there.
// Its error follows the words "the field NAME".
type Escaper func(before string, value Value) (string, error)

// Text is for plain text, where no character has a meaning. An object or an array is written as JSON.
func Text(_ string, value Value) (string, error) {
	if value[0] == 'n' {
		return "", errNull
	}
	return value.Text(), nil
}

// JSONString is for the inside of a JSON string.
func JSONString(_ string, value Value) (string, error) {
	text, err := Text("", value)
	quoted := record.AppendQuoted(nil, []byte(text))
	return string(quoted[1 : len(quoted)-1]), err
}

// Markup is for XML and HTML.
func Markup(_ string, value Value) (string, error) {
	text, err := Text("", value)
	return html.EscapeString(text), err
}

// Form is for a body of the type application/x-www-form-urlencoded.
func Form(_ string, value Value) (string, error) {
	text, err := Text("", value)
	return url.QueryEscape(text), err
}

// maxInline is the most bytes of one value in a URL or a header. Servers refuse lines of 4 or 8 KB.
const maxInline = 2048

func inline(value Value) (string, error) {
	if len(value) > maxInline {
		return "", fmt.Errorf("is longer than the limit of %d bytes", maxInline)
	}
	return value.Scalar()
}

// Header is for the value of an HTTP header, which has no way to write a line break.
func Header(_ string, value Value) (string, error) {
	text, err := inline(value)
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return "", errors.New("has a line break or a control character, which no header can hold")
	}
	return text, err
}

// URL is for the path and the query of a URL. See also [Template.FixedHost].
func URL(before string, value Value) (string, error) {
	text, err := inline(value)
	if err != nil {
		return "", err
	}
	// Some servers undo the escapes before they resolve dots, and some cut a segment at a semicolon.
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	if !strings.Contains(before, "?") && (len(parts) == 0 || slices.Contains(parts, ".") || slices.Contains(parts, "..")) {
		return "", errors.New("is empty or has . or .. for a part, which would change the path")
	}
	return EscapeURL(text), nil
}

// EscapeURL returns text as it may stand in any part of a URL.
func EscapeURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// pastHost matches a URL up to a place where its host has surely ended.
var pastHost = regexp.MustCompile(`^[a-z]+://[^/?#]+[/?]`)

// FixedHost reports whether no field of t, a URL, can change its host.
func (t Template) FixedHost() bool { return !t.Varies() || pastHost.MatchString(t.Texts[0]) }

// ErrHost is the mistake of a URL whose host is not fixed.
var ErrHost = errors.New("a record may not choose the host; put each {field} of `url:` after the first / of the path")

// Level returns the Escaper for one level of a topic. It percent-encodes the reserved
// characters, the invisible ones and the percent sign.
func Level(reserved string) Escaper {
	return func(_ string, value Value) (string, error) {
		text, err := value.Scalar()
		if err == nil && text == "" {
			err = errors.New("is empty")
		}
		var escaped []byte
		for _, r := range text {
			if unicode.IsPrint(r) && r != '%' && !strings.ContainsRune(reserved, r) {
				escaped = append(escaped, string(r)...)
				continue
			}
			for _, b := range []byte(string(r)) {
				escaped = fmt.Appendf(escaped, "%%%02X", b)
			}
		}
		return string(escaped), err
	}
}

var (
	fileLevel = Level(`/\:*?"<>|`)

	// A dot at either end could make . or .., or hide a file. Windows drops a last dot or space,
	// and takes some names for devices.
	unsafeInName = regexp.MustCompile(`^\.|[. ]$`)
	device       = regexp.MustCompile(`^(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// Path is for the name of one file or folder. The name is the same on every system.
func Path(_ string, value Value) (string, error) {
	text, err := fileLevel("", value)
	encodeFirst := func(text string) string { return fmt.Sprintf("%%%02X%s", text[0], text[1:]) }
	return device.ReplaceAllStringFunc(unsafeInName.ReplaceAllStringFunc(text, encodeFirst), encodeFirst), err
}
