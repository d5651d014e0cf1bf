package timestamp

import (
	"strings"
	"testing"
)

var times = []struct{ format, value, want string }{
	{"", `"2001-01-31T23:59:58.1239Z"`, "2001-01-31T23:59:58.123Z"},
	{"", `"2001-01-31 23:59:58+0130"`, "2001-01-31T22:29:58.000Z"},
	{"", `"2001-01-31T23:59-05"`, "2001-02-01T04:59:00.000Z"},
	{"", `"2001\/1\/3 8:05"`, "2001-01-03T08:05:00.000Z"},
	{"", `"2000-02-29"`, "2000-02-29T00:00:00.000Z"},
	{"", `61000`, "1970-01-01T16:56:40.000Z"},
	{"", `1.001`, "1970-01-01T00:00:01.001Z"},
	{"", `980985598.123`, "2001-01-31T23:59:58.123Z"},
	{"", `"980985598123"`, "2001-01-31T23:59:58.123Z"},
	{"", `980985598123999`, "2001-01-31T23:59:58.123Z"},
	{"", `980985598123999999`, "2001-01-31T23:59:58.123Z"},
	{"ms", `61000`, "1970-01-01T00:01:01.000Z"},
	{"us", `-1`, "1969-12-31T23:59:59.999Z"},
	{"%d/%b/%Y:%H:%M:%S %z", `"31/Jan/2001:23:59:58 +0100"`, "2001-01-31T22:59:58.000Z"},
	{"%Y%m%d", `20010131`, "2001-01-31T00:00:00.000Z"},

	{"", `null`, "missing"},
	{"", `true`, "true is not a time"},
	{"", `"2001-02-29"`, "is not a time"},
	{"", `"2001-01-31T23:60"`, "is not a time"},
	{"", `"31.01.2001"`, "give its `format`"},
	{"", `1e30`, "is not a time"},
	{"s", `980985598123`, `in the format "s"`},
	{"%d.%m.%Y", `"2001-01-31"`, "is not a time in the format"},
	{"yyyy-MM-dd", `1`, "use s, ms, us, ns or a strftime pattern"},
	{"%Y %!", `1`, "not a strftime pattern that can be read"},
}

func read(format, value string) (int64, error) {
	p, err := New(format)
	if err != nil {
		return 0, err
	}
	return p.Parse([]byte(value))
}

func TestParse(t *testing.T) {
	for _, c := range times {
		ms, err := read(c.format, c.value)
		got := string(Append(nil, ms))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s as %q: got %s, want %s", c.value, c.format, got, c.want)
		}
	}
}

// Whatever is read can be written and read again.
func FuzzParse(f *testing.F) {
	for _, c := range times {
		f.Add(c.format, c.value)
	}
	f.Fuzz(func(t *testing.T, format, value string) {
		if ms, err := read(format, value); err == nil {
			if again, ok := calendar(string(Append(nil, ms))); !ok || again != ms {
				t.Fatalf("%d became %d", ms, again)
			}
		}
	})
}

func TestSpans(t *testing.T) {
	for text, want := range map[string]string{
		"1h30m": "90m", "1.5s": "1500ms", "2 Weeks": "14d", "0s": "0s", "10": "", "": "", "0.5ms": "", "1mo": "", "40000d": "",
	} {
		if ms, ok := ParseSpan(text); ok != (want != "") || ok && Span(ms) != want {
			t.Errorf("%q is %d, %v; want %s", text, ms, ok, want)
		}
	}
}
