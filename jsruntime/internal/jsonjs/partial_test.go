package jsonjs

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/usage"
)

var partialFunctions = []string{
	`r => r`, `r => [r.a, r.b, r.length]`, `r => ({b: 1, ...r, c: r.a, "7": r.b})`, `r => ({b: 1, ...r, c: r.a})`,
	`r => { r.z = r.a; delete r.b; r.b = 2; r.c = undefined; return r }`,
}

// newPartialCheck returns a function that holds each of partialFunctions to the same result on a whole record and a partial one.
func newPartialCheck(t testing.TB) (check func(t testing.TB, text string), gaps func() bool) {
	vm := goja.New()
	c := New(vm)
	var checks []func(testing.TB, string)
	for _, function := range partialFunctions {
		u, ok := usage.Of(function)
		compiled, err := vm.RunString(function)
		if err != nil || !ok {
			t.Fatalf("%s: its usage is known: %v (%v)", function, ok, err)
		}
		call, _ := goja.AssertFunction(compiled)
		run := func(v goja.Value, err error) string {
			if err == nil {
				v, err = call(nil, v)
			}
			if err != nil {
				return err.Error()
			}
			return write(c, v)
		}
		p := c.NewPartial(u.Fields, u.Returns)
		checks = append(checks, func(t testing.TB, text string) {
			if got, want := run(p.Parse([]byte(text))), run(c.Parse(text)); got != want {
				t.Errorf("%s of %s: got %s, want %s", function, text, got, want)
			}
		})
	}
	return func(t testing.TB, text string) {
		for _, check := range checks {
			check(t, text)
		}
	}, func() bool { return c.gaps[1].text != "" }
}

func TestAPartialRecordGivesWhatAWholeOneDoes(t *testing.T) {
	check, hadGaps := newPartialCheck(t)
	names := []string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "7", "__proto__", "toJSON", "é", `\u0061`, "", `\u00000`}
	values := strings.Fields(`0 -0 -1 12 1.5 -0.25 1.50 1.0 -0.0 1e3 1E-2 0.000001 0.0000001 -0.0000001 123456789012345.6 0.12345678901234 0.30000000000000004
		9007199254740992 9007199254740993 -123456789012345678901234567890 true false null "" "x" "é😀" "a\"b" "\/" "\u0041" [1.0] {"b":1,"b":2} {}`)
	values = append(values, " 1", "1 ", "\"\u2028\x7f\"")
	r := rand.New(rand.NewPCG(*seedFlag, 0))
	for range 5000 {
		var members []string
		for range r.IntN(6) {
			members = append(members, `"`+names[r.IntN(1+r.IntN(len(names)))]+`":`+values[r.IntN(len(values))])
		}
		check(t, "{"+strings.Join(members, ",")+"}")
	}
	for _, text := range texts {
		check(t, text)
	}
	var many []string // with more gaps than there may be
	for n := range 300 {
		many = append(many, `"x`+strings.Repeat("y", n)+`":`+[]string{"1", "[]"}[n%2])
		check(t, "{"+strings.Join(many[:n+1], ",")+"}")
	}
	if !hadGaps() {
		t.Error("no record had two gaps")
	}
}

func TestAGetterOnEveryObjectNeedsWholeRecords(t *testing.T) {
	for script, want := range map[string]bool{
		`Object.prototype.other = 1`: true, `Object.prototype.toJSON = () => 1`: false, `Object.defineProperty(Object.prototype, "a", {get() {}})`: false,
	} {
		vm := goja.New()
		p := New(vm).NewPartial([]string{"a"}, true)
		if _, err := vm.RunString(script); err != nil || p.Safe() != want {
			t.Errorf("after %s, Safe is %v (%v)", script, p.Safe(), err)
		}
	}
}

func FuzzPartial(f *testing.F) {
	for _, text := range append(texts, `{"x":-1.25,"a":"é","y":true,"z":"w"}`) {
		f.Add(text)
	}
	check, _ := newPartialCheck(f)
	f.Fuzz(func(t *testing.T, text string) {
		if record.Validate([]byte(text)) == nil {
			check(t, text)
		}
	})
}
