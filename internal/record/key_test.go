package record

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// The vectors were computed in JavaScript.
func TestKeyAndPartitionVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/keys.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Record, Path, Key string
		Of7, Of8, Of256   int
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		if got := Key([]byte(v.Record), strings.Split(v.Path, ".")); got != v.Key {
			t.Errorf("Key(%s, %s) = %s, want %s", v.Record, v.Path, got, v.Key)
		}
		for n, want := range map[int]int{7: v.Of7, 8: v.Of8, 256: v.Of256} {
			if got := Partition(v.Key, n); got != want {
				t.Errorf("Partition(%s, %d) = %d, want %d", v.Key, n, got, want)
			}
		}
	}
}

func TestPartitionSpreadsKeysThatShareTheirLowBits(t *testing.T) {
	counts := make([]int, 8)
	for i := range 4096 {
		counts[Partition(strings.NewReplacer("1", "8").Replace(fmt.Sprintf("%012b", i)), 8)]++
	}
	if slices.Min(counts) < 430 || slices.Max(counts) > 590 {
		t.Errorf("keys a partition: %v, want about 512 each", counts)
	}
}

func TestKeyAllocatesOnce(t *testing.T) {
	path := []string{"origin"}
	if n := testing.AllocsPerRun(10, func() { Key(flight, path) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkKey(b *testing.B) {
	path := []string{"origin"}
	for b.Loop() {
		Key(flight, path)
	}
}
