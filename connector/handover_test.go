package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

func read(t *testing.T, in *Queue, limit int) (chunk work.Chunk, records string) {
	t.Helper()
	chunk, err := in.Read(t.Context(), limit)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range chunk.Records {
		records += string(r.Data) + r.Port
		chunk.Records[i].Port = "changed by the instance"
	}
	return chunk, records
}

func TestTheNextInstanceReadsExactlyWhatWasNotCommitted(t *testing.T) {
	for committed, want := range map[uint64]string{2: "23456", 4: "456", 6: "6"} {
		synctest.Test(t, func(t *testing.T) {
			var acks []int
			in := connect(t, Env{}, receiverFunc(func(ctx context.Context, in *Queue) error {
				for n := range 7 {
					_ = in.Take(ctx, "t", fmt.Append(nil, n), func() { acks = append(acks, n) })
				}
				<-ctx.Done()
				return nil
			}))
			synctest.Wait()
			chunk, _ := read(t, in, 2)
			read(t, in, 2)
			read(t, in, 2)
			in.Acknowledge(1)
			in.Park()
			if !in.Resume(chunk.Checkpoint, committed, nil) || len(acks) != int(committed) {
				t.Fatalf("with %d committed it has acknowledged %v", committed, acks)
			}
			if _, got := read(t, in, 100); got != want {
				t.Errorf("with %d committed it reads %s, want %s", committed, got, want)
			}
			if in.Acknowledge(1); !slices.Equal(acks, []int{0, 1, 2, 3, 4, 5, 6}) {
				t.Errorf("in the end it has acknowledged %v", acks)
			}
		})
	}
}

func TestAnQueueDoesNotResumeFromAnothersCommits(t *testing.T) {
	in := NewQueue(t.Context(), Env{}, nil)
	_ = in.Put(t.Context(), Returned(errors.New("bad"), nil, ""))
	chunk, _ := read(t, in, 1)
	in.Park()
	if in.Resume(NewQueue(t.Context(), Env{}, nil).sign(nil), 1, nil) {
		t.Error("it takes another's record for its own")
	}
	if in.Resume(chunk.Checkpoint, 2, nil) {
		t.Error("it resumes behind a record that it has not read")
	}
}

func TestAReceiverGetsOnlyItsOwnCheckpoint(t *testing.T) {
	const own = `{"version":1}`
	stored := []byte(own) // as it was before it had an id
	for range 2 {
		in := NewQueue(t.Context(), Env{}, receiverFunc(func(ctx context.Context, _ *Queue) error { <-ctx.Done(); return nil }))
		if stored = in.Open(stored, 0); string(in.Checkpoint()) != own {
			t.Errorf("it gets %q", in.Checkpoint())
		}
		in.Close()
	}
}

func TestAParkedQueueDoesNotConnectAndTellsItsNextInstance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		health := NewHealth(func(string, error) {}, func(text string) { t.Errorf("the old instance is told %q", text) })
		connections, thrownOut := make(chan bool, 100), make(chan error)
		in := connect(t, Env{Health: health}, Wary(receiverFunc(func(ctx context.Context, _ *Queue) error {
			connections <- true
			select {
			case err := <-thrownOut:
				health.Notice("a gap")
				return err
			case <-ctx.Done():
				return nil
			}
		})))
		synctest.Wait()
		in.Park()
		thrownOut <- errors.New("thrown out")
		if time.Sleep(time.Hour); len(connections) != 1 {
			t.Errorf("it has connected %d times", len(connections))
		}
		var told []string
		in.Resume(in.sign(nil), 0, NewHealth(func(_ string, err error) { told = append(told, err.Error()) }, func(text string) { told = append(told, text) }))
		if time.Sleep(time.Second); len(connections) != 2 || !slices.Equal(told, []string{"thrown out", "a gap"}) {
			t.Errorf("it has connected %d times, and told %q", len(connections), told)
		}
	})
}
