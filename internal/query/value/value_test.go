package value

import (
	"strconv"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"-0", "0.1", "-12.50", "1e21", "1E-7", "99999999999999.9", "9007199254740993", "-9223372036854775809"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseFloat(text, 64)
		if err != nil || !record.IsNumber([]byte(text)) {
			return
		}
		v := Parse(text)
		if key := string(v.AppendKey(nil)); v.Float() != want || key != record.Key([]byte(text), nil) {
			t.Fatalf("%s is %v, with the key %s", text, v.Float(), key)
		}
	})
}
