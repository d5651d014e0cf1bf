package delta

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func roundTrip(t interface{ Fatalf(string, ...any) }, old, next []byte) []byte {
	patch := Diff(old, next)
	if got, err := Apply(old, patch); err != nil || !bytes.Equal(got, next) {
		t.Fatalf("the patch makes %q of %q, want %q: %v", got, old, next, err)
	}
	return patch
}

func TestAPatchRestoresAnyEdit(t *testing.T) {
	text := rapid.SliceOfN(rapid.ByteRange('a', 'c'), 0, 400)
	rapid.Check(t, func(t *rapid.T) {
		old := bytes.Repeat(text.Draw(t, "old"), rapid.IntRange(1, 20).Draw(t, "times"))
		next, patches := slices.Clone(old), [][]byte{}
		for range rapid.IntRange(0, 5).Draw(t, "edits") {
			from := rapid.IntRange(0, len(next)).Draw(t, "from")
			edited := slices.Replace(slices.Clone(next), from, rapid.IntRange(from, len(next)).Draw(t, "to"), text.Draw(t, "new")...)
			next, patches = edited, append(patches, Diff(next, edited))
		}
		if got, err := Apply(old, patches...); err != nil || !bytes.Equal(got, next) {
			t.Fatalf("the chain makes %q, want %q: %v", got, next, err)
		}
		roundTrip(t, old, next)
	})
}

func TestAPatchIsAboutAsLongAsTheChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	items := make([][]byte, 20_100)
	for n := range items {
		items[n] = fmt.Appendf(nil, `{"temperature_of_the_boiler_in_degrees_celsius":%d,"at":%d}`, random.IntN(100), 1e9+n)
	}
	state := func(items [][]byte) []byte {
		return fmt.Appendf(nil, `{"n":%d,"items":[%s],"last":%s}`, len(items), bytes.Join(items, []byte(",")), items[len(items)-1])
	}
	scattered := slices.Clone(items[:20_000])
	for n := range 300 {
		scattered[n*61] = []byte("0")
	}
	for name, c := range map[string]struct {
		items [][]byte
		most  int
	}{
		"nothing":            {items[:20_000], 10},
		"one more":           {items[:20_001], 200},
		"sliding by one":     {items[1:20_001], 300},
		"sliding by 100":     {items[100:], 100 * 80},
		"half dropped":       {items[10_000:20_001], 400},
		"300 changed inside": {scattered, 300 * 80},
	} {
		if patch := roundTrip(t, state(items[:20_000]), state(c.items)); len(patch) > c.most {
			t.Errorf("%s: the patch has %d bytes, want at most %d", name, len(patch), c.most)
		}
	}
}

func FuzzApply(f *testing.F) {
	f.Add([]byte("the old state"), Diff([]byte("the old state"), []byte("the new state")))
	f.Fuzz(func(t *testing.T, old, patch []byte) {
		if next, err := Apply(old, patch); err == nil {
			roundTrip(t, old, next)
		}
	})
}
