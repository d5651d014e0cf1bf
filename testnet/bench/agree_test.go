package main

import (
	"strings"
	"testing"
)

func TestAgree(t *testing.T) {
	const a, b, c = `{"id":1,"mean":1.5}`, `{"id":2,"mean":0.0001}`, `{"id":3,"mean":null}`
	text := func(lines ...string) string { return strings.Join(lines, "\n") + "\n" }
	for _, test := range []struct {
		name, got          string
		inOrder, unordered bool // whether it agrees
	}{
		{"the same", text(a, b, c), true, true},
		{"another spelling", text(`{"mean": 1.50, "id": 1}`, `{"id":2,"mean":1.0E-4}`, c), true, true},
		{"another order", text(c, b, a), false, true},
		{"one missing", text(a, b), false, false},
		{"one extra", text(a, b, c, c), false, false},
		{"one in place of another", text(a, a, c), false, false},
		{"the last digit", text(`{"id":1,"mean":1.5000000000000002}`, b, c), false, false},
		{"text for a number", text(`{"id":"1","mean":1.5}`, b, c), false, false},
		{"a member missing", text(a, b, `{"id":3}`), false, false},
		{"a line cut short", text(a, b, c[:9]), false, false},
	} {
		for ordered, want := range map[bool]bool{true: test.inOrder, false: test.unordered} {
			if err := agree(text(a, b, c), test.got, ordered); (err == nil) != want {
				t.Errorf("%s, ordered %t: got %v", test.name, ordered, err)
			}
		}
	}
	if agree("", "", true) == nil {
		t.Error("two empty outputs agree")
	}
}
