package connector

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyADenseStreamWaitsToGather(t *testing.T) {
	for _, c := range []struct {
		apart       time.Duration
		least, most int // of the chunks in a second
	}{{time.Millisecond, 999, 1001}, {50 * time.Microsecond, 100, 2500}} {
		synctest.Test(t, func(t *testing.T) {
			in := connect(t, keepsJSON, receiverFunc(func(ctx context.Context, in *Queue) error {
				for ctx.Err() == nil && in.Take(ctx, "t", []byte("1"), nil) == nil {
					time.Sleep(c.apart)
				}
				return nil
			}))
			chunks := 0
			for began := time.Now(); time.Since(began) < time.Second; chunks++ {
				chunk, _ := read(t, in, 4096)
				if waited := time.Since(time.UnixMilli(chunk.Records[0].Time)); waited > gatherFor+time.Millisecond {
					t.Fatalf("a message has waited for %v", waited)
				}
			}
			if chunks < c.least || chunks > c.most {
				t.Errorf("messages that are %v apart make %d chunks a second", c.apart, chunks)
			}
		})
	}
}
