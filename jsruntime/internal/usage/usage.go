// Package usage finds out which fields of its record a function can reach, so that the
// others need not be built, and whether it keeps its state to itself.
//
// It must never be wrong, and may give up. It knows a few ways to use a record, and
// gives up at any other mention of its name, even of another variable that has that name.
package usage

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// A Usage is all that a function does with its first argument.
type Usage struct {
	Fields  []string // that it reads, sets or deletes
	Returns bool     // it may return the record, or an object that the record is spread into
}

// parse returns the parts of a function, or nil if it is not a plain one.
func parse(function string) (parameters *ast.ParameterList, body ast.Node) {
	program, err := parser.ParseFile(nil, "", "("+function+")", 0, parser.WithDisableSourceMaps)
	if err != nil || len(program.Body) != 1 {
		return nil, nil
	}
	if statement, ok := program.Body[0].(*ast.ExpressionStatement); ok {
		switch f := statement.Expression.(type) {
		case *ast.FunctionLiteral:
			if !f.Generator {
				parameters, body = f.ParameterList, f.Body
			}
		case *ast.ArrowFunctionLiteral:
			parameters, body = f.ParameterList, f.Body
		}
	}
	return parameters, body
}

// Of returns the usage by a function with the given text, or false if it cannot be told.
func Of(function string) (Usage, bool) {
	parameters, body := parse(function)
	if parameters == nil || len(parameters.List) == 0 {
		return Usage{}, false
	}

	s := &survey{known: map[*ast.Identifier]bool{}}
	if name, ok := parameters.List[0].Target.(*ast.Identifier); ok {
		s.record, s.known[name] = name.Name.String(), true
	} else {
		s.destructure(parameters.List[0].Target)
	}
	known := walk(parameters, true, s.visit) && walk(body, false, s.visit)
	return s.Usage, known && !s.lost
}

// A survey is one walk through a function.
type survey struct {
	Usage
	record string                   // its name
	known  map[*ast.Identifier]bool // the mentions of it that are accounted for
	lost   bool
}

// walk visits a node, and then its children. In a nested function, a return is not ours.
// It reports whether it knew every kind of node.
func walk(node any, nested bool, visit func(node any, nested bool)) bool {
	visit(node, nested)
	switch node.(type) {
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		nested = true
	}
	parts, known := children(node)
	return known && !slices.ContainsFunc(parts, func(part any) bool { return !walk(part, nested, visit) })
}

func (s *survey) visit(node any, nested bool) {
	switch n := node.(type) {
	case *ast.Identifier:
		s.lost = s.lost || n.Name.String() == s.record && !s.known[n] || n.Name == "arguments" || n.Name == "eval"
	case *ast.DotExpression:
		s.access(n)
		s.lost = s.lost || n.Identifier.Name == "prototype" // it might give every object a getter
	case *ast.BracketExpression:
		s.access(n)
	case *ast.CallExpression:
		s.call(n.Callee)
	case *ast.TemplateLiteral:
		s.call(n.Tag)
	case *ast.Binding:
		if _, is := n.Target.(*ast.ObjectPattern); is && s.claim(n.Initializer) {
			s.destructure(n.Target)
		}
	case *ast.ReturnStatement:
		if !nested {
			s.result(n.Argument)
		}
	case *ast.ExpressionBody:
		if !nested {
			s.result(n.Expression)
		}
	}
}

// plain returns e without the marks of optional chaining.
func plain(e ast.Expression) ast.Expression {
	switch e := e.(type) {
	case *ast.Optional:
		return plain(e.Expression)
	case *ast.OptionalChain:
		return plain(e.Expression)
	}
	return e
}

// claim reports whether e is the record, and then takes that mention as accounted for.
func (s *survey) claim(e ast.Expression) bool {
	name, ok := plain(e).(*ast.Identifier)
	if ok = ok && name.Name.String() == s.record; ok {
		s.known[name] = true
	}
	return ok
}

// access reports whether e is a field of the record.
func (s *survey) access(e ast.Expression) bool {
	switch e := e.(type) {
	case *ast.DotExpression:
		if s.claim(e.Left) {
			s.field(e.Identifier.Name.String())
			return true
		}
	case *ast.BracketExpression:
		if s.claim(e.Left) {
			s.key(e.Member)
			return true
		}
	}
	return false
}

// call gives up at a method of the record, which would get all of it as `this`.
func (s *survey) call(callee ast.Expression) { s.lost = s.access(plain(callee)) || s.lost }

func (s *survey) field(name string) {
	if !slices.Contains(s.Fields, name) {
		s.Fields = append(s.Fields, name)
	}
	s.lost = s.lost || name == "toJSON" || name == "then" // these are called for it
}

func (s *survey) key(e ast.Expression) {
	if name, ok := e.(*ast.StringLiteral); ok {
		s.field(name.Value.String())
	} else {
		s.lost = true
	}
}

func (s *survey) property(p ast.Property) {
	switch p := p.(type) {
	case *ast.PropertyShort:
		s.field(p.Name.Name.String())
	case *ast.PropertyKeyed:
		s.key(p.Key)
		s.lost = s.lost || p.Kind != ast.PropertyKindValue
	case *ast.SpreadElement: // of another object, it might replace any field
		s.lost = !s.claim(p.Expression) || s.lost
	}
}

func (s *survey) destructure(target ast.BindingTarget) {
	pattern, ok := target.(*ast.ObjectPattern)
	if s.lost = s.lost || !ok || pattern.Rest != nil; ok {
		for _, p := range pattern.Properties {
			s.property(p)
		}
	}
}

// result looks at an expression whose value is returned.
func (s *survey) result(e ast.Expression) {
	switch e := e.(type) {
	case *ast.ConditionalExpression:
		s.result(e.Consequent)
		s.result(e.Alternate)
	case *ast.BinaryExpression:
		if isChoice(e.Operator) {
			s.result(e.Right)
		}
	case *ast.ObjectLiteral:
		spreadsRecord := func(p ast.Property) bool {
			spread, ok := p.(*ast.SpreadElement)
			return ok && s.claim(spread.Expression)
		}
		if slices.ContainsFunc(e.Value, spreadsRecord) {
			s.Returns = true
			for _, p := range e.Value {
				s.property(p)
			}
		}
	default:
		s.Returns = s.claim(e) || s.Returns
	}
}
