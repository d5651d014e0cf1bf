// Functions of regular expressions.

package expr

import (
	"regexp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

func regexpOf(call *syntax.Expr, flags string) *regexp.Regexp {
	re, err := regexp.Compile(flags + constantText(call, 1, "a regular expression"))
	if err != nil {
		syntax.Fail(call.Args[1].At, "%v", err)
	}
	return re
}

func regexpLike(call *syntax.Expr) body {
	re := regexpOf(call, "")
	return strict(func(r *Row, args []value.Value) value.Value { return value.OfBool(re.MatchString(r.text(args[0]))) })
}

// groupOf returns the group that a call asks for: by default the first, or the whole match if there is none.
func groupOf(call *syntax.Expr, re *regexp.Regexp) int {
	if len(call.Args) < 3 {
		return min(1, re.NumSubexp())
	} else if e := call.Args[2]; e.Kind == syntax.Literal {
		if n, ok := constant(e).Whole(); ok && 0 <= n && n <= int64(re.NumSubexp()) {
			return int(n)
		}
	}
	syntax.Fail(call.Args[2].At, "%s expects the number of a group here, from 0 to %d", call.Name, re.NumSubexp())
	return 0
}

func regexpExtract(call *syntax.Expr) body {
	re := regexpOf(call, "")
	group := groupOf(call, re)
	return strict(func(r *Row, args []value.Value) value.Value {
		if match := re.FindStringSubmatch(r.text(args[0])); match != nil {
			return value.OfText(match[group])
		}
		return null
	})
}

func regexpExtractAll(call *syntax.Expr) body {
	re := regexpOf(call, "")
	group := groupOf(call, re)
	return strict(func(r *Row, args []value.Value) value.Value {
		var found []string
		for _, match := range re.FindAllStringSubmatch(r.text(args[0]), -1) {
			found = append(found, match[group])
		}
		return r.texts(found)
	})
}

// regexpReplace replaces the first match, or with the option g all of them.
func regexpReplace(call *syntax.Expr) body {
	matches, flags := 1, ""
	if len(call.Args) == 4 {
		options := constantText(call, 3, "options such as 'g'")
		if strings.Trim(options, "gi") != "" {
			syntax.Fail(call.Args[3].At, "the options are g, for every match, and i, for any letter case")
		}
		if strings.Contains(options, "g") {
			matches = -1
		}
		if strings.Contains(options, "i") {
			flags = "(?i)"
		}
	}
	re := regexpOf(call, flags)
	return strict(func(r *Row, args []value.Value) value.Value {
		text, with := r.text(args[0]), r.text(args[2])
		start, done := len(r.scratch), 0
		for _, match := range re.FindAllStringSubmatchIndex(text, matches) {
			r.scratch, done = append(r.scratch, text[done:match[0]]...), match[1]
			if !r.expand(with, text, match) {
				return null
			}
		}
		r.scratch = append(r.scratch, text[done:]...)
		return value.OfText(r.since(start))
	})
}

// expand appends a replacement, in which \1 is a group of the match and \\ a backslash.
func (r *Row) expand(with, text string, match []int) bool {
	for with != "" {
		part, n := with[:1], 1
		if len(with) > 1 && with[0] == '\\' {
			if group := int(with[1] - '0'); with[1] == '\\' {
				n = 2
			} else if group <= 9 && 2*group < len(match) {
				part, n = text[max(match[2*group], 0):max(match[2*group+1], 0)], 2
			}
		}
		if !r.room(len(part)) {
			return false
		}
		r.scratch, with = append(r.scratch, part...), with[n:]
	}
	return true
}
