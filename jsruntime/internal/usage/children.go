package usage

import "github.com/dop251/goja/ast"

// children returns the parts of a node that may mention a variable, some of which may be nil. It
// returns false for a kind of node that it does not know, such as a class.
func children(node any) (parts []any, known bool) {
	switch n := node.(type) {
	case nil, *ast.Identifier, *ast.BooleanLiteral, *ast.NullLiteral, *ast.NumberLiteral, *ast.StringLiteral, *ast.RegExpLiteral,
		*ast.ThisExpression, *ast.EmptyStatement, *ast.BranchStatement:
	case *ast.ArrayLiteral:
		parts = with(n.Value)
	case *ast.ArrayPattern:
		parts = with(n.Elements, n.Rest)
	case *ast.ArrowFunctionLiteral:
		parts = []any{n.ParameterList, n.Body}
	case *ast.AssignExpression:
		parts = []any{n.Left, n.Right}
	case *ast.AwaitExpression:
		parts = []any{n.Argument}
	case *ast.BinaryExpression:
		parts = []any{n.Left, n.Right}
	case *ast.Binding:
		parts = []any{n.Target, n.Initializer}
	case *ast.BracketExpression:
		parts = []any{n.Left, n.Member}
	case *ast.CallExpression:
		parts = with(n.ArgumentList, n.Callee)
	case *ast.ConditionalExpression:
		parts = []any{n.Test, n.Consequent, n.Alternate}
	case *ast.DotExpression:
		parts = []any{n.Left}
	case *ast.ExpressionBody:
		parts = []any{n.Expression}
	case *ast.FunctionLiteral:
		parts = []any{optional(n.Name), n.ParameterList, n.Body}
	case *ast.NewExpression:
		parts = with(n.ArgumentList, n.Callee)
	case *ast.ObjectLiteral:
		parts = with(n.Value)
	case *ast.ObjectPattern:
		parts = with(n.Properties, n.Rest)
	case *ast.Optional:
		parts = []any{n.Expression}
	case *ast.OptionalChain:
		parts = []any{n.Expression}
	case *ast.ParameterList:
		parts = with(n.List, n.Rest)
	case *ast.PropertyKeyed:
		parts = []any{n.Key, n.Value}
	case *ast.PropertyShort:
		parts = []any{&n.Name, n.Initializer}
	case *ast.SequenceExpression:
		parts = with(n.Sequence)
	case *ast.SpreadElement:
		parts = []any{n.Expression}
	case *ast.TemplateLiteral:
		parts = with(n.Expressions, n.Tag)
	case *ast.UnaryExpression:
		parts = []any{n.Operand}
	default:
		return childrenOfStatement(node)
	}
	return parts, true
}

func childrenOfStatement(node any) (parts []any, known bool) {
	switch n := node.(type) {
	case *ast.BlockStatement:
		parts = with(n.List)
	case *ast.CaseStatement:
		parts = with(n.Consequent, n.Test)
	case *ast.CatchStatement:
		parts = []any{n.Parameter, n.Body}
	case *ast.ExpressionStatement:
		parts = []any{n.Expression}
	case *ast.ForDeclaration:
		parts = []any{n.Target}
	case *ast.ForInStatement:
		parts = []any{n.Into, n.Source, n.Body}
	case *ast.ForLoopInitializerLexicalDecl:
		parts = with(n.LexicalDeclaration.List)
	case *ast.ForOfStatement:
		parts = []any{n.Into, n.Source, n.Body}
	case *ast.ForStatement:
		parts = []any{n.Initializer, n.Test, n.Update, n.Body}
	case *ast.FunctionDeclaration:
		parts = []any{n.Function}
	case *ast.IfStatement:
		parts = []any{n.Test, n.Consequent, n.Alternate}
	case *ast.LexicalDeclaration:
		parts = with(n.List)
	case *ast.ReturnStatement:
		parts = []any{n.Argument}
	case *ast.SwitchStatement:
		parts = with(n.Body, n.Discriminant)
	case *ast.ThrowStatement:
		parts = []any{n.Argument}
	case *ast.TryStatement:
		parts = []any{n.Body, optional(n.Catch), optional(n.Finally)}
	case *ast.VariableStatement:
		parts = with(n.List)
	case *ast.WhileStatement:
		parts = []any{n.Test, n.Body}
	default:
		return nil, false
	}
	return parts, true
}

// with returns a list of nodes, and some more.
func with[T any](list []T, more ...any) []any {
	for _, node := range list {
		more = append(more, node)
	}
	return more
}

// optional makes a nil pointer a nil node.
func optional[T any](node *T) any {
	if node == nil {
		return nil
	}
	return node
}
