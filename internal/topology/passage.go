package topology

import (
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/width"
)

// A passage is a text in the topology file, such as a query.
type passage struct {
	*yaml.Node
	lines   []string // of the whole file
	filling *filling // nil if it has no vars
}

// locate returns the file's line and column for a line and column of the text.
//
// YAML indents, folds and quotes a text, but keeps the order of its visible
// characters. So those are matched one by one, up to the place.
func (p *passage) locate(line, column int) (int, int) {
	written, offset := p.Value, offsetOf(p.Value, line, column)
	if p.filling != nil {
		written, offset = p.filling.written, p.filling.origin(offset)
	}
	wanted, past := visibleUpTo(written, offset)
	row, col := p.Line, p.Column-1
	switch {
	case p.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		row, col = row+1, 0
	case p.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		col++
	}
	for ; len(wanted) > 0 && row <= len(p.lines); row, col = row+1, 0 {
		for text := []rune(p.lines[row-1]); col < len(text); {
			char, size := p.character(text[col:])
			if char == wanted[0] {
				wanted = wanted[1:]
			}
			if len(wanted) == 0 {
				return row, col + 1 + past*size
			}
			col += size
		}
	}
	return p.Line, max(p.Column, 1)
}

// offsetOf returns where a line and column of text are, or where that line ends.
func offsetOf(text string, line, column int) int {
	row, col := 1, 1
	for offset, char := range text {
		if row == line && (col >= column || char == '\n') {
			return offset
		}
		if col++; char == '\n' {
			row, col = row+1, 1
		}
	}
	return len(text)
}

// visibleUpTo returns the visible characters of text up to and with the one at
// an offset. If none is there, past is 1: the place follows the last of them.
func visibleUpTo(text string, offset int) (visible []rune, past int) {
	for at, char := range text {
		if at <= offset && !unicode.IsSpace(char) {
			if visible = append(visible, char); at == offset {
				return visible, 0
			}
		}
	}
	return visible, 1
}

// character returns the first character that text stands for, and its length there.
func (p *passage) character(text []rune) (char rune, size int) {
	start := string(text[:min(len(text), len(`\U0010FFFF`))])
	switch {
	case p.Style&yaml.SingleQuotedStyle != 0 && strings.HasPrefix(start, "''"):
		return '\'', 2
	case p.Style&yaml.DoubleQuotedStyle != 0 && text[0] == '\\':
		if char, _, rest, err := strconv.UnquoteChar(start, '"'); err == nil {
			return char, len(start) - len(rest)
		}
	}
	return text[0], 1
}

// pointAt shows a line, or the part of a long one that matters, with a caret
// under a column.
func pointAt(line string, column int) string {
	const around = 80
	text := []rune(strings.ReplaceAll(strings.TrimRight(line, "\r"), "\t", " "))
	at := min(column-1, len(text))
	before, after := string(text[:at]), string(text[at:])
	if at > around {
		before = "…" + string(text[at-around:at])
	}
	if len(text)-at > around {
		after = string(text[at:at+around]) + "…"
	}
	before = "  " + strings.TrimLeft(before, " ")
	cells := 0
	for _, char := range before {
		switch kind := width.LookupRune(char).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		case !unicode.Is(unicode.Mn, char):
			cells++
		}
	}
	return before + after + "\n" + strings.Repeat(" ", cells) + "^"
}
