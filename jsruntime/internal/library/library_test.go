package library

import (
	"slices"
	"testing"
)

func TestOnlyNeededLibrariesAreLoaded(t *testing.T) {
	for code, names := range map[string][]string{
		"r.date + Date.now() + Date.UTC(2026)":  nil,
		"encodeURIComponent(r.url) + r.locale":  nil,
		"new Date(r.t).getHours()":              {"date"},
		"Date.parse(r.t)":                       {"date"},
		"const { parse } = Date;":               {"date"},
		"r.n.toLocaleString()":                  {"intl"},
		"r.a.localeCompare(r.b)":                {"intl"},
		"Intl.DateTimeFormat().format(r.t)":     {"intl"},
		"new URLSearchParams(r.q)":              {"url"},
		"new URL(new Date().toLocaleString());": {"date", "intl", "url"},
	} {
		var want []string
		for _, name := range names {
			want = append(want, read(name+".js"))
		}
		if got := For([]byte(code)); !slices.Equal(got, want) {
			t.Errorf("%s: got %d libraries, want %q", code, len(got), names)
		}
	}
}
