package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skip2/go-qrcode"
)

func TestAQRCodeFitsAndKeepsEveryModule(t *testing.T) {
	link := "http://192.168.100.100:54321/#wls1" + strings.Repeat("aZ9_-", 70)
	text, ok := qrText(link, 80)
	if !ok {
		t.Fatal("it does not fit 80 columns")
	}
	var drawn [][]bool
	for line := range strings.Lines(regexp.MustCompile("\x1b[^m]*m").ReplaceAllString(text, "")) {
		var upper, lower []bool
		for _, r := range strings.TrimSuffix(line, "\n") {
			upper, lower = append(upper, r == '▀' || r == '█'), append(lower, r == '▄' || r == '█')
		}
		drawn = append(drawn, upper, lower)
	}
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil {
		t.Fatal(err)
	}
	if want := code.Bitmap(); !slices.EqualFunc(drawn[:len(want)], want, slices.Equal) {
		t.Errorf("this is not the link's code with its border:\n%s", text)
	}
	if _, ok := qrText(link, 40); ok {
		t.Error("it is said to fit 40 columns")
	}
}
