package testfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/node/harness"
)

const (
	maxShown = 10   // differing records of each kind
	maxText  = 1000 // characters of one
)

// A row is a record as it is compared: in canonical JSON, without the ignored fields.
type row struct {
	text    string
	written []byte
	number  int // from 1
	match   int // the number of its equal on the other side, or 0

	time   time.Time
	strand string
}

// compare returns how the records that an output has got differ from those expected, or "" if they do not.
func compare(expected []json.RawMessage, outputs []harness.Output, ignore []string) string {
	var want, got []*row
	unmatched := map[string][]*row{}
	for n, data := range expected {
		r := &row{text: canonical(data, ignore), written: data, number: n + 1}
		want, unmatched[r.text] = append(want, r), append(unmatched[r.text], r)
	}
	for n, o := range outputs {
		r := &row{text: canonical(o.Record, ignore), written: o.Record, number: n + 1, time: o.Time, strand: o.Strand}
		if got = append(got, r); len(unmatched[r.text]) > 0 {
			equal := unmatched[r.text][0]
			r.match, equal.match, unmatched[r.text] = equal.number, r.number, unmatched[r.text][1:]
		}
	}
	matched := func(r *row) bool { return r.match != 0 }
	missing, extra := slices.DeleteFunc(slices.Clone(want), matched), slices.DeleteFunc(slices.Clone(got), matched)
	if len(missing)+len(extra) > 0 {
		return headline(len(want), len(got), len(missing)) + describe(missing, extra)
	}
	if early, late := outOfOrder(got); early != nil {
		return fmt.Sprintf("the records are right, but those expected as #%d and #%d come in the other order", late.match, early.match) + early.line("got") + late.line("got")
	}
	return ""
}

// outOfOrder returns two records of which the later is expected first, although it is of a later time or of the same strand.
func outOfOrder(got []*row) (early, late *row) {
	var furthest, ofEarlierTimes *row // by where they are expected
	last := map[string]*row{}
	for n, r := range got {
		if n > 0 && r.time.After(got[n-1].time) {
			ofEarlierTimes = furthest
		}
		for _, before := range []*row{ofEarlierTimes, last[r.strand]} {
			if before != nil && before.match > r.match {
				return before, r
			}
		}
		if r.strand != "" {
			last[r.strand] = r
		}
		if furthest == nil || r.match > furthest.match {
			furthest = r
		}
	}
	return nil, nil
}

func headline(want, got, missing int) string {
	if want == got {
		return fmt.Sprintf("%d of %s %s", missing, english.Plural(want, "record", ""), english.PluralWord(missing, "differs", "differ"))
	}
	return fmt.Sprintf("expected %s, got %d", english.Plural(want, "record", ""), got)
}

// describe shows each missing record beside the extra one that is most like it, and then the rest.
func describe(missing, extra []*row) string {
	var b strings.Builder
	more := max(len(missing)-maxShown, 0)
	missing = missing[:len(missing)-more]
	partners := pair(missing, extra[:min(len(extra), 10*maxShown)])
	for _, want := range missing {
		got := partners[want]
		if b.WriteString(want.line("expected")); got == nil {
			continue
		}
		extra = slices.DeleteFunc(extra, func(r *row) bool { return r == got })
		b.WriteString(got.line("got"))
		if fields := differences("", want.text, got.text); want.text[0] == '{' && got.text[0] == '{' {
			b.WriteString("\n      " + strings.Join(fields[:min(len(fields), maxShown)], "\n      "))
		}
	}
	for _, got := range extra[:min(len(extra), maxShown)] {
		b.WriteString(got.line("got"))
	}
	if more += max(len(extra)-maxShown, 0); more > 0 {
		fmt.Fprintf(&b, "\n  and %d more", more)
	}
	return b.String()
}

// pair returns for some missing records an extra one each, starting with those that differ in the fewest fields.
func pair(missing, extra []*row) map[*row]*row {
	type candidate struct {
		want, got *row
		distance  int
	}
	var candidates []candidate
	for _, want := range missing {
		for _, got := range extra {
			candidates = append(candidates, candidate{want, got, len(differences("", want.text, got.text))})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	partners := map[*row]*row{}
	for _, c := range candidates {
		if partners[c.want] == nil && partners[c.got] == nil {
			partners[c.want], partners[c.got] = c.got, c.want
		}
	}
	return partners
}

func (r *row) line(side string) string {
	text := fmt.Sprintf("\n  %-8s #%d %s", side, r.number, shorten(string(r.written)))
	if !r.time.IsZero() {
		text += "  at " + r.time.Format(time.RFC3339Nano)
	}
	return text
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxText {
		return string(runes[:maxText]) + "…"
	}
	return text
}

// differences describes where two values in canonical JSON differ. An empty one is absent.
func differences(path, want, got string) (found []string) {
	switch {
	case want == got:
		return nil
	case !strings.HasPrefix(want, "{") || !strings.HasPrefix(got, "{"):
		return []string{fmt.Sprintf("%s: expected %s, got %s", path, shorten(cmp.Or(want, "no such field")), shorten(cmp.Or(got, "no such field")))}
	}
	wanted, gotten := fieldsOf([]byte(want)), fieldsOf([]byte(got))
	all := maps.Clone(wanted)
	maps.Copy(all, gotten)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		found = append(found, differences(strings.TrimPrefix(path+"."+name, "."), string(wanted[name]), string(gotten[name]))...)
	}
	return found
}

// fieldsOf returns nil for anything but an object.
func fieldsOf(data []byte) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(data, &fields)
	return fields
}

func canonical(data []byte, ignore []string) string {
	for _, field := range ignore {
		data = without(data, field)
	}
	return record.Key(data, nil)
}

// without removes a field, or a.b for a nested one, from a record that has it.
func without(data []byte, field string) []byte {
	fields := fieldsOf(data)
	if fields == nil {
		return data
	}
	if name, rest, nested := strings.Cut(field, "."); nested && fields[name] != nil {
		fields[name] = without(fields[name], rest)
	}
	delete(fields, field)
	data, _ = json.Marshal(fields) // whose values are valid
	return data
}
