package jsonjs

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

var seedFlag = flag.Uint64("seed", 1, "of the generated texts; 0 for a new one")

var texts = []string{
	`{"b":1,"a":2,"10":3,"9":4,"01":5,"-1":6,"4294967294":7,"4294967295":8,"1.5":9,"":10}`,
	`{"a":1,"b":2,"a":3}`, `{"a":1,"\u0061":2,"é":3,"\u00e9":4}`,
	`{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9,"a":10,"0":11}`,
	`{"__proto__":{"x":1},"constructor":2,"toJSON":3}`, `{"__proto__":null}`,
	`{"\ud800":1,"\udc00":2,"\ufffd":3,"\ufeffx":4,"\"\n":5}`,
	`["\ud800","\udc00\ud800","\ud83d\ude00","😀","\ufffd","\u2028\u007f\u0000\b\f\n\r\t\/\\\""]`,
	`[0,-0,-0.0,1.0,1e0,1E+2,1e21,1e-6,1e-7,1.5e-10,123456789012345.6,0.000001234,5e-324,1e-400,1e400,-1e400]`,
	`[9007199254740991,9007199254740992,-9007199254740992,1.7976931348623157e308,0.30000000000000004,1.2e20]`,
	" {\t\"a\" :\r\n[ ] , \"b\" : { } } ", `[true,false,null]`, `""`,
}

var expressions = []string{
	`({a: undefined, b() {}, c: Symbol(), [Symbol()]: 1, d: [undefined, () => {}, Symbol(), , NaN]})`,
	`({z: 1, 2: 1, 1: 1})`, `(o => (delete o.a, o.a = 1, o[0] = 0, o))({a: 0, b: 1})`,
	`[new Date(0), new Date(NaN), /x/, new Map([[1, 2]]), new Error("e"), Promise.resolve()]`,
	`[Object(1), Object("s"), Object(false), Object(Symbol()), Uint8Array.of(1, 2), new ArrayBuffer(1)]`,
	`({k: {toJSON: key => key}, l: [{toJSON: key => key}], gone: {toJSON() {}}, toJSON: 1})`,
	`({toJSON: key => [key, {toJSON: () => 1}]})`, `Object.assign(() => {}, {toJSON: () => 1})`,
	`({get a() { delete this.b; this.d = 4; return 1 }, b: 2, c: 3})`,
	`Object.defineProperty({a: 1}, "hidden", {value: 2})`, `Object.freeze({a: 1, "\ud800": 2})`,
	`Object.assign(Object.create({inherited: 1}), {own: 2})`, `Object.assign(Object.create(null), {a: 1})`,
	`new (class { #p = 1; q = 2; get r() { return 3 } })`, `Object.assign([1], {extra: 2})`,
	`[new Proxy({a: 1}, {get: (_, k) => k === "a" ? 2 : undefined}), new Proxy([1], {}), new Proxy(() => {}, {})]`,
	`(x => [x, x, {x}])({})`, `(function () { return arguments })(1, 2)`, `[Math, JSON]`,
	`"a".repeat(40) + "\ud83d" + "\ude00".repeat(2)`,
	`(o => o.self = o)({})`, `({toJSON() { throw 1 }})`, `undefined`,
}

func randomText(r *rand.Rand, depth int) string {
	quoted := func() string {
		pieces := []string{"a", "b", "0", "1", "7", "é", "😀", `\ud83d`, `\ude00`, `\n`, `\u0001`, `\"`, "__proto__"}
		var s string
		for range r.IntN(3) {
			s += pieces[r.IntN(len(pieces))]
		}
		return `"` + s + `"`
	}
	switch kind := r.IntN(3 + min(depth, 3)); kind {
	case 0:
		return quoted()
	case 1:
		return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(20)-8), 'f', r.IntN(18), 64)
	case 2:
		return strconv.FormatFloat(math.Float64frombits(r.Uint64()&^(1<<52)), 'e', -1, 64)
	default:
		parts := make([]string, r.IntN(12))
		for i := range parts {
			if parts[i] = randomText(r, depth-1); kind > 3 {
				parts[i] = quoted() + ":" + parts[i]
			}
		}
		if kind > 3 {
			return "{" + strings.Join(parts, ",") + "}"
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
}

// onV8 maps inputs through a JavaScript function, on Node.
func onV8(t *testing.T, function string, inputs []string) (outputs []string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", "-e", `
		const inputs = JSON.parse(require("fs").readFileSync(0, "utf8"));
		console.log(JSON.stringify(inputs.map((x) => { try { return (`+function+`)(x) ?? "throws" } catch { return "throws" } })))`)
	in, _ := json.Marshal(inputs)
	cmd.Stdin = strings.NewReader(string(in))
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &outputs)
	}
	if err != nil || len(outputs) != len(inputs) {
		t.Fatalf("this test compares with Node, which must be installed: %v", err)
	}
	return outputs
}

func write(c *Codec, v goja.Value) (text string) {
	if c.vm.Try(func() { text = string(c.Append(nil, v)) }) != nil {
		return "throws"
	}
	return text
}

func TestAgreesWithV8(t *testing.T) {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	r, inputs := rand.New(rand.NewPCG(seed, 0)), texts
	for range 500 {
		inputs = append(inputs, randomText(r, 3))
	}
	wantTexts := onV8(t, `(x) => JSON.stringify(JSON.parse(x))`, inputs)
	wantValues := onV8(t, `(x) => JSON.stringify(eval(x))`, expressions)

	c := New(goja.New())
	for i, text := range inputs {
		v, err := c.Parse(text)
		if got := write(c, v); err != nil || got != wantTexts[i] {
			t.Errorf("seed %d: %s\n got %s (%v)\nwant %s", seed, text, got, err, wantTexts[i])
		}
	}
	for i, expression := range expressions {
		v, err := c.vm.RunString(expression)
		if got := write(c, v); err != nil || got != wantValues[i] {
			t.Errorf("%s\n got %s (%v)\nwant %s", expression, got, err, wantValues[i])
		}
	}
}

// checkScalars compares what Parse made with what goja makes. It keeps 1 and 1.0 alike, and counts on that.
func checkScalars(t *testing.T, vm *goja.Runtime, v goja.Value) {
	if o, ok := v.(*goja.Object); ok {
		for _, name := range o.Keys() {
			checkScalars(t, vm, o.Get(name))
		}
	} else if goja.IsNumber(v) {
		if want := vm.ToValue(v.ToFloat()); v != want {
			t.Fatalf("%v is a %T, and not a %T", v, v, want)
		}
	} else if s, ok := v.(goja.String); ok {
		if want := goja.StringFromUTF16(unitsOf(s)); !s.StrictEquals(want) || !want.StrictEquals(s) {
			t.Fatalf("%q is a %T that differs from goja's own", s, s)
		}
	}
}

func TestParsedObjectsAreOrdinary(t *testing.T) {
	const probe = `(o) => { const seen = []; for (const k in o) { seen.push(k); o["+" + k] = 1; delete o.b }
		return JSON.stringify([seen, Object.getOwnPropertyDescriptors(o), Object.getPrototypeOf(o) === Object.prototype]) }`
	inputs := texts[:5]
	want := onV8(t, `(x) => (`+probe+`)(JSON.parse(x))`, inputs)
	c := New(goja.New())
	f, _ := goja.AssertFunction(must(c.vm.RunString(probe)))
	for i, text := range inputs {
		if got := must(f(nil, must(c.Parse(text)))).String(); got != want[i] {
			t.Errorf("%s\n got %s\nwant %s", text, got, want[i])
		}
	}
}

func TestLimits(t *testing.T) {
	c := New(goja.New())
	for depth, fits := range map[int]bool{record.MaxDepth: true, record.MaxDepth + 1: false} {
		if _, err := c.Parse(strings.Repeat("[", depth) + strings.Repeat("]", depth)); (err == nil) != fits {
			t.Errorf("depth %d: %v", depth, err)
		}
	}
	for size, fits := range map[int]bool{record.MaxSize: true, record.MaxSize + 1: false} {
		if got := write(c, c.vm.ToValue(strings.Repeat("x", size-2))); (got != "throws") != fits {
			t.Errorf("size %d: wrote %d bytes", size, len(got))
		}
	}
	endless := fmt.Sprintf(`new Proxy([], {get: (_, k) => k === "length" ? 2 ** 32 - 1 : "x".repeat(%d)})`, record.MaxSize/4)
	if got := write(c, must(c.vm.RunString(endless))); got != "throws" {
		t.Errorf("wrote %d bytes of an endless array", len(got))
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append(texts, `[1,]`, `{,}`, `{"a":1,}`, `01`, `1.`, `-`, `"\u+123"`, `"\x"`, "1\x00", `18446744073709551617`) {
		f.Add(text)
	}
	c := New(goja.New())
	f.Fuzz(func(t *testing.T, text string) {
		v, err := c.Parse(text)
		if !utf8.ValidString(text) || strings.Count(text, "[")+strings.Count(text, "{") > record.MaxDepth {
			return // it need only not panic
		}
		if valid := json.Valid([]byte(text)); valid != (err == nil) {
			t.Fatalf("valid: %v, but Parse says: %v", valid, err)
		}
		if err != nil {
			return
		}
		checkScalars(t, c.vm, v)
		once := write(c, v)
		if !json.Valid([]byte(once)) || !utf8.ValidString(once) {
			t.Fatalf("wrote %q", once)
		}
		if twice := write(c, must(c.Parse(once))); twice != once {
			t.Fatalf("%s became %s", once, twice)
		}
	})
}
