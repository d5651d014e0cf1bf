// User-defined functions, which a script calls between two steps.

package planner

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

func isUserCall(e *syntax.Expr) bool { return e.Kind == syntax.UserCall }

// call returns a flow that has the result of every user's function in all, and
// whatever f has of wanted. Calls within calls take a script for each level.
func (p *planner) call(f *flow, all, wanted exprs) *flow {
	for {
		var calls set
		for _, e := range all {
			f.ready(e, &calls)
		}
		if len(calls.list) == 0 {
			return f
		}
		f = p.script(f, calls, wanted)
	}
}

// ready adds the calls in e that wait for no other, and reports whether e has any to make.
func (f *flow) ready(e *syntax.Expr, calls *set) (waits bool) {
	if e.Find(isUserCall) == nil || f.find(e) != nil {
		return false
	}
	for _, arg := range e.Args {
		waits = f.ready(arg, calls) || waits
	}
	if isUserCall(e) && !waits {
		calls.add(e)
	}
	return waits || isUserCall(e)
}

func (p *planner) script(f *flow, calls set, wanted exprs) *flow {
	after := scope{}.with(texts(calls.list)...)
	// What only passes through the script does so as text, and so keeps its bytes.
	for _, e := range f.holdings(wanted, calls) {
		name := e.String()
		f.Step.Select = append(f.Step.Select, step.Column{Name: name, Expr: f.bind(syntax.NewCall("TO_JSON", e))})
		after[name] = syntax.NewCall("FROM_JSON", syntax.NewField(name))
	}
	var arguments exprs
	for _, call := range calls.list {
		arguments = append(arguments, syntax.NewCall("JSON_ARRAY", call.Args...))
	}
	f.Step.Select = append(f.Step.Select, step.Column{Name: step.Arguments, Expr: f.bind(syntax.NewCall("JSON_ARRAY", arguments...))})
	script := p.add(Part{Name: "call", From: []string{p.add(f.Part)}, Script: func(module string) string {
		var entries []string
		for _, call := range calls.list {
			entries = append(entries, fmt.Sprintf("[%s, functions[%s]]", quote(call.String()), quote(call.Name)))
		}
		return fmt.Sprintf(scriptSource, quote(module), strings.Join(entries, ", "))
	}})
	return newFlow("called", after, script)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}

const scriptSource = `import * as functions from %s;

const calls = [%s];

export default function ({ $arguments, ...row }) {
  const fill = (results) => {
    results.forEach((result, i) => { row[calls[i][0]] = result; });
    return row;
  };
  const results = calls.map(([, call], i) => call(...$arguments[i]));
  return results.some((result) => result instanceof Promise) ? Promise.all(results).then(fill) : fill(results);
}
`
