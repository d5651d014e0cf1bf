package topology

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// An Error is a mistake in a topology. It reads "file:line: what; remedy".
type Error struct {
	File    string // empty if the topology is not from a file
	Line    int    // 0 if the mistake is on no line
	Message string

	// For a mistake in a query.
	Column int    // in characters, from 1
	Text   string // the line, which is shown with a caret
}

func (e *Error) Error() string {
	switch {
	case e.Column > 0 && e.File == "":
		return fmt.Sprintf("line %d, column %d: %s\n%s", e.Line, e.Column, e.Message, pointAt(e.Text, e.Column))
	case e.Column > 0:
		return fmt.Sprintf("%s:%d:%d: %s\n%s", e.File, e.Line, e.Column, e.Message, pointAt(e.Text, e.Column))
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Errorf returns an *Error at the line of op, which may be nil.
func (t *Topology) Errorf(op *Operator, format string, args ...any) error {
	err := &Error{File: t.File, Message: fmt.Errorf(format, args...).Error()}
	if op != nil {
		err.Line = op.Line
	}
	return err
}

// A report collects mistakes, so that one attempt shows several.
type report struct {
	file     string
	lines    []string // of the file, while it is parsed
	mistakes []*Error
	ifEmpty  string // the remedy for an empty file that is not a topology

	forms        []Form            // of the registry, while a file is parsed
	certificates map[string]string // that parsing has read, if it is to note them

	fillings map[*yaml.Node]*filling // of the scalars that have had vars filled in
}

const maxMistakes = 20

func (r *report) add(line int, format string, args ...any) {
	if !r.full() {
		r.mistakes = append(r.mistakes, &Error{File: r.file, Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

// at adds a mistake in the setting of op at path.
func (r *report) at(op *Operator, path, format string, args ...any) {
	r.add(cmp.Or(op.lines[path], op.Line), "operator %s: %s", quote(op.Name), fmt.Sprintf(format, args...))
}

func (r *report) failed() bool { return len(r.mistakes) > 0 }

func (r *report) full() bool { return len(r.mistakes) >= maxMistakes }

func (r *report) err() error {
	slices.SortStableFunc(r.mistakes, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(r.mistakes))
	for i, mistake := range r.mistakes {
		errs[i] = mistake
	}
	return errors.Join(errs...)
}

func quote(text string) string { return `"` + record.Excerpt([]byte(text)) + `"` }
