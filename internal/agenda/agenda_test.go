package agenda

import (
	"testing"
	"time"
)

func TestEventsComeByTimeAndThenInTheOrderAdded(t *testing.T) {
	var a Agenda
	var got string
	for i, second := range []int64{2, 1, 3, 1, 2, 1} {
		a.Add(time.Unix(second, 0), func() { got += string(rune('a' + i)) })
	}
	for a.Due(time.Unix(2, 0)) {
		_, happen := a.Next()
		happen()
	}
	if at, _ := a.Next(); got != "bdfae" || at.Unix() != 3 {
		t.Errorf("the order was %s, and the last is due at %d", got, at.Unix())
	}
}
