package mail

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestQueueIsBounded(t *testing.T) {
	var q queue
	block := make([]byte, 1<<20)
	pushed := 0
	for q.push(block) {
		pushed++
	}
	if pushed != maxQueued/len(block) {
		t.Fatalf("the queue took %d MB", pushed)
	}
	if q.take(nil); q.push(block) {
		t.Error("what is being written does not count")
	}
	if q.release(block); !q.push(make([]byte, 1<<20)) {
		t.Error("what has been written still counts")
	}
	if !new(queue).push(make([]byte, wire.MaxMessage, 2*wire.MaxMessage)) {
		t.Error("the largest message does not fit an empty queue")
	}
}
