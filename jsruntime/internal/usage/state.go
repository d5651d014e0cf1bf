package usage

import (
	"strings"
	"unicode"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// KeepsState reports whether a function with the given text keeps ctx.state to itself: it only
// tests, replaces, spreads or returns it, and names its fields. No other code then gets hold of it.
func KeepsState(function string) bool {
	parameters, body := parse(function)
	if parameters == nil || len(parameters.List) < 2 {
		return false
	}
	ctx, ok := parameters.List[1].Target.(*ast.Identifier)
	if !ok {
		return false
	}
	s := &stateSurvey{ctx: ctx.Name.String(), aliases: map[string]bool{}}
	for aliases := -1; aliases < len(s.aliases); { // one may be mentioned before it is declared
		aliases, s.known, s.lost = len(s.aliases), map[ast.Node]bool{ctx: true}, false
		if !walk(parameters, true, s.visit) || !walk(body, false, s.visit) {
			return false
		}
	}
	return !s.lost
}

// A stateSurvey is one walk through a function. A parent accounts for the mentions that it may have.
type stateSurvey struct {
	ctx     string          // its name
	aliases map[string]bool // the variables that may hold the state
	known   map[ast.Node]bool
	lost    bool
}

func (s *stateSurvey) visit(node any, nested bool) {
	switch n := node.(type) {
	case *ast.Identifier:
		name := n.Name.String()
		s.lost = s.lost || (name == s.ctx || s.aliases[name]) && !s.known[n] || name == "arguments" || name == "eval"
	case *ast.DotExpression:
		if name := n.Identifier.Name.String(); s.isCtx(n.Left) {
			s.known[plain(n.Left)], s.lost = true, s.lost || name == "state" && !s.known[n]
		} else if s.claim(n.Left) {
			s.lost = s.lost || name == "__proto__" || !isASCII(name)
		}
	case *ast.CallExpression:
		s.call(n.Callee)
	case *ast.TemplateLiteral:
		s.call(n.Tag)
	case *ast.AssignExpression:
		if left, ok := n.Left.(*ast.DotExpression); ok && s.isCtx(left.Left) && !s.known[left] {
			s.lost = true // a method of its own would get ctx
		}
	case *ast.Binding:
		if name, ok := n.Target.(*ast.Identifier); ok && s.claim(n.Initializer) {
			s.aliases[name.Name.String()], s.known[name] = true, true
		} else if _, ok := n.Target.(*ast.ObjectPattern); ok {
			s.claim(n.Initializer)
		}
	case *ast.ReturnStatement:
		if !nested {
			s.claim(n.Argument)
		}
	default:
		for _, operand := range tested(node) {
			s.claim(operand)
		}
	}
}

// tested returns the parts of a node whose values go no further.
func tested(node any) []ast.Expression {
	switch n := node.(type) {
	case *ast.ExpressionStatement:
		return []ast.Expression{n.Expression}
	case *ast.IfStatement:
		return []ast.Expression{n.Test}
	case *ast.ConditionalExpression:
		return []ast.Expression{n.Test}
	case *ast.ObjectLiteral:
		var spread []ast.Expression
		for _, p := range n.Value {
			if p, ok := p.(*ast.SpreadElement); ok {
				spread = append(spread, p.Expression)
			}
		}
		return spread
	case *ast.UnaryExpression:
		if n.Operator == token.NOT || n.Operator == token.TYPEOF {
			return []ast.Expression{n.Operand}
		}
	case *ast.BinaryExpression:
		if n.Operator == token.STRICT_EQUAL || n.Operator == token.STRICT_NOT_EQUAL {
			return []ast.Expression{n.Left, n.Right}
		}
	}
	return nil
}

func (s *stateSurvey) isCtx(e ast.Expression) bool {
	name, ok := plain(e).(*ast.Identifier)
	return ok && name.Name.String() == s.ctx
}

// claim reports whether e may be the state, and takes the mentions that would make it so as accounted for.
func (s *stateSurvey) claim(e ast.Expression) (is bool) {
	e = plain(e)
	switch e := e.(type) {
	case *ast.Identifier:
		is = s.aliases[e.Name.String()]
	case *ast.DotExpression:
		is = s.isCtx(e.Left) && e.Identifier.Name == "state"
	case *ast.AssignExpression:
		if is = s.claim(e.Left); is && (e.Operator == token.ASSIGN || isChoice(e.Operator)) {
			s.claim(e.Right)
		}
	case *ast.BinaryExpression:
		if isChoice(e.Operator) {
			left, right := s.claim(e.Left), s.claim(e.Right)
			is = left || right
		}
	}
	if is {
		s.known[e] = true
	}
	return is
}

// call gives up at a method of the state, which would get it as `this`.
func (s *stateSurvey) call(callee ast.Expression) {
	if method, ok := plain(callee).(*ast.DotExpression); ok && s.claim(method.Left) {
		s.lost = true
	}
}

func isChoice(operator token.Token) bool {
	return operator == token.COALESCE || operator == token.LOGICAL_OR || operator == token.LOGICAL_AND
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
}
