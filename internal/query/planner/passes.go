// The passes over a query's steps, once they are built.

package planner

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// passes are in order. Each may change the parts that it is given.
var passes = []func([]Part, Env) []Part{fuse, keepTop, keepOrder, expire}

// keepTop tells an Over how many rows of a key its conditions can pass, so that it holds no others.
func keepTop(parts []Part, _ Env) []Part {
	for _, part := range parts {
		if part.Step == nil || part.Step.Over == nil {
			continue
		}
		over, numbers := part.Step.Over, map[string]string{}
		for _, c := range over.Functions {
			if name := stored(c.Expr).Name; name == "ROW_NUMBER" || name == "RANK" {
				numbers[c.Name] = name
			}
		}
		for i := 0; i < len(part.Step.Where) && len(numbers) == len(over.Functions); i++ {
			field, top := highest(stored(part.Step.Where[i]))
			if numbers[field] != "" && (over.Top == 0 || top < over.Top) {
				over.Top, over.Ties = top, numbers[field] == "RANK"
			}
		}
	}
	return parts
}

// highest returns the field that a condition bounds from above, and its highest number but at least 1.
func highest(e *syntax.Expr) (field string, top int64) {
	if !e.Is("<=") && !e.Is("<") && !e.Is("=") && !e.Is("BETWEEN") || e.Args[0].Kind != syntax.Field || !isNumber(e.Args[len(e.Args)-1]) {
		return "", 0
	}
	top, whole := value.Parse(e.Args[len(e.Args)-1].Name).Whole()
	if !whole {
		return "", 0
	} else if e.Is("<") && top > 0 {
		top--
	}
	return e.Args[0].Name, max(top, 1)
}

// keepOrder gives one partition to the keyed steps before one that goes by arrival.
// Several would each keep the order of their own keys, and no other.
func keepOrder(parts []Part, _ Env) []Part {
	matters := map[string]bool{} // the order of its output
	for i, part := range slices.Backward(parts) {
		if matters[part.Name] && part.Key != "" {
			parts[i].Single = true
		}
		for _, from := range part.From {
			table := part.Step != nil && slices.Contains(part.Step.Tables(), from)
			matters[from] = matters[from] || !table && (matters[part.Name] || goesByArrival(part.Step))
		}
	}
	return parts
}

func goesByArrival(s *step.Step) bool {
	switch {
	case s == nil:
		return false
	case s.Over != nil: // but for DISTINCT, since any one of its rows will do
		return s.Over.Pace == step.EachRow && (s.Over.Functions[0].Name != step.RowField || s.Over.Limit)
	}
	return s.Group != nil && s.Group.Rows > 0
}

// expire gives the query's ttl to the steps that would otherwise never forget a key.
func expire(parts []Part, env Env) []Part {
	for _, part := range parts {
		if part.Step != nil && part.Step.Lingers() {
			part.Step.TTL = env.TTL.Milliseconds()
		}
	}
	return parts
}

// stored returns an expression of a step, or gives up if planning has nested it too deeply.
func stored(text string) *syntax.Expr {
	e, err := syntax.ParseExpr(text)
	if err != nil {
		syntax.Fail(0, "the query nests too deeply once its aliases are written out; split it into several")
	}
	return e
}
