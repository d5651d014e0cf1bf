package timestamp

import (
	"strings"
	"testing"
	"time"

	"github.com/itchyny/timefmt-go"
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
	{"", `"20260315"`, "2026-03-15T00:00:00.000Z"},
	{"", `20260315`, "2026-03-15T00:00:00.000Z"},
	{"", `20260315120005`, "2026-03-15T12:00:05.000Z"},
	{"", `20260315120005123`, "2026-03-15T12:00:05.123Z"},
	{"", `"20260315T120005+0100"`, "2026-03-15T11:00:05.000Z"},
	{"", `2026031512`, "2034-03-15T10:31:52.000Z"},
	{"s", `20260315`, "1970-08-23T11:51:55.000Z"},
	{"", `"2026-07-01 12:00:00 CEST"`, "2026-07-01T10:00:00.000Z"},
	{"%F %T %Z", `"2026-07-01 12:00:00 CEST"`, "2026-07-01T10:00:00.000Z"},
	{"%F %T %Z", `"2026-07-01 12:00:00 +03"`, "2026-07-01T09:00:00.000Z"},
	{"%F %T %z %Z", `"2026-07-01 12:00:00 +0800 CST"`, "2026-07-01T04:00:00.000Z"},
	{"%F %T %Z%z", `"2026-07-01 12:00:00 GMT+0200"`, "2026-07-01T10:00:00.000Z"},
	{"%F %T,%L", `"2026-07-01 12:00:00,045"`, "2026-07-01T12:00:00.045Z"},
	{"%F %T.%f", `"2026-07-01 12:00:00.123456789"`, "2026-07-01T12:00:00.123Z"},
	{"%-d.%-m.%Y %I:%M %p", `"1.7.2026 12:30 am"`, "2026-07-01T00:30:00.000Z"},
	{"%b %e %H:%M:%S", `"Oct  5 08:00:00"`, "2025-10-05T08:00:00.000Z"},
	{"%b %d %H:%M:%S", `"Oct  5 08:00:00"`, "2025-10-05T08:00:00.000Z"},
	{"%b %d %H:%M", `"Mar 16 12:00"`, "2026-03-16T12:00:00.000Z"},
	{"%b %d %H:%M", `"Mar 16 12:01"`, "2025-03-16T12:01:00.000Z"},
	{"%b %d", `"Feb 29"`, "2024-02-29T00:00:00.000Z"},

	{"", `20261315`, "could be a date or an epoch number; give its `format`"},
	{"", `202603151200`, "could be a date or an epoch number"},
	{"%F %T %Z", `"2026-07-01 12:00:00 IST"`, "the zone IST, which has several meanings"},
	{"%d.%m.%Y", `"30.02.2026"`, "is not a time in the format"},
	{"%b %d", `"Feb 30"`, "is not a time in the format"},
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

func at(text string) int64 {
	ms, err := Default(time.UTC).Text(text, Unknown, Unknown)
	if err != nil {
		panic(text + " " + err.Error())
	}
	return ms
}

func read(format, value string) (int64, error) {
	p, err := New(format, time.UTC)
	if err != nil {
		return 0, err
	}
	return p.Parse([]byte(value), at("2026-03-15T12:00Z"), Unknown)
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
			if again := at(string(Append(nil, ms))); again != ms {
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

func TestPatternsReadWhatTimefmtWrites(t *testing.T) {
	for _, format := range []string{
		"%c", "%+", "%v %r", "%D %R", "%x %X", "%C%y%m%d%H%M%S", "%A, %B %e %Y %l:%M %P", "%Y-%j %k", "%s", "%s.%f",
		"%G-W%V-%u", "%g %V", "%Y %U %w", "%Y %W %a", "%Y %U", "%Y %W", "%FT%T%:z", "%F%t%T%::z", "%h %Y%%", "%H:%M", "%Y年%m月%d日",
	} {
		p, err := New(format, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		for ms := at("1995-01-01"); ms < at("2030-01-01"); ms += 17*Day + 5*hour + 61_001 {
			text := Format(time.UnixMilli(ms).UTC(), format)
			want, _ := timefmt.Parse(text, format)
			if got, err := p.Text(text, Unknown, Unknown); err != nil || got != want.UnixMilli() {
				t.Fatalf("%q as %q: got %s, %v; want %s", text, format, Append(nil, got), err, want)
			}
		}
	}
}

func TestLocalTimesKeepAStreamInOrder(t *testing.T) {
	for _, c := range []struct{ zone, day, local, want string }{
		{"Europe/Zurich", "2026-10-25", "01:30 02:00 02:30 02:00 02:30 03:00", "23:30 00:00 00:30 01:00 01:30 02:00"},
		{"Europe/Zurich", "2026-10-25", "02:30 02:29 02:58 02:01 02:59 02:02", "00:30 00:29 00:58 01:01 00:59 01:02"}, // stragglers
		{"Europe/Zurich", "2026-03-29", "01:59 02:30 03:00 03:01", "00:59 01:00 01:00 01:01"},
		{"Europe/Zurich", "2046-03-25", "01:59 02:30 03:01", "00:59 01:00 01:01"},
		{"America/Chicago", "2026-11-01", "01:30CST 01:30CDT 01:30Z", "07:30 06:30 01:30"},
		{"Asia/Shanghai", "2026-11-01", "09:00CST", "01:00"},
		{"Australia/Lord_Howe", "2026-04-05", "01:45 01:30 02:00", "14:45 15:00 15:30"},
	} {
		zone, err := Zone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		previous := int64(Unknown)
		for clock := range strings.FieldsSeq(c.local) {
			if previous, err = Default(zone).Text(c.day+" "+clock, Unknown, previous); err != nil {
				t.Fatal(err)
			}
			got = append(got, Format(time.UnixMilli(previous).UTC(), "%R"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s on %s in %s: got %s, want %s", c.local, c.day, c.zone, got, c.want)
		}
	}
}

func TestZonesAreOnlyThoseBuiltIn(t *testing.T) {
	for _, name := range []string{"Local", "localtime", "posixrules", "Europe", "../UTC", "europe/zurich"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("%s is a zone", name)
		}
	}
}
