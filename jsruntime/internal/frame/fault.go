package frame

import (
	"fmt"
	"time"
)

// NoCall stands for the index of a call when none can be named.
const NoCall = -1

// StackOverflow is the cause of a Fault that recursed too deeply.
const StackOverflow = "stack overflow in the script; look for recursion without end"

// OutOfMemory is the cause of a Fault in a worker that may use so many bytes.
func OutOfMemory(limit int64) string {
	return fmt.Sprintf("the script ran out of memory; a worker here may use %d MB, module variables included", limit>>20)
}

// TimedOut is the cause of a Fault that took too long.
func TimedOut(timeout time.Duration) string {
	return "the script ran past its timeout of " + timeout.String() + "; look for an endless loop, or raise `timeout:`"
}

// Fault says what a script did that it cannot go on after.
type Fault struct {
	Call  int    // index in the Job, or NoCall
	Cause string // what happened, and what to do about it
	Where string // file:line:column, or empty
}

// What a script was doing, where no call can be named.
const (
	InModule = "while loading"
	InSource = "as a source"
)

// Explain is the message for a fault of operator during something, such as "on
// record 7".
func (m *Fault) Explain(operator, during string) string {
	text := "operator " + operator + ": "
	if m.Where != "" {
		text += m.Where + ": "
	}
	return text + m.Cause + " (" + during + ")"
}
