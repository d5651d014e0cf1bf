package backup

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// pages returns the parts of a small file.
func pages(t testing.TB) (parts [][]byte) {
	for _, page := range []*wire.BackupPage{
		{Number: 1, Head: &wire.Head{Name: "t", Plan: &wire.Plan{}}},
		{Number: 2, Keys: [][]byte{[]byte("kk/0\x001")}, Values: [][]byte{wire.Encode(&wire.KeyState{State: []byte("5")})}},
		{Number: 3, Last: true},
	} {
		var part bytes.Buffer
		if err := Write(&part, page); err != nil {
			t.Fatal(err)
		}
		parts = append(parts, part.Bytes())
	}
	return parts
}

func TestEveryCutAndEveryFlippedBitIsRefused(t *testing.T) {
	file := slices.Concat(pages(t)...)
	if err := Check(bytes.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	for at := range file {
		if Check(bytes.NewReader(file[:at])) == nil {
			t.Errorf("the first %d bytes pass", at)
		}
		for bit := range 8 {
			damaged := slices.Clone(file)
			if damaged[at] ^= 1 << bit; Check(bytes.NewReader(damaged)) == nil {
				t.Errorf("bit %d of byte %d does not count", bit, at)
			}
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	p := pages(t)
	whole := slices.Concat(p...)
	for want, file := range map[string][]byte{
		"is empty":                nil,
		"is not a backup":         []byte("operators: {}\n"),
		"is cut short":            slices.Concat(p[0], p[1]),
		"stands page 3":           slices.Concat(p[0], p[2]),
		"goes on after its end":   slices.Concat(whole, whole),
		"reads up to format 1":    bytes.Replace(whole, []byte("1"), []byte("2"), 1),
		"copy it as a binary":     bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n")),
		"checksum does not match": slices.Concat(whole[:len(whole)-1], []byte{0}),
	} {
		if err := Check(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(slices.Concat(pages(f)...))
	f.Fuzz(func(t *testing.T, file []byte) {
		if Check(bytes.NewReader(file)) == nil && Check(bytes.NewReader(file[:len(file)-1])) == nil {
			t.Error("a file passes with and without its last byte")
		}
	})
}
