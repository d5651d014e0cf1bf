// Scenarios are text: a query, what its streams are given, and what comes out.
//
//	== a name
//	tz Europe/Zurich                  optional
//	ttl 10s                           or this
//	STREAM … (any number of lines)
//	stream @seconds {"a":"record"}    the time is optional, and may be in ISO 8601
//	-> {"a":"result"}                 of the line before, in any order
//	-> late {"a":"record"}
//	-> error the cause, up to its remedy
//	end                               of all streams; implied
//	held 2                            how many keys have state now
//
// Tables end before the first record of anything else.

package query_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

var inputLine = regexp.MustCompile(`^([a-z][\w.-]*) (?:@(\S+) )?([\[{"\d].*)$`)

func TestScenarios(t *testing.T) {
	for name, lines := range scenarios(t) {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3) {
				play(t, lines, seed)
			}
		})
	}
}

func scenarios(t testing.TB) map[string][]string {
	all := map[string][]string{}
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, scenario := range strings.Split("\n"+string(text), "\n== ")[1:] {
			lines := strings.Split(strings.TrimSpace(scenario), "\n")
			all[lines[0]] = lines[1:]
		}
	}
	if len(all) == 0 {
		t.Fatal("no scenarios")
	}
	return all
}

func splitScenario(lines []string) (text string, script []string) {
	if strings.HasPrefix(lines[0], "tz ") || strings.HasPrefix(lines[0], "ttl ") {
		lines = lines[1:]
	}
	n := slices.IndexFunc(lines, inputLine.MatchString)
	return strings.Join(lines[:n], "\n"), lines[n:]
}

func play(t *testing.T, lines []string, seed uint64) {
	text, script := splitScenario(lines)
	if !slices.Contains(script, "end") {
		script = append(slices.Clone(script), "end")
	}
	env := env
	env.KeepLate = slices.ContainsFunc(script, func(line string) bool { return strings.HasPrefix(line, "-> late") })
	if zone, ok := strings.CutPrefix(lines[0], "tz "); ok {
		env.Zone = zone
	} else if ttl, ok := strings.CutPrefix(lines[0], "ttl "); ok {
		env.TTL, _ = time.ParseDuration(ttl)
	}
	d := newDriver(t, text, env, seed)
	d.tolerant = true
	for len(script) > 0 {
		action := script[0]
		var want []string
		for script = script[1:]; len(script) > 0 && strings.HasPrefix(script[0], "-> "); script = script[1:] {
			want = append(want, script[0][3:])
		}
		d.results, d.late, d.skipped, d.warnings = nil, nil, nil, nil
		act(t, d, text, action)
		got := d.results
		for _, late := range d.late {
			got = append(got, "late "+late)
		}
		for _, cause := range d.skipped {
			got = append(got, "error "+strings.Split(cause, ";")[0])
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%s\nafter %s\n got %s\nwant %s", text, action, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
		}
	}
}

func act(t *testing.T, d *driver, text, action string) {
	if n, ok := strings.CutPrefix(action, "held "); ok {
		if got := strconv.Itoa(d.held()); got != n {
			t.Fatalf("%s keys have state, want %s", got, n)
		}
		return
	} else if action == "end" {
		d.finish()
		return
	}
	input := inputLine.FindStringSubmatch(action)
	if input == nil {
		t.Fatalf("cannot read %q", action)
	}
	if fed, _ := resolve(input[1]); !fed.Table {
		names, _ := query.Streams(text)
		for _, name := range names {
			if s, _ := resolve(name); s.Table {
				d.close(name)
			}
		}
	}
	seconds, _ := strconv.ParseFloat(input[2], 64)
	if at, err := time.Parse("2006-01-02T15:04Z", input[2]); err == nil {
		seconds = float64(at.Unix())
	}
	d.feed(input[1], input[3], int64(seconds*1000+0.5))
	d.settle()
}
