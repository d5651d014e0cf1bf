package usage

import (
	"strings"
	"testing"
)

// By a function's text: its fields, then + if it returns the record; or ? if that cannot be told.
var usages = map[string]string{
	`function (r) { if (r.a <= 0) return; r.b = r.a / r["c d"]; delete r.e; return r }`:                                     "a,b,c d,e+",
	`async (r, ctx) => { ctx.state = r?.a.r.trim() + 1n; await 0 }`:                                                         "a",
	`({a, b: c, d = 1, e: {f}}) => a`:                                                                                       "a,b,d,e",
	`r => { const {a, b: [c]} = r; var x = [1].map(() => r.d); return {a, x} }`:                                             "a,b,d",
	`r => r.a ? {x: 1, ...r, y} : r.b && r`:                                                                                 "x,y,a,b+",
	`r => { for (let i = 0; i < r.a; i++) for (const x of r.b) try { switch (x) { default: new F([, r.c]) } } finally {} }`: "a,b,c",
	`r => 1`: "",

	`r => f(r)`: "?", `r => r.f()`: "?", `r => r?.f?.()`: "?", `r => (r?.f)()`: "?", "r => r.f`x`": "?", `r => r["f"]()`: "?",
	`r => r[k]`: "?", `r => r[0]`: "?", `r => [r]`: "?", `r => ({r})`: "?", `r => ({a: r})`: "?", "r => `${r}`": "?",
	`r => ({a: {...r}})`: "?", `r => ({...r, ...s})`: "?", `r => ({...s, ...r})`: "?", `r => ({...r, [k]: 1})`: "?",
	`r => ({...r, get a() { return this }})`: "?", `r => ({...r, toJSON: f})`: "?", `r => { r.then = f; return r }`: "?",
	`r => () => r`: "?", `r => { (function () { return r })() }`: "?", `r => { class A { a = () => r } }`: "?",
	`r => { const s = r }`: "?", `r => { r = 1 }`: "?", `r => { for (k in r); }`: "?", `r => "a" in r`: "?", `r => r || 1`: "?",
	`r => { const {a, ...rest} = r }`: "?", `({...rest}) => 1`: "?", `({[k]: a}) => 1`: "?", `([a]) => 1`: "?",
	`(r, c, s = r) => 1`: "?", `function (r) { return arguments[0] }`: "?", `({a}) => eval("1")`: "?", `(...all) => 1`: "?",
	`function () { return arguments[0] }`: "?", `function* (r) { return r }`: "?", `function f() { [native code] }`: "?",
	`r => { { let r = 1; } }`: "?", `r => { throw r }`: "?", `r => { Object.prototype.toJSON = f; return r }`: "?",
	`r => { try {} catch (r) {} }`: "?", `class { constructor(r) {} }`: "?",
}

func TestUsages(t *testing.T) {
	for function, want := range usages {
		got := "?"
		if u, ok := Of(function); ok {
			if got = strings.Join(u.Fields, ","); u.Returns {
				got += "+"
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}

func TestKeepsState(t *testing.T) {
	for body, want := range map[string]bool{
		`ctx.state ??= {n: 0}; ctx.state.n++; ctx.state.all.push(r); delete ctx.state.x`:         true,
		`const s = (ctx.state ??= {n: 0}); s.n += r.v; ctx.emit({key: ctx.key, ...s}); return s`: true,
		`if (!ctx.state) ctx.state = {}; let s = ctx.state || {}; const {a} = s; ctx.state = s`:  true,
		`return ctx.state === undefined ? 0 : ctx.state?.n`:                                      true,

		`Object.freeze(ctx.state)`: false, `f(ctx)`: false, `ctx.state[r.k] = 1`: false, `ctx["state"].n = 1`: false, `ctx.state.f()`: false,
		`const {state} = ctx`: false, `last = ctx.state`: false, `const s = ctx.state; f(s)`: false, `const f = () => g(s); var s = ctx.state`: false,
		`const s = ctx.state, u = s; return [u]`: false, `f(() => { return ctx.state })`: false, `ctx.state.me = ctx.state`: false, `f(ctx.state ??= {})`: false,
		`ctx.state.__proto__ = null`: false, `ctx.state.é = 1`: false, `ctx.f = f; ctx.f()`: false, `f(arguments)`: false, `class A {}`: false,
	} {
		if got := KeepsState("function (r, ctx) { " + body + " }"); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}

func FuzzOf(f *testing.F) {
	for function := range usages {
		f.Add(function)
	}
	f.Fuzz(func(t *testing.T, function string) {
		if KeepsState("function (r, ctx) { leak(ctx.state); return ("+function+") }") && !strings.Contains(function, "/") {
			t.Errorf("a leak of the state is missed beside %s", function)
		}
		u, ok := Of(function)
		if _, still := Of("function (r) { leak(r); return (" + function + ") }"); still && !strings.Contains(function, "/") {
			t.Errorf("a leak is missed beside %s, which has %v, %v", function, u, ok)
		}
	})
}
