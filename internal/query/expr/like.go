// LIKE and ILIKE.

package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A pattern is runes, among which these stand for % and _.
type pattern []rune

const (
	anyRun rune = -1 - iota
	anyOne
	noEscape
)

func (r *Row) like(e *syntax.Expr) Func {
	escape, fold := noEscape, e.Name == "ILIKE"
	if len(e.Args) == 3 {
		text, _ := e.Args[2].Text()
		if utf8.RuneCountInString(text) != 1 {
			syntax.Fail(e.Args[2].At, "expected one character in single quotes after ESCAPE")
		}
		escape, _ = utf8.DecodeRuneInString(text)
	}
	var source string // of p, which is nearly always the same
	var p pattern
	return r.apply(strict(func(r *Row, args []value.Value) value.Value {
		if text := r.text(args[1]); text != source {
			source, p = strings.Clone(text), p[:0].parse(text, escape, fold)
		}
		return value.OfBool(p.matches(r.text(args[0]), fold))
	}), r.All(e.Args[:2]))
}

func (p pattern) parse(text string, escape rune, fold bool) pattern {
	escaped := false
	for _, c := range text {
		switch {
		case !escaped && c == escape:
			escaped = true
			continue
		case !escaped && c == '%':
			c = anyRun
		case !escaped && c == '_':
			c = anyOne
		case fold:
			c = unicode.ToLower(c)
		}
		p, escaped = append(p, c), false
	}
	return p
}

// matches only ever goes back to the latest %, so it takes no more steps than
// the product of the two lengths.
func (p pattern) matches(text string, fold bool) bool {
	i, retry, retryText := 0, -1, ""
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		if fold {
			c = unicode.ToLower(c)
		}
		switch {
		case i < len(p) && p[i] == anyRun:
			if i++; i == len(p) {
				return true
			}
			retry, retryText = i, text
		case i < len(p) && (p[i] == c || p[i] == anyOne):
			i, text = i+1, text[size:]
		case retry < 0:
			return false
		default:
			_, size = utf8.DecodeRuneInString(retryText)
			retryText = retryText[size:]
			i, text = retry, retryText
		}
	}
	for i < len(p) && p[i] == anyRun {
		i++
	}
	return i == len(p)
}
