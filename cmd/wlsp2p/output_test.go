package main

import "testing"

func TestColumnsStayAlignedPastEmptyCells(t *testing.T) {
	got := aligned([][]string{{"OPERATOR", "READS"}, {"in", ""}, {"out", "in\n\x1b", "note"}})
	if want := "OPERATOR  READS\nin\nout       in \uFFFD   note\n"; got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
}

func TestRatesAreRounded(t *testing.T) {
	for rate, want := range map[float64]string{0: "0", 0.017: "0.017", 9.99: "10", 35.238: "35", 1488000.6: "1,488,001"} {
		if got := roundRate(rate); got != want {
			t.Errorf("%v is written %s, want %s", rate, got, want)
		}
	}
}
