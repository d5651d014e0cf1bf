// Tokens are read on demand, since what a dash means depends on where it is.

package syntax

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

type tokenKind uint8

const (
	end    tokenKind = iota
	word             // a keyword or a name
	quoted           // "a name"
	text             // 'a string'
	number
	symbol
)

type token struct {
	kind    tokenKind
	text    string // without quotes
	key     string // a word in capitals, or a symbol
	at, end int
}

var (
	numberPattern = regexp.MustCompile(`^0[xX][[:xdigit:]]{1,16}|^(\d+(\.\d+)?|\.\d+)([eE][+-]?\d+)?`)
	pairs         = []string{"<=", ">=", "<>", "!=", "==", "||", "::", "<<", ">>"}
)

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// lex returns the first token at or after an offset.
func lex(source string, at int) token {
	at = skipBlank(source, at)
	rest := source[at:]
	first, size := utf8.DecodeRuneInString(rest)
	cut := func(kind tokenKind, n int) token {
		return token{kind: kind, text: rest[:n], key: strings.ToUpper(rest[:n]), at: at, end: at + n}
	}
	switch {
	case rest == "":
		return cut(end, 0)
	case first == '\'':
		return lexQuoted(source, at, text)
	case first == '"' || first == '`':
		return lexQuoted(source, at, quoted)
	case rest[0]-'0' <= 9 || first == '.' && len(rest) > 1 && rest[1]-'0' <= 9:
		return cut(number, len(numberPattern.FindString(rest)))
	case inWord(first):
		return cut(word, len(rest)-len(strings.TrimLeftFunc(rest, inWord)))
	case slices.Contains(pairs, rest[:min(2, len(rest))]):
		return cut(symbol, 2)
	}
	return cut(symbol, size)
}

func skipBlank(source string, at int) int {
	for {
		rest := strings.TrimLeftFunc(source[at:], func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		at = len(source) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			var closed bool
			if _, rest, closed = strings.Cut(rest[2:], "*/"); !closed {
				Fail(at, "expected */ to close this comment")
			}
		default:
			return at
		}
		at = len(source) - len(rest)
	}
}

// lexQuoted reads up to the closing quote. A quote inside is written twice.
func lexQuoted(source string, at int, kind tokenKind) token {
	quote := source[at : at+1]
	for i := at + 1; ; i++ {
		n := strings.Index(source[i:], quote)
		if n < 0 {
			Fail(at, "expected a closing %s for the one here", quote)
		}
		if i += n + 1; !strings.HasPrefix(source[i:], quote) {
			return token{kind: kind, text: strings.ReplaceAll(source[at+1:i-1], quote+quote, quote), at: at, end: i}
		}
	}
}

// A parser stands at one token of a text.
type parser struct {
	source   string
	token    token
	last     token             // the one before
	bare     token             // the latest alias that had no AS, and so may be a misspelled keyword
	dashed   []string          // the names of streams that hold a dash or start with a digit
	named    map[string]*Query // by WITH
	windows  *namedWindows
	depth    int
	maxDepth int
}

func (p *parser) next() token {
	p.last, p.token = p.token, lex(p.source, p.token.end)
	return p.last
}

// skipTo goes on from an offset.
func (p *parser) skipTo(offset int) {
	p.token.end = offset
	p.next()
}

func (p *parser) peek() token { return lex(p.source, p.token.end) }

func (p *parser) at(keys ...string) bool { return slices.Contains(keys, p.token.key) }

func (p *parser) take(keys ...string) bool {
	found := p.at(keys...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) need(key string) {
	if p.take(key) {
		return
	} else if !inWord(rune(key[0])) {
		key = `"` + key + `"`
	}
	p.expected(key)
}

func (p *parser) expected(what string) {
	if p.token.kind == end {
		Fail(p.last.end, "expected %s but the query ends", what)
	}
	found := record.Excerpt([]byte(p.source[p.token.at:p.token.end]))
	if p.token.kind != quoted && p.token.kind != text {
		found = `"` + found + `"`
	}
	Fail(p.token.at, "expected %s but found %s", what, found)
}

func (p *parser) name(what string) string {
	if p.token.kind != word && p.token.kind != quoted {
		p.expected(what)
	}
	return p.next().text
}

func words(list string) map[string]bool {
	set := map[string]bool{}
	for _, w := range strings.Fields(list) {
		set[w] = true
	}
	return set
}
