// Faults in a query, and where they are.

package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// An Error is a fault at a place in a query.
type Error struct {
	Line, Column int // from 1
	Message      string

	at int
}

func (e *Error) locate(text string) *Error {
	before := text[:min(e.at, len(text))]
	e.Line = strings.Count(before, "\n") + 1
	e.Column = utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return e
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Catch returns the *Error that f panics with, located in text, or nil. Code
// that walks a tree gives up that way, and so needs no check after each step.
func Catch(text string, f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r.locate(text)
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// Fail gives up, as far as the nearest Catch.
func Fail(at int, format string, args ...any) {
	panic(&Error{at: at, Message: fmt.Sprintf(format, args...)})
}
