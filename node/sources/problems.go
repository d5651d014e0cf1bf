package sources

import (
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// position is how the bundler begins each error. Its columns are in bytes.
var position = regexp.MustCompile(`^(.+?):(\d+):(\d+): (.*)`)

// remedies replaces advice that holds only at the command line.
var remedies = strings.NewReplacer("install it with npm in the script's folder",
	"the console has only the parts of packages that a deploy from the command line has imported, and none that was installed as a link")

// Problems takes apart an error from loading or bundling c. The topology is nil if it did not load.
func (c Copy) Problems(err error, t *topology.Topology) (problems []api.Problem) {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case nil:
		return nil
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			problems = append(problems, c.Problems(part, t)...)
		}
		return problems
	case *topology.Error:
		return []api.Problem{{File: path.Base(c.Main), Line: err.Line, Column: err.Column, Message: c.reword(err.Message)}}
	}
	match := position.FindStringSubmatch(err.Error())
	if match == nil {
		return []api.Problem{{File: path.Base(c.Main), Message: c.reword(err.Error())}}
	}
	name := filepath.ToSlash(strings.TrimPrefix(match[1], c.Root+string(filepath.Separator)))
	line, _ := strconv.Atoi(match[2])
	column, _ := strconv.Atoi(match[3])
	text := lineOf(string(c.files[name]), line)
	if name == c.Main && t != nil {
		column += indentation(t, line, text)
	}
	column = utf8.RuneCountInString(text[:max(0, min(column-1, len(text)))]) + 1
	return []api.Problem{{File: c.relative(name), Line: line, Column: column, Message: c.reword(match[4])}}
}

// reword keeps the temporary folder out of a message.
func (c Copy) reword(message string) string {
	message = strings.ReplaceAll(message, c.Path(path.Dir(c.Main))+string(filepath.Separator), "")
	return remedies.Replace(strings.ReplaceAll(message, c.Root, ""))
}

// lineOf returns a line of text, counted from 1, or nothing.
func lineOf(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}

// indentation says where inline code begins on a line of the topology file, which the bundler does not know.
func indentation(t *topology.Topology, number int, line string) int {
	for _, op := range t.Operators {
		if op.Script != nil {
			if code := lineOf(op.Script.Code, number-op.Script.Line+1); code != "" {
				return max(strings.LastIndex(line, code), 0)
			}
		}
	}
	return 0
}
