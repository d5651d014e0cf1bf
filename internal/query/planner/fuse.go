// Fusing: the step that reads a subquery is done by the last step of that subquery, if
// it has no other reader. That spares the rows a hop, and the fields that nothing reads.

package planner

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// maxFused is the longest text that fusing makes of an expression.
const maxFused = 2048

func fuse(parts []Part, _ Env) []Part {
	for i := 0; i < len(parts); i++ {
		reader := parts[i]
		if reader.Step == nil || reader.Step.Keyed() || len(reader.From) != 1 || reader.Step.Unnest != nil {
			continue
		}
		at := slices.IndexFunc(parts, func(p Part) bool { return p.Name == reader.From[0] })
		shared := slices.ContainsFunc(parts, func(p Part) bool { return p.Name != reader.Name && slices.Contains(p.From, reader.From[0]) })
		if at < 0 || shared || parts[at].Step == nil || !absorb(parts[at].Step, reader.Step) {
			continue
		}
		parts = slices.Delete(parts, i, i+1)
		i--
		redirect(parts, reader.Name, reader.From[0])
	}
	return parts
}

// redirect makes the parts that read one read another.
func redirect(parts []Part, old, name string) {
	for _, p := range parts {
		if at := slices.Index(p.From, old); at >= 0 {
			p.From[at] = name
		}
		for i := 0; p.Step != nil && p.Step.Join != nil && i < len(p.Step.Join.Inputs); i++ {
			if in := &p.Step.Join.Inputs[i]; in.From == old {
				in.From = name
			}
		}
	}
}

// absorb gives s the work of its reader, and reports whether that was all of it. It may take just its conditions.
func absorb(s, reader *step.Step) bool {
	u := &substitution{s: s, ok: true}
	where := u.all(reader.Where)
	if !u.ok {
		return false
	}
	s.Where, reader.Where = append(s.Where, where...), nil

	fused := *s
	fused.Verify = u.all(reader.Verify)
	if shuffle := reader.Shuffle; shuffle != nil {
		if s.Keyed() && (shuffle.Seed || shuffle.Cause) || s.Join != nil && shuffle.Join || s.Unnest != nil && shuffle.Cause {
			return false // they would mean something else there
		}
		fused.Shuffle = new(*shuffle)
		fused.Shuffle.Key, fused.Shuffle.ID, fused.Shuffle.Current = u.all(shuffle.Key), u.all(shuffle.ID), u.all(shuffle.Current)
		if shuffle.Rank != "" {
			fused.Shuffle.Rank = u.one(shuffle.Rank)
		}
	}
	if passesOn := len(reader.Select) == 1 && reader.Select[0].Spread && reader.Select[0].Expr == "$"; !passesOn {
		fused.Select = slices.Clone(reader.Select)
		for i := range fused.Select {
			fused.Select[i].Expr = u.one(fused.Select[i].Expr)
		}
	}
	if u.ok {
		*s = fused
	}
	return u.ok
}

// A substitution puts in place of a field what a step computes it from.
type substitution struct {
	s  *step.Step
	ok bool // so far
}

func (u *substitution) all(texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, u.one(text))
	}
	return all
}

func (u *substitution) one(text string) string {
	if !u.ok || len(text) > maxFused {
		u.ok = false
		return ""
	}
	text = stored(text).Rewrite(u.source).String()
	_, err := syntax.ParseExpr(text)
	u.ok = u.ok && err == nil && len(text) <= maxFused
	return text
}

// source returns what e is in the row of the step, or nil if only its parts are something else.
func (u *substitution) source(e *syntax.Expr) *syntax.Expr {
	var spread *syntax.Expr
	columns, spreads := u.s.Select, 0
	for _, c := range columns {
		if c.Spread {
			spread, spreads = stored(c.Expr), spreads+1
		}
	}
	named := func(name string) int {
		return slices.IndexFunc(columns, func(c step.Column) bool { return !c.Spread && c.Name == name })
	}
	same := spreads == 1 && spread.Kind == syntax.Record // the step's own record
	switch path := e.Path(); {
	case e.Kind == syntax.Field && named(e.Name) >= 0 && len(columns[named(e.Name)].Expr) <= maxFused:
		return stored(columns[named(e.Name)].Expr)
	case e.Kind == syntax.Field && named(e.Name) >= 0:
	case e.Kind == syntax.Member && path != nil && slices.ContainsFunc(columns, func(c step.Column) bool { return isDotted(c.Name) }):
	case path != nil && named(path[0]) >= 0 || !e.OfStream() && path == nil:
		return nil
	case path != nil && same, e.Kind == syntax.Record && same && len(columns) == 1, e.Kind == syntax.Call && !u.s.Keyed():
		return e
	case e.Kind == syntax.Field && spreads == 1 && spread.IsPath():
		return &syntax.Expr{Kind: syntax.Index, Args: exprs{spread, syntax.NewText(e.Name)}}
	}
	u.ok = false
	return e
}

// isDotted reports whether a.b could be the name of a field itself.
func isDotted(name string) bool { return slices.Contains([]byte(name), '.') }
