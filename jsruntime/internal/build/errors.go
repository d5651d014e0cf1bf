package build

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/bundle"
)

// maxErrors is how many of esbuild's errors are reported, one a line.
const maxErrors = 5

// start is the position for an error that concerns the script as a whole.
func (in Input) start() string { return fmt.Sprintf("%s:%d:1", in.Path, max(in.Line, 1)) }

// beside turns a position relative to the script's folder into one relative to
// wherever in.Path is.
func (in Input) beside(position string) string {
	return filepath.Join(filepath.Dir(in.Path), position)
}

func (in Input) explain(messages []api.Message) error {
	var errs []error
	for _, m := range messages[:min(len(messages), maxErrors)] {
		where := in.start()
		if at := m.Location; at != nil {
			where = fmt.Sprintf("%s:%d:%d", in.beside(at.File), at.Line, at.Column+1)
		}
		errs = append(errs, fmt.Errorf("%s: %s", where, advise(m)))
	}
	return errors.Join(errs...)
}

// advise words a message for someone who has never heard of esbuild's options.
func advise(m api.Message) string {
	if strings.HasPrefix(m.Text, "Top-level await") {
		return "await is not available at the top level of a script; move it into an exported async function"
	}
	module, unresolved := strings.CutPrefix(m.Text, "Could not resolve ")
	switch {
	case !unresolved:
		return m.Text + "; correct the script there"
	case strings.HasPrefix(module, `"node:`) || len(m.Notes) > 0 && strings.Contains(m.Notes[0].Text, "built into node"):
		return module + " is one of Node's own modules, and scripts have no file, network or process access; use a connector, or a package that works in browsers"
	case strings.HasPrefix(module, `".`) || strings.HasPrefix(module, `"/`):
		return "cannot find " + module + "; check the path, which is relative to the importing file"
	}
	return "cannot find the package " + module + "; install it with npm in the script's folder"
}

// explainCompile reports code that esbuild accepts and goja does not.
func (in Input) explainCompile(script *bundle.Script, err error) error {
	var at file.Position
	what := err.Error()
	if list, ok := errors.AsType[parser.ErrorList](err); ok && len(list) > 0 {
		at, what = list[0].File.Position(list[0].Offset), list[0].Message
	} else if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && syntax.File != nil {
		at, what = syntax.File.Position(syntax.Offset), syntax.Message
	}
	where := in.start()
	if position := script.Locate(at.Line, at.Column); position != "" {
		where = in.beside(position)
	}
	return fmt.Errorf("%s: the script engine cannot compile this: %s; write it another way", where, what)
}
