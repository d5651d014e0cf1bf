package main

import "testing"

func TestColumnsStayAlignedPastEmptyCells(t *testing.T) {
	got := aligned([][]string{{"OPERATOR", "READS"}, {"in", ""}, {"out", "in\n\x1b", "note"}})
	if want := "OPERATOR  READS\nin\nout       in \uFFFD   note\n"; got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
}
