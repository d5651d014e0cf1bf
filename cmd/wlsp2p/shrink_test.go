package main

import (
	"runtime"
	"sync"
	"testing"
	"weak"
)

func TestShrinkingEmptiesPools(t *testing.T) {
	var pool sync.Pool
	buffer := new([1 << 20]byte)
	held := weak.Make(buffer)
	pool.Put(buffer)
	if shrink(); held.Value() != nil {
		t.Error("a pool still holds its buffer")
	}
	runtime.KeepAlive(&pool)
}

func TestADaemonShrinksOnceWorkHasStopped(t *testing.T) {
	const kB, MB = 1 << 10, 1 << 20
	var s shrinker
	var allocated uint64
	for _, step := range []struct {
		when        string
		fresh, live uint64
		want        bool
	}{
		{"at work", 100 * MB, 4 * MB, false},
		{"after work", 200 * kB, 4 * MB, true},
		{"with next to no garbage", 200 * kB, 4 * MB, false},
		{"once heartbeats have made enough", 2 * MB, 4 * MB, true},
		{"in a small burst", 10 * MB, 500 * MB, false},
		{"after it, with a large state", 200 * kB, 500 * MB, false},
	} {
		if allocated += step.fresh; s.due(allocated, step.live) != step.want {
			t.Errorf("%s, due is not %t", step.when, step.want)
		}
	}
}
