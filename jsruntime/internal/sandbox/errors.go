package sandbox

import (
	"errors"
	"strings"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/bundle"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// maxCause bounds the text of what a script threw, in bytes.
const maxCause = 1 << 10

// IsFatal reports whether err tore through the script without running its
// catch and finally blocks, after which its variables cannot be trusted.
func IsFatal(err error) bool {
	_, overflow := errors.AsType[*goja.StackOverflowError](err)
	return overflow || errors.Is(err, errInterrupted)
}

// Describe says what err is, and where in the user's source it arose if that is
// known. It may run the script's getters.
func (s *Sandbox) Describe(err error) (cause, where string) {
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return frame.StackOverflow, s.locate(overflow.Stack())
	}
	if interrupt, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return errInterrupted.Error(), s.locate(interrupt.Stack())
	}
	if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		cause = "the script threw a value that cannot be shown"
		_ = s.Guard(func() { // on failure, the cause above stands
			if v := thrown.Value(); isError(v) {
				cause = v.String()
			} else {
				cause = "the script threw " + s.show(v)
			}
		})
		return Clip(cause, maxCause), s.locate(thrown.Stack())
	}
	return err.Error(), ""
}

// Definition returns where in the user's source a function is, or "".
func (s *Sandbox) Definition(function goja.Value) string { return s.script.Find(s.Text(function)) }

// Text returns the source of a function.
func (s *Sandbox) Text(function goja.Value) string {
	text, err := s.text(function)
	if err != nil {
		return ""
	}
	return text.String()
}

// locate prefers the innermost frame that the user wrote to one in a package.
func (s *Sandbox) locate(stack []goja.StackFrame) string {
	var inPackage string
	for _, f := range stack {
		if f.SrcName() != bundle.Name {
			continue
		}
		at := f.Position()
		switch where := s.script.Locate(at.Line, at.Column); {
		case where != "" && !strings.Contains(where, "node_modules/"):
			return where
		case inPackage == "":
			inPackage = where
		}
	}
	return inPackage
}

// exception returns v as if it had been thrown. An Error brings the stack that
// it was made on.
func (s *Sandbox) exception(v goja.Value) *goja.Exception {
	return s.VM.Try(func() { panic(v) })
}

func isError(v goja.Value) bool {
	o, ok := v.(*goja.Object)
	return ok && o.ClassName() == "Error"
}

// Clip shortens text to about limit bytes, and shows that it did.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
